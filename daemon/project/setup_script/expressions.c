#include "project/setup_script/evaluation.h"

enum {
	MAX_DEPTH = 400 /* of expressions, blocks and calls together */
};

struct binding {
	struct value *value;
	size_t branch;
};

/* Under an unknown condition, a name keeps any value that it has from elsewhere. */
void script_bind_name(struct evaluation *evaluation, const char *name, struct value *value)
{
	struct binding *binding =
		map_entry(evaluation->arena, &evaluation->scope->bindings, name, sizeof(*binding));

	if (binding->value && binding->branch < evaluation->branch) {
		const enum value_kind kind = binding->value->kind;

		/* A flag that may have changed is unknown from here on. */
		if (value_is_unknown_or_false(binding->value) && value->kind != VALUE_NUMBER &&
		    (value_truth(value) || kind == VALUE_NONE))
			binding->value = value;
		else if (kind == VALUE_NUMBER || value->kind == VALUE_NUMBER)
			binding->value = value_unknown(evaluation);
		return;
	}
	*binding = (struct binding){value, evaluation->branch};
}

void script_bind(struct evaluation *evaluation, const struct python_node *target,
		 struct value *value)
{
	int position = 0;

	if (target->kind == PY_NAME) {
		script_bind_name(evaluation, target->text, value);
	} else if (target->kind == PY_TUPLE || target->kind == PY_LIST) {
		PYTHON_EACH(part, target) {
			struct value *item = value->kind == VALUE_LIST
						     ? value_find(value, position++, NULL)
						     : NULL;

			if (evaluation_spend(evaluation, 1 + (size_t)position / BYTES_PER_STEP))
				script_bind(evaluation, part,
					    item ? item : value_unknown(evaluation));
		}
	} else if (target->kind == PY_SUBSCRIPT) {
		struct value *dict = script_value(evaluation, target->first);
		const struct value *key = script_value(evaluation, target->last);

		if (dict->kind == VALUE_DICT && key->kind == VALUE_STRING)
			value_add(evaluation, dict, key->text, value);
	}
}

static struct value *look_up(struct evaluation *evaluation, const char *name)
{
	for (const struct scope *scope = evaluation->scope; scope; scope = scope->outer) {
		const struct binding *binding = map_get(&scope->bindings, name);

		if (binding)
			return binding->value;
	}
	if (text_equal(name, "True") || text_equal(name, "False"))
		return value_of_truth(evaluation, *name == 'T');
	if (text_equal(name, "None"))
		return value_new(evaluation, VALUE_NONE, "");
	if (text_equal(name, "__name__") || text_equal(name, "__file__"))
		return value_new(evaluation, VALUE_STRING,
				 text_equal(name, "__name__") ? "__main__" : "setup.py");
	return value_new(evaluation, VALUE_NAMED, name);
}

/* The items of a display, or the arguments of a call. */
static struct value *collect(struct evaluation *evaluation, const struct python_node *first,
			     enum value_kind kind)
{
	struct value *container = value_new(evaluation, kind, "");

	for (const struct python_node *node = first; node && evaluation_spend(evaluation, 1);
	     node = node->next) {
		if (node->kind == PY_STARRED) {
			value_extend(evaluation, container,
				     script_value(evaluation, python_child(node, 0)));
		} else if (node->kind == PY_KEYWORD) {
			value_add(evaluation, container, node->text,
				  script_value(evaluation, python_child(node, 0)));
		} else if (node->kind == PY_PAIR) {
			const struct value *key = script_value(evaluation, python_child(node, 0));

			value_add(evaluation, container,
				  key->kind == VALUE_STRING ? key->text : NULL,
				  script_value(evaluation, python_child(node, 1)));
		} else {
			value_add(evaluation, container, NULL, script_value(evaluation, node));
		}
	}
	return container;
}

static bool has_known_content(const struct value *value)
{
	VEC_EACH(item, &value->items)
		if (item->value->kind != VALUE_UNKNOWN)
			return true;
	return value->kind != VALUE_UNKNOWN && value->kind != VALUE_LIST;
}

static struct value *call_function(struct evaluation *evaluation, struct value *function,
				   struct value *arguments)
{
	const struct python_node *definition = function->definition;
	struct scope *scope = NEW(evaluation->arena, struct scope),
		     *caller_scope = evaluation->scope;
	struct frame frame = {.branch = evaluation->branch}, *caller = evaluation->frame;
	struct value *given = value_new(evaluation, VALUE_LIST, ""), *result, *file;
	int position = 0;

