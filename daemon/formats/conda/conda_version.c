/*
 * A version is [EPOCH!]MAIN[+LOCAL]. Each part is segments between dots, and each segment is runs
 * of digits and of letters: its atoms. Whatever one side lacks counts as the number 0.
 */
#include "formats/conda/conda_spec.h"
#include "formats/text/scan.h"

/* In ascending order. */
enum atom_kind {
	ATOM_STAR, /* only in a bound: ">=2.0*" takes in every prerelease of 2.0 */
	ATOM_DEV,
	ATOM_WORD,
	ATOM_NUMBER,
	ATOM_POST,
};

struct atom {
	enum atom_kind kind;
	struct slice text; /* a number has no leading zeros, so 0 is empty */
};

struct cursor {
	const char *at;
	bool in_segment;
};

static bool ends_part(char c)
{
	return !c || c == '+' || c == '!';
}

/* A final underscore is a letter, which puts openssl's 1.1_ below its 1.1a. */
static bool ends_segment(const char *at)
{
	return ends_part(*at) || *at == '.' || ((*at == '_' || *at == '-') && !ends_part(at[1]));
}

static struct atom next_word(struct cursor *cursor)
{
	const char *start = cursor->at;
	struct slice word;

	while (!ends_segment(cursor->at) && !is_digit(*cursor->at))
		cursor->at++;
	word = slice_between(start, cursor->at);
	if (slice_is(word, "*"))
		return (struct atom){ATOM_STAR, word};
	if (slice_is_any_case(word, "dev"))
		return (struct atom){ATOM_DEV, word};
	return (struct atom){slice_is_any_case(word, "post") ? ATOM_POST : ATOM_WORD, word};
}

/* Every segment starts with a number, so that 1.1.a1 is 1.1.0a1. */
static inline struct atom next_atom(struct cursor *cursor)
{
	const char *start, *at = cursor->at;

	if (cursor->in_segment && !is_digit(*at) && !ends_segment(at))
		return next_word(cursor);
	while (*at == '0')
		at++;
	for (start = at; is_digit(*at);)
		at++;
	*cursor = (struct cursor){at, true};
	return (struct atom){ATOM_NUMBER, slice_between(start, at)};
}

static void next_segment(struct cursor *cursor)
{
	*cursor = (struct cursor){cursor->at + !ends_part(*cursor->at), false};
}

static inline int compare_atoms(struct atom a, struct atom b)
{
	if (a.kind != b.kind)
		return ORDER_OF(a.kind, b.kind);
	for (size_t i = 0; a.kind == ATOM_WORD && i < a.text.length && i < b.text.length; i++)
		if (to_lower(a.text.data[i]) != to_lower(b.text.data[i]))
			return ORDER_OF(to_lower(a.text.data[i]), to_lower(b.text.data[i]));
	if (a.text.length != b.text.length)
		return ORDER_OF(a.text.length, b.text.length);
	for (size_t i = 0; a.kind == ATOM_NUMBER && i < a.text.length; i++)
		if (a.text.data[i] != b.text.data[i])
			return ORDER_OF(a.text.data[i], b.text.data[i]);
	return 0;
}

/* If they are equal, leaves both cursors at the ends of their parts. */
static int compare_parts(struct cursor *a, struct cursor *b)
{
	while (!ends_part(*a->at) || !ends_part(*b->at)) {
		const int order = compare_atoms(next_atom(a), next_atom(b));

		if (order)
			return order;
		if (ends_segment(a->at) && ends_segment(b->at)) {
			next_segment(a);
			next_segment(b);
		}
	}
	return 0;
}

/* Steps over the epoch, and gives it. */
static struct atom read_epoch(struct cursor *cursor)
{
	struct cursor after = *cursor;
	const struct atom epoch = next_atom(&after);

	if (*after.at != '!')
		return (struct atom){ATOM_NUMBER, {"", 0}};
	cursor->at = after.at + 1;
	return epoch;
}

static void enter_local(struct cursor *cursor)
{
	*cursor = (struct cursor){cursor->at + (*cursor->at == '+'), false};
}

int conda_version_compare(const char *a, const char *b)
{
	struct cursor left = {a, false}, right = {b, false};
	int order = compare_atoms(read_epoch(&left), read_epoch(&right));

	if (order || (order = compare_parts(&left, &right)))
		return order;
	enter_local(&left);
	enter_local(&right);
	return compare_parts(&left, &right);
}

static bool part_starts(struct cursor *version, struct cursor *prefix)
{
	while (!ends_part(*prefix->at)) {
		if (compare_atoms(next_atom(version), next_atom(prefix)) != 0)
			return false;
		if (ends_segment(version->at) && ends_segment(prefix->at)) {
			next_segment(version);
			next_segment(prefix);
		}
	}
	return true;
}

bool conda_version_starts(const char *version, const char *prefix)
{
	struct cursor whole = {version, false}, start = {prefix, false};

	if (compare_atoms(read_epoch(&whole), read_epoch(&start)) != 0)
		return false;
	if (strchr(prefix, '+')) {
		if (compare_parts(&whole, &start) != 0)
			return false;
		enter_local(&whole);
		enter_local(&start);
	}
	return part_starts(&whole, &start);
}
