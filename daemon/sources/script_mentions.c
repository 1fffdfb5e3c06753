#include "sources/script_mentions.h"

#include "base/file.h"
#include "base/pattern.h"
#include "formats/python/syntax.h"

#define BETWEEN_WORDS " \t\r\n\"'`=:;,|&<>()[]{}"

/* These arguments of setup() list files that are installed as they are, or hold prose. */
#define NOT_FOR_THE_BUILD                                                                          \
	"@(scripts|package_data|exclude_package_data|data_files|entry_points|classifiers|"         \
	"description|long_description|help)"
/* Where setuptools-scm writes the version. */
#define VERSION_TARGET "@(write_to|version_file)"
/* Stands for a part of a path that the caller of a function gives, which may lie anywhere. */
#define ANYWHERE "?"
#define IMPORTERS "@(__import__|import_module|run_module)"

/* The other lines of these files are mostly about linters, or list what is installed. */
#define CONFIGURATION_LINE                                                                         \
	"^\\s*(version|path|script|build|build-backend|backend-path|build_\\w+)\\s*=|"             \
	"[{=, \t](attr|file)\\s*[:=]"
#define COMMAND_LINE "python|\\bcommand\\b"

struct walk {
	struct script_mentions *mentions;
	struct map values;  /* from a variable to the path that was last assigned to it */
	bool awaits_module; /* the last word was Python's option -m */
	bool is_optional;   /* this code runs only if some file exists, or only if it does not */
};

enum {
	PATH_LIMIT = 4096
};

static void add_module(struct script_mentions *mentions, const char *dotted)
{
	struct arena *arena = mentions->arena;
	const struct strings parts = strings_split(arena, dotted, ".");
	const char *path = "";

	if (strlen(dotted) > PATH_LIMIT)
		return;
	VEC_EACH(part, &parts) {
		path = path_join(arena, path, *part);
		map_add_key(arena, &mentions->modules, path);
	}
}

/* Drops what only says where a path starts: a slash, dots, or a variable of a shell's. */
static const char *end_of_path(struct arena *arena, const char *path)
{
	const struct strings parts = strings_split(arena, path, "/");
	struct strings kept = {0};

	VEC_EACH(part, &parts)
		if (text_equal(*part, "..") || strpbrk(*part, "$%"))
			kept.count = 0;
		else if (!text_equal(*part, "."))
			VEC_PUSH(arena, &kept, *part);
	return strings_join(arena, &kept, "/");
}

static void add_path(struct script_mentions *mentions, const char *word)
{
	const char *path = end_of_path(mentions->arena, word);

	map_add_key(mentions->arena, &mentions->paths, path);
	map_add_key(mentions->arena, &mentions->folders, path_name(path));
}

/* A string may be one path, with spaces in it, or a whole command. */
static void add_string(struct walk *walk, const char *text)
{
	const struct strings words = strings_split(walk->mentions->arena, text, BETWEEN_WORDS);

	add_path(walk->mentions, text);
	VEC_EACH(word, &words) {
		if (walk->awaits_module)
			add_module(walk->mentions, *word);
		walk->awaits_module = text_equal(*word, "-m");
		add_path(walk->mentions, *word);
	}
}

/* The strings of an expression as parts of one path, which is what join() and "/" make of them. */
static const char *path_of(const struct walk *walk, const struct python_node *node)
{
	struct buffer path = {.arena = walk->mentions->arena};

	if (node->kind == PY_STRING)
		return node->text;
	if (node->kind == PY_ABSENT)
		return ANYWHERE;
	if (node->kind == PY_NAME && map_get(&walk->values, node->text))
		return map_get(&walk->values, node->text);
	PYTHON_EACH(child, node) {
		const char *part = path_of(walk, child);

		if (*part && path.length + strlen(part) < PATH_LIMIT)
			buffer_printf(&path, "/%s", part);
	}
	return buffer_text(&path);
}

static void add_written(const struct walk *walk, const struct python_node *path)
{
	struct arena *arena = walk->mentions->arena;

	if (!walk->is_optional)
		map_add_key(arena, &walk->mentions->written,
			    end_of_path(arena, path_of(walk, path)));
}

static bool is_mode_to_write(const struct python_node *mode)
{
	return mode && mode->kind == PY_STRING && path_matches("w?([bt+])", mode->text);
}

static void note_call(const struct walk *walk, const struct python_node *call)
{
	const struct python_node *function = call->first, *first = python_argument(call, 0, NULL);
	const bool opens = text_equal(function->text, "open");

	if (first && path_matches(IMPORTERS, function->text))
		add_module(walk->mentions,
			   text_replace(walk->mentions->arena, path_of(walk, first), "/", "."));
	else if (function->kind == PY_ATTRIBUTE &&
		 (path_matches("write_@(text|bytes)", function->text) ||
		  (opens && is_mode_to_write(first))))
		add_written(walk, function->first);
	else if (opens && first && is_mode_to_write(python_argument(call, 1, "mode")))
		add_written(walk, first);
}

static bool tests_for_a_file(const struct python_node *node)
{
	PYTHON_EACH(child, node)
		if (child->kind != PY_BLOCK && tests_for_a_file(child))
			return true;
	return node->kind == PY_CALL && path_matches("@(exists|isfile|is_file)", node->first->text);
}

