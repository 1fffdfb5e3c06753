#include "sources/api_scan.h"

#include "base/file.h"
#include "base/map.h"
#include "formats/python/version.h"
#include "formats/text/scan.h"
#include "sources/stripped_code.h"

#define BUILD_SCRIPT "setup.py"
/* Folders whose code is rarely a part of the extension, and so is not scanned. */
#define SIDE_FOLDERS                                                                               \
	"?(*/)@(test?(s)|doc?(s)|example?(s)|bench?(mark)?(s)|third?([_-])party|3rdparty|build|"   \
	"legacy|deprecated)/*"
#define INCLUDE_LINE "^[ \t]*#[ \t]*include[ \t]*[<\"]([^>\"]+)[>\"]"
#define DEFINITION_OF_NAME                                                                         \
	"(#[ \t]*define|\\b(struct|class|using))\\s+@\\b|\\btypedef\\b[^;]*\\b@\\s*;|"             \
	"\\b@\\s*\\([^;{}()]*\\)\\s*\\{"

enum {
	FILE_LIMIT = 4 << 20
};

struct native_file {
	const char *name;
	struct stripped_code text; /* once it has been read */
	bool is_queued;
	struct native_file *namesake; /* the next file with the same base name */
};

struct scan {
	struct arena *arena; /* for all but the result */
	const char *folder;
	struct stripped_code script;
	struct VEC(struct native_file *) natives, queue;
	struct map by_last_part;
	struct map verdicts; /* a name's text where the source defines it, and "" where not */
	const struct torch_apis *apis;
	const struct pattern **patterns; /* one for each API... */
	struct api_use *uses;            /* ...and so are these; `api` is NULL until one is found */
};

const struct pattern *api_pattern(struct arena *arena, const struct torch_api *api)
{
	struct buffer literal = {.arena = arena};
	const char *text;

	for (const char *c = api->symbol; *c; c++)
		buffer_printf(&literal, strchr(".[()*+?{|^$\\", *c) ? "\\%c" : "%c", *c);
	text = api->pattern ? api->pattern : buffer_text(&literal);
	if (api->kind == API_HEADER)
		text = arena_printf(arena, "^(%s)$", text);
	else if (api->kind == API_IDENTIFIER)
		text = arena_printf(arena, "\\b(%s)\\b", text);
	return pattern_compile(arena, text, false);
}

bool api_is_gone(const struct torch_api *api, const char *torch_version)
{
	return api->gone && version_text_compare(torch_version, api->gone) >= 0;
}

static struct stripped_code read_code(const struct scan *scan, const char *name)
{
	struct slice bytes;

	if (file_read(scan->arena, path_join(scan->arena, scan->folder, name), FILE_LIMIT, &bytes,
		      IGNORE_ERROR) < 0)
		bytes = slice_of("");
	return strip_code(scan->arena, bytes, language_of(name));
}

static const struct stripped_code *text_of(const struct scan *scan, struct native_file *file)
{
	if (!file->text.code.data)
		file->text = read_code(scan, file->name);
	return &file->text;
}

static bool script_has(const struct scan *scan, const char *text)
{
	return strstr(scan->script.with_strings.data, text);
}

/* Whether the source defines the name itself: in any file, or by a flag of its build script. */
static bool defines_itself(struct scan *scan, const char *name)
{
	const char *verdict = map_get(&scan->verdicts, name);
	const struct pattern *definition;
	bool found = script_has(scan, name);

	if (verdict)
		return *verdict;
	definition = pattern_compile(
		scan->arena, text_replace(scan->arena, DEFINITION_OF_NAME, "@", name), false);
	VEC_EACH(file, &scan->natives)
		found = found || (definition && strstr(text_of(scan, *file)->code.data, name) &&
				  pattern_find(definition, (*file)->text.code, NULL));
	map_put(scan->arena, &scan->verdicts, name, found ? name : "");
	return found;
}

static struct slice after(struct slice text, struct slice match)
{
	const char *end = text.data + text.length, *next = match.data + match.length;

	next += !match.length && next < end;
	return (struct slice){next, (size_t)(end - next)};
}

static void record(struct scan *scan, size_t index, const char *text, const char *file,
		   struct slice whole, struct slice match)
{
	scan->uses[index] =
		(struct api_use){&scan->apis->items[index], text, file,
				 1 + slice_count(slice_between(whole.data, match.data), '\n')};
}

static bool is_sought(const struct scan *scan, size_t index, enum api_kind kind)
{
	return scan->apis->items[index].kind == kind && scan->patterns[index] &&
	       !scan->uses[index].api;
}

/* Whether the word is only a header's name, as THTensor is in <TH/THTensor.h>. */
static bool is_file_name(struct slice word)
{
	return text_starts(word.data + word.length, ".h") ||
	       text_starts(word.data + word.length, ".cuh");
}

static void search(struct scan *scan, enum api_kind kind, const char *file, struct slice text)
{
	struct match match;

	for (size_t i = 0; i < scan->apis->count; i++)
		for (struct slice rest = text; rest.length && is_sought(scan, i, kind) &&
					       pattern_find(scan->patterns[i], rest, &match);
		     rest = after(rest, match.groups[0])) {
			const char *name = kind == API_IDENTIFIER
						   ? slice_dup(scan->arena, match.groups[0])
						   : scan->apis->items[i].symbol;

			if (kind != API_IDENTIFIER ||
			    (!is_file_name(match.groups[0]) && !defines_itself(scan, name)))
				record(scan, i, name, file, text, match.groups[0]);
		}
}