	if (function->is_running)
		return value_unknown(evaluation);
	scope->outer = function->scope;
	evaluation->scope = scope;
	evaluation->frame = &frame;
	function->is_running = true;
	PYTHON_EACH(parameter, python_child(definition, definition->kind == PY_DEF)) {
		struct value *value = *parameter->text == '*'
					      ? arguments
					      : value_find(arguments, position++, parameter->text);

		if (!evaluation_spend(evaluation, 1 + arguments->items.count / BYTES_PER_STEP))
			break;
		value = value ? value : script_value(evaluation, python_child(parameter, 1));
		script_bind_name(evaluation, parameter->text + strspn(parameter->text, "*"), value);
		value_add(evaluation, given, NULL, value);
	}
	result = script_value(evaluation, definition->last);
	function->is_running = false;
	evaluation->scope = caller_scope;
	evaluation->frame = caller;
	if (frame.yielded || frame.result)
		result = frame.yielded ? frame.yielded : frame.result;
	/* A function that is given a requirements file is taken to list what is in it. */
	file = has_known_content(result) ? NULL : library_file_among(evaluation, given);
	return file ? file : result;
}

static struct value *evaluate_call(struct evaluation *evaluation, const struct python_node *node)
{
	const struct python_node *callee = python_child(node, 0);
	const bool is_method = callee->kind == PY_ATTRIBUTE;
	struct value *target =
		script_value(evaluation, is_method ? python_child(callee, 0) : callee);
	struct value *arguments = collect(evaluation, callee->next, VALUE_DICT);

	evaluation->line = node->line;
	if (is_method && target->kind != VALUE_NAMED)
		return library_method(evaluation, target, callee->text, arguments);
	if (is_method)
		target = library_attribute(evaluation, target, callee->text);
	if (target->kind == VALUE_FUNCTION)
		return call_function(evaluation, target, arguments);
	return library_call(evaluation, target->kind == VALUE_NAMED ? target->text : "", arguments);
}

static struct value *evaluate_subscript(struct evaluation *evaluation,
					const struct python_node *node)
{
	struct value *object = script_value(evaluation, python_child(node, 0)), *found = NULL;
	const struct value *index = script_value(evaluation, python_child(node, 1));

	evaluation_spend(evaluation, object->items.count / BYTES_PER_STEP);
	if (object->kind == VALUE_FILE)
		found = object;
	else if (object->kind == VALUE_DICT && index->kind == VALUE_STRING)
		found = value_find(object, -1, index->text);
	else if (object->kind == VALUE_LIST && index->kind == VALUE_NUMBER &&
		 strlen(index->text) == 1)
		found = value_find(object, *index->text - '0', NULL);
	return found ? found : value_unknown(evaluation);
}

static void comprehend(struct evaluation *evaluation, const struct python_node *element,
		       const struct python_node *clause, struct value *out)
{
	const size_t outer = evaluation->branch;
	const struct value *iterations;

	if (!clause) {
		const bool is_pair = element->kind == PY_PAIR;
		const struct value *key = is_pair ? script_value(evaluation, element->first) : NULL;

		value_add(evaluation, out, key && key->kind == VALUE_STRING ? key->text : NULL,
			  script_value(evaluation, is_pair ? element->last : element));
		return;
	}
	if (evaluation->depth >= MAX_DEPTH)
		return;
	evaluation->depth++;
	iterations = value_iterate(evaluation, script_value(evaluation, python_child(clause, 1)));
	VEC_EACH(iteration, &iterations->items) {
		int truth = iteration->is_doubtful ? -1 : 1;

		script_bind(evaluation, python_child(clause, 0), iteration->value);
		for (const struct python_node *test = python_child(clause, 1)->next; test && truth;
		     test = test->next) {
			const int holds = value_truth(script_value(evaluation, test));

			truth = holds > 0 ? truth : holds;
		}
		if (truth < 0)
			evaluation->branch = ++evaluation->branches;
		if (truth && evaluation_spend(evaluation, 1))
			comprehend(evaluation, element, clause->next, out);
		evaluation->branch = outer;
	}
	evaluation->depth--;
}

static struct value *evaluate_comprehension(struct evaluation *evaluation,
					    const struct python_node *node)
{
	struct value *out =
		value_new(evaluation, text_equal(node->text, "dict") ? VALUE_DICT : VALUE_LIST, "");
	struct scope *outer = evaluation->scope;

	evaluation->scope = NEW(evaluation->arena, struct scope);
	evaluation->scope->outer = outer;
	comprehend(evaluation, python_child(node, 0), python_child(node, 0)->next, out);
	evaluation->scope = outer;
	return out;
}

