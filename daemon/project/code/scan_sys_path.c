/*
 * Evaluates what a file puts on sys.path. A path is a string. It starts with PROJECT_ROOT if it
 * comes from __file__, and a relative one is from the folder that the program is run in.
 */
#include "base/file.h"
#include "formats/text/scan.h"
#include "project/code/scan.h"

#define PROJECT_ROOT "\001"
#define KEEPS_PATH                                                                                 \
	"@(os.fspath|os.path.@(abspath|realpath|normpath|expanduser)|"                             \
	"inspect.@(getfile|getsourcefile))"

enum {
	MOST_PATH_BYTES = 1024,
	MOST_HELPER_STEPS = 2000, /* statements of helpers that are followed, in one file */
};

/* A ".." that would leave the project stays, so that the path is later seen to lie outside it. */
static const char *tidy(struct arena *arena, const char *path)
{
	if (!scan_text(&path, PROJECT_ROOT))
		return path_tidy(arena, path);
	path = path_tidy(arena, path + strspn(path, "/"));
	return *path ? path_join(arena, PROJECT_ROOT, path) : PROJECT_ROOT;
}

const char *code_path_folder(struct arena *arena, const char *folder, const char *run_folder)
{
	if (text_starts(folder, PROJECT_ROOT))
		folder = path_join(arena, ".", folder + strlen(PROJECT_ROOT));
	else if (*folder != '/')
		folder = path_join(arena, run_folder, folder);
	folder = tidy(arena, folder);
	return !*folder || path_stays_inside(folder) ? folder : NULL;
}

static const char *concatenate(struct scan *scan, const char *a, const char *between, const char *b)
{
	if (!a || !b || strlen(a) + strlen(b) > MOST_PATH_BYTES)
		return NULL;
	return arena_printf(scan->arena, "%s%s%s", a, between, b);
}

static const char *join(struct scan *scan, const char *folder, const char *name)
{
	if (folder && name && (!*folder || *name == '/' || text_starts(name, PROJECT_ROOT)))
		return name;
	return concatenate(scan, folder, "/", name);
}

static const char *parent(struct scan *scan, const char *path)
{
	if (path && text_ends(path, "/"))
		return arena_strndup(scan->arena, path, strlen(path) - 1);
	path = join(scan, path, "..");
	path = path ? tidy(scan->arena, path) : NULL;
	return path && !*path ? "." : path;
}

static const char *own_path(struct scan *scan)
{
	return join(scan, PROJECT_ROOT, scan->file.path);
}

static const char *join_arguments(struct scan *scan, const struct scope *scope, const char *path,
				  const struct python_node *call)
{
	for (const struct python_node *part = call->first->next; part && path; part = part->next)
		path = join(scan, path, scan_string_value(scan, scope, part));
	return path;
}

static const char *call_text(struct scan *scan, const struct scope *scope,
			     const struct python_node *call)
{
	const struct python_node *function = python_child(call, 0),
				 *argument = python_child(call, 1);
	const char *name = scope_dotted(scan, scope, function);

	if (python_is(function, PY_NAME, "str"))
		return scan_string_value(scan, scope, argument);
	if (!name && function->kind == PY_ATTRIBUTE) {
		const char *object = scan_string_value(scan, scope, python_child(function, 0));

		return object && path_matches("@(resolve|absolute|as_posix|expanduser|joinpath)",
					      function->text)
			       ? join_arguments(scan, scope, object, call)
			       : NULL;
	}
	if (!name || !(text_starts(name, "os.") || text_starts(name, "pathlib.") ||
		       text_starts(name, "inspect.")))
		return NULL;
	if (path_matches("@(os.getcwd|pathlib.Path.cwd)", name))
		return ".";
	if (text_equal(name, "inspect.currentframe"))
		return own_path(scan);
	if (text_equal(name, "os.path.dirname"))
		return parent(scan, scan_string_value(scan, scope, argument));
	if (path_matches("@(os.path.join|pathlib.*Path)", name))
		return join_arguments(scan, scope, "", call);
	return path_matches(KEEPS_PATH, name) ? scan_string_value(scan, scope, argument) : NULL;
}

static const char *subscript_text(struct scan *scan, const struct scope *scope,
				  const struct python_node *node)
{
	const struct python_node *object = python_child(node, 0);
	const char *path, *name;

	if (node->last->kind != PY_NUMBER || strlen(node->last->text) != 1)
		return NULL;
	if (python_is(object, PY_ATTRIBUTE, "parents")) {
		path = scan_string_value(scan, scope, python_child(object, 0));
		for (char level = '0'; level <= *node->last->text; level++)
			path = parent(scan, path);
		return path;
	}
	if (*node->last->text != '0')
		return NULL;
	name = scope_dotted(scan, scope, object->kind == PY_CALL ? object->first : object);
	if (text_equal(name, "os.path.split"))
		return parent(scan, scan_string_value(scan, scope, python_child(object, 1)));
	if (text_equal(name, "sys.path"))
		return parent(scan, own_path(scan));
	return text_equal(name, "sys.argv") ? own_path(scan) : NULL;
}

static const char *attribute_text(struct scan *scan, const struct scope *scope,
				  const struct python_node *node)
{
	if (text_equal(node->text, "parent"))
		return parent(scan, scan_string_value(scan, scope, python_child(node, 0)));
	if (text_equal(node->text, "pardir"))
		return "..";
	if (text_equal(node->text, "curdir"))
		return ".";
	return text_equal(node->text, "sep") ? "/" : NULL;
}

