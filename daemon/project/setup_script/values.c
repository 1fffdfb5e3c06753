#include "formats/text/scan.h"
#include "project/setup_script/evaluation.h"

enum {
	MAX_STEPS = 200000
};

bool evaluation_spend(struct evaluation *evaluation, size_t steps)
{
	evaluation->steps += steps;
	return evaluation->steps <= MAX_STEPS;
}

struct value *value_new(struct evaluation *evaluation, enum value_kind kind, const char *text)
{
	struct value *value = NEW(evaluation->arena, struct value);
	const bool is_affordable = evaluation_spend(evaluation, 1 + strlen(text) / BYTES_PER_STEP);

	*value = (struct value){.kind = is_affordable ? kind : VALUE_UNKNOWN,
				.text = is_affordable ? text : "",
				.line = evaluation->line,
				.branch = evaluation->branch};
	return value;
}

struct value *value_unknown(struct evaluation *evaluation)
{
	return value_new(evaluation, VALUE_UNKNOWN, "");
}

struct value *value_of_truth(struct evaluation *evaluation, int truth)
{
	return truth < 0 ? value_unknown(evaluation)
			 : value_new(evaluation, VALUE_NUMBER, truth ? "1" : "0");
}

int value_truth(const struct value *value)
{
	switch (value->kind) {
	case VALUE_NONE:
		return 0;
	case VALUE_NUMBER:
		return !text_equal(value->text, "0");
	case VALUE_STRING:
		return *value->text != '\0';
	case VALUE_LIST:
	case VALUE_DICT:
		if (!value->items.count)
			return 0;
		return value->items.items[0].is_doubtful ||
				       value->items.items[0].value->kind == VALUE_UNKNOWN
			       ? -1
			       : 1;
	default:
		return -1;
	}
}

static void add_item(struct evaluation *evaluation, struct value *container, struct value_item item)
{
	item.is_doubtful |= container->branch < evaluation->branch;
	if (!evaluation_spend(evaluation,
			      1 + (item.key ? container->items.count / BYTES_PER_STEP : 0)))
		return;
	if (item.key)
		VEC_EACH(old, &container->items) {
			if (!text_equal(old->key, item.key))
				continue;
			if (!item.is_doubtful || value_truth(old->value) == 0)
				*old = item;
			return;
		}
	VEC_PUSH(evaluation->arena, &container->items, item);
}

void value_add(struct evaluation *evaluation, struct value *container, const char *key,
	       struct value *item)
{
	add_item(evaluation, container, (struct value_item){.key = key, .value = item});
}

void value_extend(struct evaluation *evaluation, struct value *container, struct value *more)
{
	const size_t count = more->items.count;

	if (more->kind != VALUE_LIST && more->kind != VALUE_DICT)
		value_add(evaluation, container, NULL,
			  more->kind == VALUE_FILE ? more : value_unknown(evaluation));
	for (size_t i = 0; i < count && evaluation_spend(evaluation, 0); i++)
		add_item(evaluation, container, more->items.items[i]);
}

struct value *value_find(const struct value *container, int position, const char *key)
{
	if (key)
		VEC_EACH(item, &container->items)
			if (text_equal(item->key, key))
				return item->value;
	if (position >= 0)
		VEC_EACH(item, &container->items)
			if (!item->key && position-- == 0)
				return item->value;
	return NULL;
}

static bool is_text(const struct value *value)
{
	return value && (value->kind == VALUE_STRING || value->kind == VALUE_NUMBER);
}

struct value *value_format(struct evaluation *evaluation, const char *format, char opening,
			   const struct value *arguments)
{
	struct buffer text = {.arena = evaluation->arena};
	int position = 0;

	for (const char *at = format; *at;) {
		const struct value *argument = NULL;

		if (*at != opening) {
			buffer_add(&text, at++, 1);
			continue;
		}
		if (scan_text(&at, "%s") || scan_text(&at, "%d") || scan_text(&at, "{}")) {
			argument = value_find(arguments, position++, NULL);
		} else if (scan_text(&at, "{")) {
			const char *field =
				slice_dup(evaluation->arena, scan_while(&at, LETTERS DIGITS "_"));

			if (scan_text(&at, "}"))
				argument = value_find(
					arguments,
					strlen(field) == 1 && is_digit(*field) ? *field - '0' : -1,
					field);
		}
		if (!argument || !is_text(argument) ||
		    !evaluation_spend(evaluation,
				      1 + (strlen(argument->text) + arguments->items.count) /
						      BYTES_PER_STEP))
			return value_unknown(evaluation);
		buffer_puts(&text, argument->text);
	}
	return value_new(evaluation, VALUE_STRING, buffer_text(&text));
}