static struct value *evaluate_binary(struct evaluation *evaluation, const struct python_node *node)
{
	struct value *left = script_value(evaluation, python_child(node, 0)), *right;
	const int deciding = text_equal(node->text, "or"), truth = value_truth(left);

	if (!deciding && !text_equal(node->text, "and"))
		return value_operate(evaluation, node->text, left,
				     script_value(evaluation, python_child(node, 1)));
	if (truth == deciding)
		return left;
	right = script_value(evaluation, python_child(node, 1));
	return truth >= 0 || value_truth(right) == deciding ? right : left;
}

static struct value *evaluate_unary(struct evaluation *evaluation, const struct python_node *node)
{
	struct value *operand = script_value(evaluation, python_child(node, 0));
	struct frame *frame = evaluation->frame;

	if (text_equal(node->text, "not") && value_truth(operand) >= 0)
		return value_of_truth(evaluation, !value_truth(operand));
	if (text_starts(node->text, "yield") && !frame->yielded) {
		frame->yielded = value_new(evaluation, VALUE_LIST, "");
		frame->yielded->branch = frame->branch;
	}
	if (text_equal(node->text, "yield"))
		value_add(evaluation, frame->yielded, NULL, operand);
	else if (text_starts(node->text, "yield"))
		value_extend(evaluation, frame->yielded, operand);
	return value_unknown(evaluation);
}

static struct value *evaluate_conditional(struct evaluation *evaluation,
					  const struct python_node *node)
{
	const int truth = value_truth(script_value(evaluation, python_child(node, 1)));
	struct value *first, *second;

	if (truth >= 0)
		return script_value(evaluation, python_child(node, truth ? 0 : 2));
	first = script_value(evaluation, python_child(node, 0));
	second = script_value(evaluation, python_child(node, 2));
	if (first->kind == VALUE_NUMBER)
		return value_unknown(evaluation);
	return value_is_unknown_or_false(first) ? second : first;
}

static struct value *evaluate_fstring(struct evaluation *evaluation, const struct python_node *node)
{
	struct value *text = value_new(evaluation, VALUE_STRING, "");

	PYTHON_EACH(piece, node) {
		const bool is_plain_field = python_is(piece, PY_FIELD, "");

		text = value_operate(
			evaluation, "+", text,
			script_value(evaluation, is_plain_field ? python_child(piece, 0) : piece));
	}
	return text;
}

struct value *script_define(struct evaluation *evaluation, const struct python_node *node)
{
	struct value *function = value_new(evaluation, VALUE_FUNCTION, "");

	function->definition = node;
	function->scope = evaluation->scope;
	return function;
}

static struct value *evaluate_kind(struct evaluation *evaluation, const struct python_node *node)
{
	switch (node->kind) {
	case PY_NAME:
		return look_up(evaluation, node->text);
	case PY_NUMBER:
	case PY_STRING:
		return value_new(evaluation, node->kind == PY_NUMBER ? VALUE_NUMBER : VALUE_STRING,
				 node->text);
	case PY_FSTRING:
		return evaluate_fstring(evaluation, node);
	case PY_ATTRIBUTE:
		return library_attribute(
			evaluation, script_value(evaluation, python_child(node, 0)), node->text);
	case PY_SUBSCRIPT:
		return evaluate_subscript(evaluation, node);
	case PY_CALL:
		return evaluate_call(evaluation, node);
	case PY_LIST:
	case PY_TUPLE:
	case PY_SET:
	case PY_DICT:
		return collect(evaluation, node->first,
			       node->kind == PY_DICT ? VALUE_DICT : VALUE_LIST);
	case PY_COMPREHENSION:
		return evaluate_comprehension(evaluation, node);
	case PY_UNARY:
		return evaluate_unary(evaluation, node);
	case PY_BINARY:
		return evaluate_binary(evaluation, node);
	case PY_CONDITIONAL:
		return evaluate_conditional(evaluation, node);
	case PY_LAMBDA:
		return script_define(evaluation, node);
	default:
		script_statement(evaluation, node);
		return value_unknown(evaluation);
	}
}

struct value *script_value(struct evaluation *evaluation, const struct python_node *node)
{
	struct value *value;

	if (evaluation->depth >= MAX_DEPTH || !evaluation_spend(evaluation, 1))
		return value_unknown(evaluation);
	evaluation->depth++;
	evaluation->line = node->line;
	value = evaluate_kind(evaluation, node);
	evaluation->depth--;
	return value;
}
