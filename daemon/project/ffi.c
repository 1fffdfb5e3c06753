#include "project/ffi.h"

#include <ctype.h>

#include "base/file.h"
#include "base/hash.h"
#include "formats/python/syntax.h"

enum {
	MOST_SOURCE_BYTES = 1 << 20
};

/* The name that the first call of create_extension() at or below the node gives; else NULL. */
static const char *created_name(const struct python_node *node)
{
	const char *found = NULL;

	if (node->kind == PY_CALL && text_equal(node->first->text, "create_extension")) {
		const struct python_node *name = python_argument(node, 0, "name");

		return name && name->kind == PY_STRING ? name->text : NULL;
	}
	for (node = node->first; node && !found; node = node->next)
		found = created_name(node);
	return found;
}

/* Copies of one kernel differ in their line endings, their indentation and what they include. */
static const char *use_of_source(struct arena *arena, const char *path)
{
	const char *text = project_text(arena, path, MOST_SOURCE_BYTES);
	struct slice rest = slice_of(text ? text : ""), line;
	struct buffer code = {.arena = arena};

	while (slice_next(&rest, '\n', &line))
		for (size_t i = 0; i < line.length && !text_starts(line.data, "#include"); i++)
			if (!isspace((unsigned char)line.data[i]))
				buffer_printf(&code, "%c", line.data[i]);
	return arena_printf(arena, "ffi %.*s", FFI_DIGEST_DIGITS,
			    sha256_of(arena, buffer_slice(&code)));
}

/* It goes by the kernels themselves, since a copy that someone has changed computes something else.
 */
static void recognise(struct arena *arena, const struct bridges *bridges,
		      struct ffi_extension *extension)
{
	static const char *const patterns[] = {"*.cu", "*/*.cu", "*/*/*.cu"};
	AUTO_ARENA struct arena *scratch = arena_new();

	for (size_t i = 0; i < COUNT_OF(patterns); i++) {
		const struct strings paths = folder_find(
			scratch, *extension->folder ? extension->folder : ".", patterns[i]);

		VEC_EACH(path, &paths) {
			const char *use = use_of_source(scratch, *path);

			VEC_EACH(bridge, bridges) {
				if (strings_contain(&bridge->uses, use)) {
					extension->known_by = arena_strdup(arena, use);
					extension->bridge = bridge;
				}
			}
		}
	}
}

struct ffi_extensions ffi_extensions_find(struct arena *arena, const struct bridges *bridges,
					  const struct project_code *code)
{
	struct ffi_extensions found = {0};

	VEC_EACH(script, &code->ffi_scripts) {
		AUTO_ARENA struct arena *scratch = arena_new();
		const char *text = project_text(scratch, script->name, PYTHON_MOST_BYTES);
		const char *name = created_name(python_parse(scratch, text ? text : "").body);
		struct ffi_extension extension = {.origin = script->origin,
						  .folder = path_folder(arena, script->name)};

		/* A name that is computed is nearly always in the package that torch's tutorial
		 * used. */
		extension.module = path_join(arena, extension.folder,
					     text_replace(arena, name ? name : "_ext", ".", "/"));
		recognise(arena, bridges, &extension);
		VEC_PUSH(arena, &found, extension);
	}
	return found;
}

const struct ffi_extension *ffi_extension_of(const struct ffi_extensions *extensions,
					     const char *path)
{
	VEC_EACH(extension, extensions)
		if (path_is_within(path, extension->module) ||
		    (path_is_within(extension->module, path) &&
		     !path_is_within(extension->folder, path)))
			return extension;
	return NULL;
}
