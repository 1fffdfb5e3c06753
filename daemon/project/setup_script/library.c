#include "base/file.h"
#include "formats/text/scan.h"
#include "project/setup_script/evaluation.h"

enum {
	MAX_VARIABLES = 32
};

static struct value *string(struct evaluation *evaluation, const char *text)
{
	return value_new(evaluation, VALUE_STRING, text);
}

/* NULL unless it is a string. */
static const char *text_at(const struct value *arguments, int position)
{
	const struct value *value = value_find(arguments, position, NULL);

	return value && value->kind == VALUE_STRING ? value->text : NULL;
}

struct value *library_variable(struct evaluation *evaluation, const struct value *name)
{
	if (!name || name->kind != VALUE_STRING || text_equal(name->text, evaluation->set_variable))
		return value_unknown(evaluation);
	/* Every build has these, so they switch nothing on. */
	if (path_matches("@(PATH|HOME|CC|CXX|CUDA_HOME|CUDA_PATH|TORCH_CUDA_ARCH_LIST|"
			 "FORCE_CUDA|MAX_JOBS)",
			 name->text))
		return value_unknown(evaluation);
	if (evaluation->variables.count < MAX_VARIABLES)
		strings_add_once(evaluation->arena, &evaluation->variables, name->text);
	return NULL;
}

struct value *library_file_among(struct evaluation *evaluation, const struct value *values)
{
	if (!evaluation_spend(evaluation, values->items.count))
		return NULL;
	VEC_EACH(item, &values->items) {
		struct value *value = item->value;

		if (value->kind == VALUE_FILE)
			return value;
		if (value->kind == VALUE_STRING &&
		    (text_ends(value->text, ".txt") || text_ends(value->text, ".in")))
			return value_new(evaluation, VALUE_FILE, value->text);
	}
	return NULL;
}

struct value *library_attribute(struct evaluation *evaluation, struct value *object,
				const char *name)
{
	const char *dotted;

	if (object->kind == VALUE_FILE)
		return object;
	if (object->kind == VALUE_STRING && text_equal(name, "parent"))
		return string(evaluation, path_parent(evaluation->arena, object->text));
	if (object->kind != VALUE_NAMED)
		return value_unknown(evaluation);
	dotted = arena_printf(evaluation->arena, "%s.%s", object->text, name);
	if (text_equal(dotted, "sys.platform"))
		return string(evaluation, "linux");
	if (text_equal(dotted, "os.name"))
		return string(evaluation, "posix");
	if (path_matches("@(os.sep|os.path.sep)", dotted))
		return string(evaluation, "/");
	return value_new(evaluation, VALUE_NAMED, dotted);
}

static struct value *join(struct evaluation *evaluation, const struct value *parts,
			  const char *separator)
{
	struct strings texts = {0};

	VEC_EACH(part, &parts->items) {
		if (part->value->kind == VALUE_FILE)
			return part->value;
		if (part->value->kind != VALUE_STRING || part->is_doubtful ||
		    !evaluation_spend(evaluation,
				      1 + (strlen(part->value->text) + strlen(separator)) /
						      BYTES_PER_STEP))
			return value_unknown(evaluation);
		VEC_PUSH(evaluation->arena, &texts, part->value->text);
	}
	return string(evaluation, strings_join(evaluation->arena, &texts, separator));
}

static struct value *container_of(struct evaluation *evaluation, enum value_kind kind,
				  const struct value *arguments)
{
	struct value *container = value_new(evaluation, kind, "");

	VEC_EACH(argument, &arguments->items) {
		if (!argument->key)
			value_extend(evaluation, container, argument->value);
		else if (kind == VALUE_DICT)
			value_add(evaluation, container, argument->key, argument->value);
	}
	return container;
}

static struct value *note_call(struct evaluation *evaluation, const char *name,
			       struct value *arguments)
{
	struct value *modules = value_new(evaluation, VALUE_LIST, "");

