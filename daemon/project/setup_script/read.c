/* Evaluates a setup.py, and reads the arguments of its calls of setup() and Extension(). */
#include "base/file.h"
#include "formats/python/requirement.h"
#include "formats/python/specifier.h"
#include "formats/text/scan.h"
#include "project/setup_script.h"
#include "project/setup_script/evaluation.h"

enum {
	MAX_ITEMS = 5000, /* that are looked at in all of setup()'s arguments together */
	MAX_LIST_NESTING = 4,
};

struct reading {
	struct arena *arena;
	struct setup_script *out;
	size_t items;
};

static const char *text_of(struct reading *reading, const struct value *value)
{
	return value && value->kind == VALUE_STRING ? arena_strdup(reading->arena, value->text)
						    : NULL;
}

static void add_lines(struct reading *reading, const struct value *value, struct declared_list *out)
{
	struct slice rest = slice_of(value->text), line;

	for (size_t number = value->line;
	     slice_next(&rest, '\n', &line) && ++reading->items < MAX_ITEMS; number++) {
		line = slice_trim(line);
		if (line.length && line.data[0] != '#')
			VEC_PUSH(reading->arena, out,
				 (struct declared){.text = slice_dup(reading->arena, line),
						   .line = number});
	}
}

/* setuptools takes lists within lists, and strings of several lines. False if a part is unknown. */
static bool flatten(struct reading *reading, const struct value *value, int depth,
		    struct declared_list *out)
{
	bool is_whole = true;

	if (!value || value->kind == VALUE_NONE)
		return true;
	if (++reading->items >= MAX_ITEMS || depth > MAX_LIST_NESTING)
		return false;
	if (value->kind == VALUE_STRING) {
		add_lines(reading, value, out);
		return true;
	}
	if (value->kind == VALUE_FILE) {
		if (path_matches("*.@(py|toml|json|yml|yaml|cfg|lock)", value->text))
			return false;
		/* A loop over a file's lines may add them in several places. */
		if (!out->count || !text_equal(out->items[out->count - 1].text, value->text))
			VEC_PUSH(reading->arena, out,
				 (struct declared){arena_strdup(reading->arena, value->text),
						   value->line, true});
		return true;
	}
	VEC_EACH(item, &value->items) {
		if (item->is_doubtful && item->value->kind == VALUE_STRING)
			continue;
		if (!flatten(reading, item->value, depth + 1, out))
			is_whole = false;
	}
	return is_whole && value->kind == VALUE_LIST;
}

/* A key may end in ":MARKER". With no name before that, it adds to the main requirements. */
static void read_extra(struct reading *reading, const char *key, const struct value *value)
{
	struct declaration *declaration = &reading->out->declaration;
	const char *name = slice_dup(reading->arena, slice_trim(scan_until(&key, ":")));
	struct declared_list items = {0};
	struct declared_list *list = *name ? declaration_extra(reading->arena, declaration, name)
					   : &declaration->requirements;

	flatten(reading, value, 0, &items);
	VEC_EACH(item, &items) {
		if (*key && !item->is_file && !strchr(item->text, ';'))
			item->text = arena_printf(reading->arena, "%s ; %s", item->text, key + 1);
		VEC_PUSH(reading->arena, list, *item);
	}
}

/* They are a dict of lists, or the text of an INI file. */
static void read_entry_points(struct reading *reading, const struct value *points)
{
	const bool is_text = points->kind == VALUE_STRING;
	struct declared_list scripts = {0};
	bool are_scripts = !is_text;

	flatten(reading, is_text ? points : value_find(points, -1, "console_scripts"), 0, &scripts);
	flatten(reading, value_find(points, -1, "gui_scripts"), 0, &scripts);
	VEC_EACH(script, &scripts) {
		if (*script->text == '[')
			are_scripts = text_ends(script->text, "_scripts]");
		else if (are_scripts && !script->is_file)
			declaration_add_script(reading->arena, &reading->out->declaration,
					       script->text);
	}
}

static void read_setup(struct reading *reading, const struct value *arguments)
{
	struct declaration *declaration = &reading->out->declaration;
	const struct value *range = value_find(arguments, -1, "python_requires");
	const struct value *extras = value_find(arguments, -1, "extras_require");
	const struct value *points = value_find(arguments, -1, "entry_points");
	const char *name = text_of(reading, value_find(arguments, -1, "name"));
	const char *version = text_of(reading, value_find(arguments, -1, "version"));
	struct specifiers pythons;
	struct version parsed;

	reading->out->calls_setup = true;
	/* setuptools makes any run of other characters a dash. */
	name = name ? text_replace(reading->arena, name, " ", "-") : NULL;
	declaration->name = name && name_is_valid(name) ? name : NULL;
	declaration->is_package = declaration->name;
	if (version && version_parse(reading->arena, version, &parsed, IGNORE_ERROR) == 0)
		declaration->version = version;
	if (range &&
	    specifiers_parse(reading->arena, range->text, PARSE_LENIENT, &pythons, IGNORE_ERROR) ==
		    0 &&
	    *pythons.text)
		declaration->python_range =
			(struct declared){.text = text_of(reading, range), .line = range->line};
	declaration->hides_requirements =
		!flatten(reading, value_find(arguments, -1, "install_requires"), 0,
			 &declaration->requirements);
	if (extras)
		VEC_EACH(extra, &extras->items)
			if (extra->key && ++reading->items < MAX_ITEMS)
				read_extra(reading, extra->key, extra->value);
	if (points)
		read_entry_points(reading, points);
}