/* Returns false if nothing below the node matters. */
static bool note_node(struct walk *walk, const struct python_node *node)
{
	struct arena *arena = walk->mentions->arena;

	switch (node->kind) {
	case PY_STRING:
		add_string(walk, node->text);
		return false;
	case PY_IMPORT:
	case PY_FROM:
		PYTHON_EACH(alias, node)
			add_module(walk->mentions,
				   arena_printf(arena, "%s.%s", node->text, alias->text));
		return false;
	case PY_ASSIGN:
		if (node->first->kind == PY_NAME)
			map_put(arena, &walk->values, node->first->text, path_of(walk, node->last));
		return true;
	case PY_PARAMETER:
		map_put(arena, &walk->values, node->text, path_of(walk, python_child(node, 1)));
		return true;
	case PY_FOR:
	case PY_CLAUSE:
		map_put(arena, &walk->values, node->first->text, ANYWHERE);
		return true;
	case PY_PAIR:
		if (node->first->kind == PY_STRING &&
		    path_matches(VERSION_TARGET, node->first->text))
			add_written(walk, node->last);
		return true;
	case PY_KEYWORD:
		return !path_matches(NOT_FOR_THE_BUILD, node->text);
	case PY_CALL:
		note_call(walk, node);
		return !python_is(node->first, PY_NAME, "print");
	default:
		return true;
	}
}

static void walk_node(struct walk *walk, const struct python_node *node)
{
	const bool was_optional = walk->is_optional;

	if (!note_node(walk, node))
		return;
	walk->is_optional |= node->kind == PY_IF && tests_for_a_file(node);
	/* A string that stands as a statement is documentation. */
	PYTHON_EACH(child, node)
		if (node->kind != PY_BLOCK || child->kind != PY_STRING)
			walk_node(walk, child);
	walk->is_optional = was_optional;
}

/*
 * setuptools looks for "a.b.NAME" in the text of a.b, and imports that only if the value is not
 * there. Then it mostly comes from a module beside it with one of a few names.
 */
static void add_attribute(struct script_mentions *mentions, const char *dotted)
{
	static const char *const ends[] = {".py",          "/__init__.py",    "/version.py",
					   "/_version.py", "/__version__.py", "/__about__.py"};
	struct arena *arena = mentions->arena;
	const char *module = path_folder(arena, text_replace(arena, dotted, ".", "/"));

	for (size_t i = 0; i < COUNT_OF(ends); i++)
		add_path(mentions, arena_printf(arena, "%s%s", module, ends[i]));
}

static void add_lines(struct script_mentions *mentions, const char *text, bool is_configuration)
{
	struct arena *arena = mentions->arena;
	const struct pattern *wanted =
		pattern_compile(arena, is_configuration ? CONFIGURATION_LINE : COMMAND_LINE, true);
	const struct strings lines = strings_split(arena, text, "\n");

	VEC_EACH(line, &lines) {
		struct strings words;

		if (!pattern_find(wanted, slice_of(*line), NULL))
			continue;
		words = strings_split(arena, *line, BETWEEN_WORDS);
		VEC_EACH(word, &words) {
			if (is_configuration || text_ends(*word, ".py"))
				add_path(mentions, *word);
			if (!is_configuration || word == words.items)
				continue;
			if (text_equal(word[-1], "attr"))
				add_attribute(mentions, *word);
			else if (path_matches("build[-_]*", words.items[0]))
				add_module(mentions, *word);
		}
	}
}

void script_mentions_add(struct script_mentions *mentions, const char *name, const char *text)
{
	struct arena *arena = mentions->arena;
	const struct strings folders = strings_split(arena, path_folder(arena, name), "/");

	map_add_key(arena, &mentions->folders, "src");
	VEC_EACH(folder, &folders)
		map_add_key(arena, &mentions->folders, *folder);
	if (text_ends(name, ".py"))
		walk_node(&(struct walk){.mentions = mentions}, python_parse(arena, text).body);
	else
		add_lines(mentions, text, path_matches("*.@(toml|cfg)", name));
}

/* With `needs_folder`, an end counts only if the rest of the path is the root or a known folder. */
static bool has_end(const struct script_mentions *mentions, const struct map *ends,
		    const char *path, bool needs_folder)
{
	const char *folder = NULL, *end = path;

	for (;;) {
		const char *slash = strchr(end, '/');

		if (map_get(ends, end) &&
		    (!needs_folder || !folder ||
		     map_get(&mentions->folders,
			     arena_strndup(mentions->arena, folder, (size_t)(end - folder) - 1))))
			return true;
		if (!slash)
			return false;
		folder = end;
		end = slash + 1;
	}
}

/*
 * A package's __init__.py is named in order to find a version in its text. Taking it as run would
 * make the whole package an input.
 */
enum script_use script_use_of(const struct script_mentions *mentions, const char *name)
{
	const bool is_python = text_ends(name, ".py");
	const bool is_package = text_equal(path_name(name), "__init__.py");

	if (is_python &&
	    has_end(mentions, &mentions->modules,
		    is_package ? path_folder(mentions->arena, name)
			       : arena_strndup(mentions->arena, name, strlen(name) - strlen(".py")),
		    true))
		return SCRIPT_MAY_RUN;
	if (!has_end(mentions, &mentions->paths, name, is_package))
		return SCRIPT_IGNORES;
	return is_python && !is_package ? SCRIPT_MAY_RUN : SCRIPT_READS;
}

bool script_writes(const struct script_mentions *mentions, const char *name)
{
	return has_end(mentions, &mentions->written, name, true);
}