	VEC_PUSH(evaluation->arena, &evaluation->calls,
		 (struct noted_call){name, evaluation->line, arguments});
	if (!text_equal(name, "cythonize"))
		return value_new(evaluation, VALUE_NAMED, "");
	if (value_find(arguments, 0, "module_list"))
		value_extend(evaluation, modules, value_find(arguments, 0, "module_list"));
	return modules;
}

struct value *library_call(struct evaluation *evaluation, const char *name, struct value *arguments)
{
	const char *last = strrchr(name, '.') ? strrchr(name, '.') + 1 : name,
		   *text = text_at(arguments, 0);
	struct value *first = value_find(arguments, 0, NULL), *found;

	if (path_matches("@(setup|cythonize)", last) ||
	    (text_ends(last, "Extension") && !text_starts(last, "Build")))
		return note_call(evaluation, last, arguments);
	if (path_matches("@(os.getenv|os.environ.get|os.environ.pop)", name)) {
		found = library_variable(evaluation, first);
		found = found ? found : value_find(arguments, 1, "default");
		return found ? found : value_new(evaluation, VALUE_NONE, "");
	}
	if (text_equal(name, "platform.system"))
		return string(evaluation, "Linux");
	if (path_matches("@(os.getcwd|pathlib.Path.cwd)", name))
		return string(evaluation, ".");
	if (path_matches("@(os.path.join|pathlib.Path|pathlib.PurePath)", name))
		return join(evaluation, arguments, "/");
	if (path_matches("@(list|tuple|set|sorted|dict|collections.OrderedDict)", name))
		return container_of(evaluation,
				    path_matches("@(dict|OrderedDict)", last) ? VALUE_DICT
									      : VALUE_LIST,
				    arguments);
	if (first && text_equal(name, "bool"))
		return value_of_truth(evaluation, value_truth(first));
	if (first && text_equal(name, "int") && (text || first->kind == VALUE_NUMBER))
		return value_new(evaluation, VALUE_NUMBER, first->text);
	if (text && path_matches("@(str|os.fspath|os.path.abspath|os.path.realpath|"
				 "os.path.normpath|os.path.relpath)",
				 name))
		return first;
	if (text && text_equal(name, "os.path.dirname"))
		return string(evaluation, path_parent(evaluation->arena, text));
	if (text && text_equal(last, "open"))
		return value_new(evaluation, VALUE_FILE, text);
	/* The pattern stands for its matches. */
	if (text && path_matches("@(glob.glob|glob.iglob)", name)) {
		found = value_new(evaluation, VALUE_LIST, "");
		value_add(evaluation, found, NULL, first);
		return found;
	}
	found = library_file_among(evaluation, arguments);
	return found ? found : value_unknown(evaluation);
}

/* Each piece keeps its own line, for requirements that are written in one long string. */
static struct value *split(struct evaluation *evaluation, const struct value *object,
			   const char *separators)
{
	struct value *list = value_new(evaluation, VALUE_LIST, "");
	uint32_t line = object->line;

	for (const char *at = object->text; *at && evaluation_spend(evaluation, 1);) {
		const struct slice piece = scan_until(&at, separators);
		struct value *item = string(evaluation, slice_dup(evaluation->arena, piece));

		item->line = line;
		if (piece.length)
			value_add(evaluation, list, NULL, item);
		line += *at == '\n';
		at += *at != '\0';
	}
	return list;
}