static int are_equal(const struct value *a, const struct value *b)
{
	const bool are_plain =
		(is_text(a) || a->kind == VALUE_NONE) && (is_text(b) || b->kind == VALUE_NONE);

	return are_plain ? a->kind == b->kind && text_equal(a->text, b->text) : -1;
}

static int contains(struct evaluation *evaluation, const struct value *container,
		    const struct value *item)
{
	int answer = 0;

	if (container->kind == VALUE_NAMED && text_equal(container->text, "os.environ") &&
	    item->kind == VALUE_STRING)
		return library_variable(evaluation, item) != NULL;
	if (container->kind == VALUE_STRING && item->kind == VALUE_STRING)
		return strstr(container->text, item->text) != NULL;
	if (container->kind != VALUE_LIST || !evaluation_spend(evaluation, container->items.count))
		return -1;
	VEC_EACH(member, &container->items) {
		const int equal = are_equal(member->value, item);

		if (equal > 0 && !member->is_doubtful)
			return 1;
		answer = equal ? -1 : answer;
	}
	return answer;
}

static struct value *combine(struct evaluation *evaluation, struct value *left, struct value *right)
{
	struct value *both =
		value_new(evaluation, left->kind == VALUE_DICT ? VALUE_DICT : VALUE_LIST, "");

	value_extend(evaluation, both, left);
	value_extend(evaluation, both, right);
	return both;
}

struct value *value_operate(struct evaluation *evaluation, const char *sign, struct value *left,
			    struct value *right)
{
	const bool are_strings = left->kind == VALUE_STRING && right->kind == VALUE_STRING;
	const bool is_negated = text_equal(sign, "!=") || strstr(sign, "not");
	const bool is_sum = text_equal(sign, "+") || text_equal(sign, "|");
	int truth = -1;

	if (are_strings && (text_equal(sign, "+") || text_equal(sign, "/"))) {
		struct value *sum = value_new(evaluation, VALUE_STRING,
					      arena_printf(evaluation->arena, "%s%s%s", left->text,
							   *sign == '/' ? "/" : "", right->text));

		sum->line = left->line;
		return sum;
	}
	if (is_sum &&
	    (left->kind == VALUE_LIST || right->kind == VALUE_LIST || left->kind == VALUE_DICT ||
	     (left->kind == VALUE_FILE && right->kind == VALUE_FILE)))
		return combine(evaluation, left, right);
	if (left->kind == VALUE_STRING && text_equal(sign, "%")) {
		struct value *arguments = right;

		if (right->kind != VALUE_LIST) {
			arguments = value_new(evaluation, VALUE_LIST, "");
			value_add(evaluation, arguments, NULL, right);
		}
		return value_format(evaluation, left->text, '%', arguments);
	}
	if (text_equal(sign, "==") || text_equal(sign, "!=") || text_starts(sign, "is"))
		truth = are_equal(left, right);
	else if (text_ends(sign, "in"))
		truth = contains(evaluation, right, left);
	return value_of_truth(evaluation, truth < 0 ? truth : truth != is_negated);
}

bool value_is_unknown_or_false(const struct value *value)
{
	return value->kind == VALUE_UNKNOWN || value_truth(value) == 0;
}

struct value *value_iterate(struct evaluation *evaluation, struct value *value)
{
	struct value *iterations = value_new(evaluation, VALUE_LIST, "");

	if (value->kind == VALUE_DICT)
		value = library_method(evaluation, value, "keys", iterations);
	value_extend(evaluation, iterations, value);
	return iterations;
}
