#include "db/capability.h"

#include <ctype.h>
#include <strings.h>

enum {
	LOWEST_CAPABILITY = 10,
	MOST_DIGITS = 3,
};

static const char *after_prefix(const char *text)
{
	static const char *const prefixes[] = {"sm_", "sm", "compute_"};

	for (size_t i = 0; i < COUNT_OF(prefixes); i++)
		if (strncasecmp(text, prefixes[i], strlen(prefixes[i])) == 0)
			return text + strlen(prefixes[i]);
	return text;
}

int capability_parse(const char *text)
{
	const char *number = after_prefix(text), *dot = strchr(number, '.');
	int value = 0, digits = 0;

	/* Bare digits would be a product's name. */
	if (dot ? strlen(dot) != 2 : number == text)
		return 0;
	for (const char *c = number; *c; c++) {
		if (c == dot)
			continue;
		if (!isdigit((unsigned char)*c) || ++digits > MOST_DIGITS)
			return 0;
		value = 10 * value + (*c - '0');
	}
	return value < LOWEST_CAPABILITY ? 0 : value;
}

const char *capability_text(struct arena *arena, int capability)
{
	return arena_printf(arena, "%d.%d", capability_major(capability), capability % 10);
}

const char *capability_sm(struct arena *arena, int capability)
{
	return arena_printf(arena, "sm_%d", capability);
}

bool capabilities_contain(const struct capabilities *list, int capability)
{
	VEC_EACH(item, list)
		if (*item == capability)
			return true;
	return false;
}

void capabilities_add(struct arena *arena, struct capabilities *list, int capability)
{
	size_t at = list->count;

	if (capabilities_contain(list, capability))
		return;
	VEC_PUSH(arena, list, capability);
	for (; at > 0 && list->items[at - 1] > capability; at--)
		list->items[at] = list->items[at - 1];
	list->items[at] = capability;
}

struct capabilities capabilities_parse(struct arena *arena, struct strings texts)
{
	struct capabilities list = {0};

	VEC_EACH(text, &texts)
		if (capability_parse(*text))
			capabilities_add(arena, &list, capability_parse(*text));
	return list;
}

struct strings capabilities_texts(struct arena *arena, const struct capabilities *list)
{
	struct strings texts = {0};

	VEC_EACH(item, list)
		VEC_PUSH(arena, &texts, capability_text(arena, *item));
	return texts;
}

const char *cuda_variant(struct arena *arena, const char *cuda)
{
	return cuda ? arena_printf(arena, "cu%s", text_replace(arena, cuda, ".", "")) : "cpu";
}