static struct value *string_method(struct evaluation *evaluation, struct value *object,
				   const char *name, struct value *arguments)
{
	const char *text = object->text, *first = text_at(arguments, 0),
		   *second = text_at(arguments, 1);
	struct value *argument = value_find(arguments, 0, NULL), *result;
	struct arena *arena = evaluation->arena;

	if (path_matches("@(resolve|absolute|as_posix)", name))
		return object;
	if (path_matches("@(read_text|open)", name))
		return value_new(evaluation, VALUE_FILE, text);
	if (text_equal(name, "format"))
		return value_format(evaluation, text, '{', arguments);
	if (argument && text_equal(name, "join") && argument->kind == VALUE_LIST)
		return join(evaluation, argument, text);
	if (text_equal(name, "joinpath"))
		return value_operate(evaluation, "/", object, join(evaluation, arguments, "/"));
	if (first && text_equal(name, "with_name"))
		return string(evaluation, path_beside(arena, text, first));
	if (first && path_matches("@(startswith|endswith)", name))
		return value_of_truth(evaluation, *name == 's' ? text_starts(text, first)
							       : text_ends(text, first));
	if (text_equal(name, "splitlines"))
		return split(evaluation, object, "\n");
	if (text_equal(name, "split") &&
	    (!argument || (first && strlen(first) == 1 && arguments->items.count == 1)))
		return split(evaluation, object, first ? first : SPACES);
	if (text_equal(name, "lower"))
		result = string(evaluation, text_lower(arena, text));
	else if (text_equal(name, "upper") && !strpbrk(text, "abcdefghijklmnopqrstuvwxyz"))
		return object;
	else if (!argument && text_equal(name, "strip"))
		result = string(evaluation, slice_dup(arena, slice_trim(slice_of(text))));
	else if (first && *first && second && text_equal(name, "replace") &&
		 evaluation_spend(evaluation, strlen(text) * (1 + strlen(second)) / BYTES_PER_STEP))
		result = string(evaluation, text_replace(arena, text, first, second));
	else
		return value_unknown(evaluation);
	result->line = object->line;
	for (; text_equal(name, "strip") && is_space(*text); text++)
		result->line += *text == '\n';
	return result;
}

static struct value *dict_view(struct evaluation *evaluation, const struct value *dict,
			       const char *name)
{
	struct value *list = value_new(evaluation, VALUE_LIST, "");

	VEC_EACH(item, &dict->items) {
		struct value *key = item->key ? string(evaluation, item->key) : item->value;
		struct value *pair = value_new(evaluation, VALUE_LIST, "");

		value_add(evaluation, pair, NULL, key);
		value_add(evaluation, pair, NULL, item->value);
		value_add(evaluation, list, NULL,
			  text_equal(name, "items")  ? pair
			  : text_equal(name, "keys") ? key
						     : item->value);
	}
	return list;
}

struct value *library_method(struct evaluation *evaluation, struct value *object, const char *name,
			     struct value *arguments)
{
	struct value *first = value_find(arguments, 0, NULL), *found = NULL;
	const bool is_list = object->kind == VALUE_LIST, is_dict = object->kind == VALUE_DICT;

	if (!evaluation_spend(evaluation,
			      (strlen(object->text) + object->items.count) / BYTES_PER_STEP))
		return value_unknown(evaluation);
	if (object->kind == VALUE_FILE)
		return object;
	if (object->kind == VALUE_STRING)
		return string_method(evaluation, object, name, arguments);
	if (is_list && first && path_matches("@(append|add|insert)", name))
		value_add(evaluation, object, NULL,
			  arguments->items.items[arguments->items.count - 1].value);
	else if ((is_list || is_dict) && path_matches("@(extend|update)", name))
		value_extend(evaluation, object, container_of(evaluation, object->kind, arguments));
	else if (is_dict && path_matches("@(items|keys|values)", name))
		found = dict_view(evaluation, object, name);
	else if (is_dict && text_equal(name, "get"))
		found = value_find(object, -1, text_at(arguments, 0));
	else if ((is_list || is_dict) && text_equal(name, "copy"))
		found = value_operate(evaluation, "+", object,
				      value_new(evaluation, object->kind, ""));
	else if (is_list && text_equal(name, "remove"))
		VEC_EACH(item, &object->items)
			item->is_doubtful |= text_equal(item->value->text, text_at(arguments, 0));
	return found ? found : value_unknown(evaluation);
}