const char *scan_string_value(struct scan *scan, const struct scope *scope,
			      const struct python_node *node)
{
	const struct binding *binding;
	const char *text = "";

	switch (node->kind) {
	case PY_STRING:
		return strlen(node->text) <= MOST_PATH_BYTES ? node->text : NULL;
	case PY_NAME:
		if (text_equal(node->text, "__file__"))
			return own_path(scan);
		binding = scope_find(scope, node->text);
		return binding ? binding->text : NULL;
	case PY_FSTRING:
		for (const struct python_node *piece = node->first; piece && text;
		     piece = piece->next)
			text = concatenate(scan, text, "",
					   scan_string_value(scan, scope,
							     piece->first ? piece->first : piece));
		return text;
	case PY_BINARY:
		if (!text_equal(node->text, "+") && !text_equal(node->text, "/"))
			return NULL;
		text = scan_string_value(scan, scope, python_child(node, 0));
		if (text && text_equal(node->text, "/"))
			return join(scan, text, scan_string_value(scan, scope, node->last));
		return text ? concatenate(scan, text, "",
					  scan_string_value(scan, scope, node->last))
			    : NULL;
	case PY_ATTRIBUTE:
		return attribute_text(scan, scope, node);
	case PY_SUBSCRIPT:
		return subscript_text(scan, scope, node);
	case PY_CALL:
		return call_text(scan, scope, node);
	default:
		return NULL;
	}
}

static bool is_sys_path(struct scan *scan, const struct scope *scope,
			const struct python_node *node)
{
	const char *name = python_is(node, PY_ATTRIBUTE, "path") || node->kind == PY_NAME
				   ? scope_dotted(scan, scope, node)
				   : NULL;

	return text_equal(name, "sys.path") || text_equal(name, "os.sys.path");
}

static void add_folder(struct scan *scan, struct scan_context context,
		       const struct python_node *node, bool goes_first)
{
	struct code_step step = {.kind = goes_first ? STEP_PATH_FIRST : STEP_PATH_LAST,
				 .folder = scan_string_value(scan, context.scope, node)};

	/* In a function the folder may be a parameter, which call_helper() gives a value. */
	if (!step.folder && context.place.in_function)
		return;
	if (!step.folder)
		step.kind = STEP_PATH_UNKNOWN;
	scan_add_step(scan, context, node->line, step);
}

/* A list of folders, or a sum of such lists and sys.path. */
static void add_folders(struct scan *scan, struct scan_context context,
			const struct python_node *node, bool goes_first)
{
	if (python_is(node, PY_BINARY, "+")) {
		add_folders(scan, context, node->first, goes_first);
		add_folders(scan, context, node->last,
			    goes_first && !is_sys_path(scan, context.scope, node->first));
	} else if (node->kind == PY_LIST || node->kind == PY_TUPLE) {
		PYTHON_EACH(item, node)
			add_folder(scan, context, item, goes_first);
	} else if (!is_sys_path(scan, context.scope, node)) {
		add_folder(scan, context, node, goes_first);
	}
}

static void note_change(struct scan *scan, struct scan_context context,
			const struct python_node *node)
{
	const struct python_node *subject = python_child(node, 0);

	if (node->kind != PY_CALL) {
		if (is_sys_path(scan, context.scope,
				subject->kind == PY_SUBSCRIPT ? subject->first : subject))
			add_folders(scan, context, node->last, node->kind != PY_AUGMENTED);
	} else if (subject->kind == PY_ATTRIBUTE &&
		   is_sys_path(scan, context.scope, subject->first)) {
		if (text_equal(subject->text, "insert") || text_equal(subject->text, "append"))
			add_folder(scan, context, node->last, text_equal(subject->text, "insert"));
		else if (text_equal(subject->text, "extend"))
			add_folders(scan, context, node->last, false);
	} else if (python_is(subject, PY_ATTRIBUTE, "addsitedir")) {
		add_folder(scan, context, python_child(node, 1), false);
	}
}

static void follow_helper(struct scan *scan, struct scan_context context,
			  const struct python_node *node)
{
	for (node = node->first; node && scan->helper_steps < MOST_HELPER_STEPS;
	     node = node->next) {
		scan->helper_steps += 1 + node->height;
		if (node->kind == PY_CALL || node->kind == PY_ASSIGN || node->kind == PY_AUGMENTED)
			note_change(scan, context, node);
		if (node->kind == PY_ASSIGN && node->first->kind == PY_NAME)
			scope_bind(scan, context.scope, node->first->text,
				   (struct binding){.text = scan_string_value(scan, context.scope,
									      node->last)});
		else if (node->kind == PY_IF || node->kind == PY_BRANCH || node->kind == PY_BLOCK)
			follow_helper(scan, context, node);
	}
}

/* Such as add_path(lib), where the file's own add_path() inserts its argument. */
static void call_helper(struct scan *scan, struct scan_context context,
			const struct python_node *call, const struct python_node *definition)
{
	struct scope *inside = scope_new(scan, context.scope);
	int position = 0;

	PYTHON_EACH(parameter, python_child(definition, 1)) {
		const struct python_node *given =
			python_argument(call, position++, parameter->text);

		if (scan->helper_steps++ >= MOST_HELPER_STEPS)
			return;
		scope_bind(scan, inside, parameter->text,
			   (struct binding){
				   .text = scan_string_value(scan, context.scope,
							     given ? given : parameter->last)});
	}
	context.scope = inside;
	follow_helper(scan, context, definition->last);
}

void scan_path_change(struct scan *scan, struct scan_context context,
		      const struct python_node *node)
{
	const struct binding *callee =
		node->kind == PY_CALL && node->first->kind == PY_NAME && !context.place.in_function
			? scope_find(context.scope, node->first->text)
			: NULL;

	if (callee && callee->function)
		call_helper(scan, context, node, callee->function);
	else
		note_change(scan, context, node);
}
