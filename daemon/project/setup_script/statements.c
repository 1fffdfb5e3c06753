#include "project/setup_script/evaluation.h"

static struct value *evaluate_in_doubt(struct evaluation *evaluation,
				       const struct python_node *node)
{
	const size_t outer = evaluation->branch;
	struct value *value;

	evaluation->branch = ++evaluation->branches;
	value = script_value(evaluation, node);
	evaluation->branch = outer;
	return value;
}

static void run_if(struct evaluation *evaluation, const struct python_node *node)
{
	bool is_doubtful = false;

	PYTHON_EACH(branch, node) {
		const struct python_node *test = python_child(branch, 0);
		const int truth =
			test->kind == PY_ABSENT ? 1 : value_truth(script_value(evaluation, test));

		is_doubtful |= truth < 0;
		if (truth && is_doubtful)
			evaluate_in_doubt(evaluation, python_child(branch, 1));
		else if (truth)
			script_value(evaluation, python_child(branch, 1));
		if (truth > 0)
			return;
	}
}

static void run_for(struct evaluation *evaluation, const struct python_node *node)
{
	const struct value *iterations =
		value_iterate(evaluation, script_value(evaluation, python_child(node, 1)));
	struct frame *frame = evaluation->frame;
	const size_t outer = frame->loop_branch;

	frame->loop_branch = evaluation->branch;
	VEC_EACH(iteration, &iterations->items) {
		if (frame->has_returned || frame->has_left_loop)
			break;
		script_bind(evaluation, python_child(node, 0), iteration->value);
		if (iteration->is_doubtful || iteration->value->kind == VALUE_UNKNOWN)
			evaluate_in_doubt(evaluation, python_child(node, 2));
		else
			script_value(evaluation, python_child(node, 2));
		frame->has_continued = false;
	}
	frame->has_left_loop = false;
	frame->loop_branch = outer;
}

static void run_import(struct evaluation *evaluation, const struct python_node *node)
{
	PYTHON_EACH(alias, node) {
		const struct python_node *as = python_child(alias, 0);
		const char *dotted =
			node->kind == PY_FROM
				? arena_printf(evaluation->arena, "%s.%s", node->text, alias->text)
				: alias->text;

		/* A name that is not bound stands for itself, which is right for a plain import. */
		if (as->kind == PY_NAME || node->kind == PY_FROM)
			script_bind_name(evaluation, as->kind == PY_NAME ? as->text : alias->text,
					 value_new(evaluation, VALUE_NAMED, dotted));
	}
}

static void run_return(struct evaluation *evaluation, const struct python_node *node)
{
	struct value *value = script_value(evaluation, python_child(node, 0));
	struct frame *frame = evaluation->frame;

	if (frame->result && (frame->result->kind == VALUE_NUMBER || value->kind == VALUE_NUMBER))
		frame->result = value_unknown(evaluation);
	else if (!frame->result || !value_is_unknown_or_false(value))
		frame->result = value;
	frame->has_returned = evaluation->branch == frame->branch;
}

static void run_augmented(struct evaluation *evaluation, const struct python_node *node)
{
	struct value *old = script_value(evaluation, python_child(node, 0)),
		     *more = script_value(evaluation, python_child(node, 1));

	if (old->kind == VALUE_LIST || old->kind == VALUE_DICT)
		value_extend(evaluation, old, more);
	else
		script_bind(evaluation, python_child(node, 0),
			    value_operate(evaluation,
					  arena_strndup(evaluation->arena, node->text,
							strcspn(node->text, "=")),
					  old, more));
}

/* No exception is taken to be raised, so handlers are passed over. */
void script_statement(struct evaluation *evaluation, const struct python_node *node)
{
	struct frame *frame = evaluation->frame;
	struct value *value;

	switch (node->kind) {
	case PY_BLOCK:
	case PY_TRY:
		PYTHON_EACH(child, node)
			if (!frame->has_returned && !frame->has_left_loop &&
			    !frame->has_continued &&
			    (node->kind == PY_BLOCK || child->kind == PY_BLOCK) &&
			    evaluation_spend(evaluation, 1))
				script_value(evaluation, child);
		break;
	case PY_IMPORT:
	case PY_FROM:
		run_import(evaluation, node);
		break;
	case PY_ASSIGN:
	case PY_ANNOTATED:
		value = script_value(evaluation, node->last);
		for (const struct python_node *target = node->first; target != node->last;
		     target = node->kind == PY_ASSIGN ? target->next : node->last)
			script_bind(evaluation, target, value);
		break;
	case PY_AUGMENTED:
		run_augmented(evaluation, node);
		break;
	case PY_IF:
		run_if(evaluation, node);
		break;
	case PY_FOR:
		run_for(evaluation, node);
		break;
	case PY_WHILE:
		evaluate_in_doubt(evaluation, python_child(node, 1));
		break;
	case PY_WITH:
		PYTHON_EACH(pair, python_child(node, 0))
			script_bind(evaluation, python_child(pair, 1),
				    script_value(evaluation, python_child(pair, 0)));
		script_value(evaluation, python_child(node, 1));
		break;
	case PY_DEF:
		script_bind_name(evaluation, node->text, script_define(evaluation, node));
		break;
	case PY_RETURN:
		run_return(evaluation, node);
		break;
	case PY_SIMPLE:
		if (evaluation->branch == frame->loop_branch) {
			frame->has_left_loop = text_equal(node->text, "break");
			frame->has_continued = text_equal(node->text, "continue");
		}
		break;
	default:
		break;
	}
}

void script_evaluate(struct evaluation *evaluation, const struct python_node *body)
{
	struct frame frame = {0};

	evaluation->scope = NEW(evaluation->arena, struct scope);
	evaluation->frame = &frame;
	script_value(evaluation, body);
	evaluation->frame = NULL;
}
