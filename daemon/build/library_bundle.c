/* Makes a built module carry its libraries, so that its wheel works in any environment. */
#include "build/workspace.h"

#include "base/file.h"
#include "formats/binary/elf.h"

/* A module shares these with the rest of its process. They come only for a library that needs them.
 */
#define COMPILERS_OWN "lib@(stdc++|gcc_s|gomp).so*"

enum {
	LIBRARY_LIMIT = 1 << 30
};

/* The file that the loader's name stands for, as its package has it; NULL if none has. */
static const char *find_library(struct arena *arena, const struct build_libraries *libraries,
				const char *name)
{
	const char *prefix = path_absolute(arena, libraries->prefix);
	const char *real = path_absolute(arena, arena_printf(arena, "%s/lib/%s", prefix, name));

	if (strchr(name, '/') || !path_is_within(real, prefix) || !elf_is_file(real))
		return NULL;
	VEC_EACH(tree, &libraries->trees) {
		const char *original = arena_printf(arena, "%s%s", *tree, real + strlen(prefix));

		if (elf_is_file(original))
			return original;
	}
	return NULL;
}

/* By a rename, since an editable's earlier copy may be in use. */
static int copy_library(const char *from, const char *to, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const char *folder = path_parent(scratch, to);
	const char *above = path_absolute(scratch, path_parent(scratch, folder));
	struct slice content;

	if (folder_make(folder, err) < 0)
		return -1;
	if (!text_equal(path_absolute(scratch, folder),
			path_join(scratch, above, path_name(folder))))
		return error_input(err, "'%s' is a link, where its libraries have to go", folder);
	if (file_read(scratch, from, LIBRARY_LIMIT, &content, err) < 0)
		return -1;
	return file_publish(to, content, err);
}

/* conda-forge's libraries look for each other in their own folder. */
static int bundle_with_needs(struct arena *arena, const struct build_libraries *libraries,
			     const char *name, const char *folder, struct strings *copies,
			     struct error *err)
{
	const char *from = find_library(arena, libraries, name),
		   *to = path_join(arena, folder, name);
	struct elf_info info;

	if (!from || strings_contain(copies, to))
		return 0;
	VEC_PUSH(arena, copies, to);
	if (copy_library(from, to, err) < 0 || elf_read(arena, from, &info, err) < 0)
		return -1;
	VEC_EACH(needed, &info.needed)
		if (bundle_with_needs(arena, libraries, *needed, folder, copies, err) < 0)
			return -1;
	return 0;
}

int libraries_bundle(struct arena *arena, const struct build_libraries *libraries,
		     struct strings binaries, struct strings *copies, struct error *err)
{
	if (!libraries->prefix)
		return 0;
	VEC_EACH(binary, &binaries) {
		const char *folder = path_beside(arena, *binary, libraries->bundle);
		struct elf_info info;

		/* One that this build has not linked would not look there. */
		if (elf_read(arena, *binary, &info, IGNORE_ERROR) < 0 ||
		    !strings_contain(&info.search_path,
				     path_join(arena, "$ORIGIN", libraries->bundle)))
			continue;
		VEC_EACH(name, &info.needed)
			if (!path_matches(COMPILERS_OWN, *name) &&
			    bundle_with_needs(arena, libraries, *name, folder, copies, err) < 0)
				return -1;
	}
	return 0;
}

int libraries_offer_to_linker(const struct build_libraries *libraries, const char *folder,
			      struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const struct strings files = folder_find(scratch, libraries->prefix, "lib/lib*.@(so|a)");

	if (folder_make(folder, err) < 0)
		return -1;
	VEC_EACH(file, &files)
		if (!path_matches(COMPILERS_OWN, path_name(*file)) &&
		    symlink(*file, path_join(scratch, folder, path_name(*file))) < 0)
			return error_errno(err, "cannot link '%s' into '%s'", *file, folder);
	return 0;
}