static void enqueue(struct scan *scan, struct native_file *file)
{
	if (!file->is_queued && !path_matches(SIDE_FOLDERS, file->name))
		VEC_PUSH(scan->arena, &scan->queue, file);
	file->is_queued = true;
}

/*
 * Queues the header, and returns false if the source has no such file. Of several with that name,
 * only the one beside the including file is certain to be meant.
 */
static bool follow_include(struct scan *scan, const struct native_file *from, const char *header)
{
	struct native_file *only = NULL;
	size_t count = 0;
	const char *beside =
		arena_printf(scan->arena, "%.*s%s", (int)(path_name(from->name) - from->name),
			     from->name, header);

	while (text_starts(header, "../") || text_starts(header, "./"))
		header = strchr(header, '/') + 1;
	for (struct native_file *file = map_get(&scan->by_last_part, path_name(header)); file;
	     file = file->namesake) {
		if (text_equal(file->name, beside)) {
			enqueue(scan, file);
			return true;
		}
		if (text_equal(file->name, header) ||
		    text_ends(file->name, arena_printf(scan->arena, "/%s", header))) {
			only = file;
			count++;
		}
	}
	if (count == 1)
		enqueue(scan, only);
	return count;
}

static void scan_native(struct scan *scan, const struct pattern *include, struct native_file *file)
{
	const struct slice text = text_of(scan, file)->certain;
	struct match match;

	for (struct slice rest = text; pattern_find(include, rest, &match);
	     rest = after(rest, match.groups[0])) {
		const char *header = slice_dup(scan->arena, match.groups[1]);

		if (follow_include(scan, file, header))
			continue;
		for (size_t i = 0; i < scan->apis->count; i++)
			if (is_sought(scan, i, API_HEADER) &&
			    pattern_find(scan->patterns[i], match.groups[1], NULL))
				record(scan, i, header, file->name, text, match.groups[1]);
	}
	search(scan, API_IDENTIFIER, file->name, text);
	search(scan, API_EXPRESSION, file->name, text);
}

static bool is_in_another_project(const struct scan *scan, const char *name)
{
	for (const char *slash = strchr(name, '/'); slash; slash = strchr(slash + 1, '/'))
		if (path_exists(arena_printf(scan->arena, "%s/%.*s/" BUILD_SCRIPT, scan->folder,
					     (int)(slash - name), name)))
			return true;
	return false;
}

static bool script_names(const struct scan *scan, const char *name)
{
	const char *script = scan->script.with_strings.data;

	for (const char *at = strstr(script, name); at; at = strstr(at + 1, name))
		if (at > script && strchr("'\"/", at[-1]) && strchr("'\"/", at[strlen(name)]))
			return true;
	return false;
}

/* A guess: the build script names the file, lists its folder, or walks the whole tree. */
static bool is_compiled(const struct scan *scan, const char *name, bool with_cuda)
{
	const bool walks = script_has(scan, "walk(") || script_has(scan, "rglob(") ||
			   script_has(scan, "recursive=");
	const bool lists = script_has(scan, "glob") || script_has(scan, "listdir(");
	const char *folder = strchr(name, '/') ? path_name(path_parent(scan->arena, name)) : NULL;

	if (text_ends(name, ".cu") ? !with_cuda : !path_matches("*.@(c|cc|cpp|cxx)", name))
		return false;
	if (folder && !walks && !script_names(scan, folder))
		return false;
	return (walks || lists || script_names(scan, path_name(name))) &&
	       !is_in_another_project(scan, name);
}

static void list_natives(struct scan *scan, const struct strings *files, bool with_cuda)
{
	VEC_EACH(name, files) {
		struct native_file *file;

		if (language_of(*name) != LANGUAGE_NATIVE)
			continue;
		file = NEW(scan->arena, struct native_file);
		file->name = *name;
		file->namesake = map_get(&scan->by_last_part, path_name(*name));
		map_put(scan->arena, &scan->by_last_part, path_name(*name), file);
		VEC_PUSH(scan->arena, &scan->natives, file);
		if (is_compiled(scan, *name, with_cuda))
			enqueue(scan, file);
	}
}

struct api_uses api_scan(struct arena *arena, const struct torch_apis *apis, const char *folder,
			 const struct strings *files, bool with_cuda)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const struct pattern *include = pattern_compile(scratch, INCLUDE_LINE, false);
	struct scan scan = {.arena = scratch,
			    .folder = folder,
			    .apis = apis,
			    .patterns = NEW_ARRAY(scratch, const struct pattern *, apis->count),
			    .uses = NEW_ARRAY(scratch, struct api_use, apis->count)};
	struct api_uses found = {0};

	for (size_t i = 0; i < apis->count; i++)
		scan.patterns[i] = api_pattern(scratch, &apis->items[i]);
	scan.script = read_code(&scan, BUILD_SCRIPT);
	search(&scan, API_PYTHON, BUILD_SCRIPT, scan.script.certain);
	search(&scan, API_FLAG, BUILD_SCRIPT, scan.script.with_strings);
	list_natives(&scan, files, with_cuda);
	for (size_t i = 0; i < scan.queue.count; i++)
		scan_native(&scan, include, scan.queue.items[i]);
	for (const struct api_use *use = scan.uses; use < scan.uses + apis->count; use++)
		if (use->api)
			VEC_PUSH(arena, &found,
				 (struct api_use){use->api, arena_strdup(arena, use->text),
						  arena_strdup(arena, use->file), use->line});
	return found;
}