static void add_sources(struct reading *reading, const struct value *value, bool are_unnamed)
{
	struct setup_script *out = reading->out;
	const bool is_list = value->kind == VALUE_LIST;

	for (size_t i = 0; i < (is_list ? value->items.count : 1) && ++reading->items < MAX_ITEMS;
	     i++) {
		const struct value *item = is_list ? value->items.items[i].value : value;
		const char *path = text_of(reading, item);

		out->hides_sources |= item->kind == VALUE_UNKNOWN;
		if (path)
			VEC_PUSH(reading->arena, &out->sources, path);
		if (path && are_unnamed)
			VEC_PUSH(reading->arena, &out->unnamed_sources, path);
	}
}

static void read_extension(struct reading *reading, const struct noted_call *call)
{
	const bool is_cythonize = text_equal(call->name, "cythonize");
	const char *name =
		is_cythonize ? "*" : text_of(reading, value_find(call->arguments, 0, "name"));
	const struct value *sources = is_cythonize ? value_find(call->arguments, 0, "module_list")
						   : value_find(call->arguments, 1, "sources");
	struct setup_script *out = reading->out;

	if (!out->extension_line)
		out->extension_line = call->line;
	if (name && *name && !strchr(name, '*') && ++reading->items < MAX_ITEMS)
		strings_add_once(reading->arena, &out->modules,
				 text_replace(reading->arena, name, "/", "."));
	if (sources)
		add_sources(reading, sources, name && strchr(name, '*'));
}

/*
 * The arguments of setup(), or NULL. A script may call it a second time without its extensions, in
 * case they fail to compile, so a call that has them is preferred.
 */
static const struct value *setup_arguments(const struct evaluation *evaluation)
{
	const struct value *first = NULL;

	VEC_EACH(call, &evaluation->calls) {
		const struct value *modules = value_find(call->arguments, -1, "ext_modules");

		if (!text_equal(call->name, "setup"))
			continue;
		if (modules && value_truth(modules) != 0)
			return call->arguments;
		first = first ? first : call->arguments;
	}
	return first;
}

/* False if the script, as it was followed, builds no module. */
static bool read_extensions(struct reading *reading, const struct evaluation *evaluation)
{
	const struct value *arguments = setup_arguments(evaluation);
	const struct value *modules = arguments ? value_find(arguments, -1, "ext_modules") : NULL;
	struct setup_script *out = reading->out;

	/* Arguments that could not be worked out have no key, and may hold the modules. */
	if (!arguments || (modules ? value_truth(modules) == 0 : !value_find(arguments, 0, NULL)))
		return false;
	VEC_EACH(call, &evaluation->calls)
		if (!text_equal(call->name, "setup"))
			read_extension(reading, call);
	if (modules && !out->extension_line) {
		out->extension_line = modules->line;
		out->hides_sources = true;
	}
	return out->extension_line;
}

static void find_imports(struct reading *reading, const struct python_node *node)
{
	const char *dotted = node->kind == PY_FROM || node->kind == PY_ALIAS ? node->text : "";

	if (*dotted && *dotted != '.' && reading->out->imports.count < MAX_ITEMS)
		strings_add_once(reading->arena, &reading->out->imports,
				 arena_strndup(reading->arena, dotted, strcspn(dotted, ".")));
	if (node->kind != PY_FROM)
		PYTHON_EACH(child, node)
			find_imports(reading, child);
}

struct setup_script setup_script_read(struct arena *arena, const char *text)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const struct python_node *body = python_parse(scratch, text).body;
	struct evaluation plain = {.arena = scratch};
	struct setup_script script = {0};
	struct reading reading = {.arena = arena, .out = &script};

	find_imports(&reading, body);
	script_evaluate(&plain, body);
	if (setup_arguments(&plain))
		read_setup(&reading, setup_arguments(&plain));
	reading.items = 0;
	script.has_extensions = read_extensions(&reading, &plain);
	if (script.has_extensions)
		return script;
	VEC_EACH(variable, &plain.variables) {
		AUTO_ARENA struct arena *own = arena_new();
		struct evaluation switched = {.arena = own, .set_variable = *variable};

		script_evaluate(&switched, body);
		if (read_extensions(&reading, &switched))
			VEC_PUSH(arena, &script.switches, arena_strdup(arena, *variable));
	}
	script.has_extensions = script.switches.count;
	return script;
}
