/*
 * Finding a pattern in a log of any size. Regular expressions are slow, so each alternative is
 * tried only on the lines that hold all the plain words which it cannot match without.
 */
#include <ctype.h>

#include "diagnose/bug_report.h"

enum {
	QUOTE_MARGIN = 90,
	SPANNED_LINES = 3, /* on each side of the line that holds the longest word */
};

struct alternative {
	struct slice pattern;
	struct strings words; /* in lower case, the longest first */
};

/* Passes over one atom: a character, an escape, a bracket expression, a count or a group. */
static const char *after_atom(const char *at)
{
	if (*at == '\\')
		return at + 1 + !!at[1];
	if (*at == '{') {
		at += strcspn(at, "}");
	} else if (*at == '[') {
		at += 1 + (at[1] == '^');
		for (at += *at == ']'; *at && *at != ']'; at++)
			if (text_starts(at, "[:") && strstr(at, ":]"))
				at = strstr(at, ":]") + 1;
	} else if (*at == '(') {
		for (at++; *at && *at != ')';)
			at = after_atom(at);
	}
	return at + !!*at;
}

/* The character that an atom stands for; 0 if it is anything else. */
static char literal_of(const char *atom)
{
	const bool is_escaped = *atom == '\\';

	if (is_escaped ? isalnum((unsigned char)atom[1]) || strchr("<>`'", atom[1])
		       : strchr("[({.^$*+?", *atom) != NULL)
		return '\0';
	return atom[is_escaped];
}

static int longest_first(const void *a, const void *b)
{
	return (int)strlen(*(const char *const *)b) - (int)strlen(*(const char *const *)a);
}

static struct alternative next_alternative(struct arena *arena, const char **rest)
{
	struct alternative alternative = {.pattern.data = *rest};
	struct buffer words = {.arena = arena};
	const char *at = *rest;

	while (*at && *at != '|') {
		const char *next = after_atom(at), literal = literal_of(at);
		const bool may_be_absent = *next && strchr("?*{", *next);

		buffer_add(&words, literal && !may_be_absent ? &literal : "\n", 1);
		at = next;
	}
	alternative.pattern.length = (size_t)(at - *rest);
	alternative.words = strings_split(arena, text_lower(arena, buffer_text(&words)), "\n");
	VEC_SORT(&alternative.words, longest_first);
	*rest = at + !!*at;
	return alternative;
}

/* The index of the line that holds an offset. */
static size_t line_at(const struct bug_report *report, size_t offset)
{
	size_t low = 0, high = report->lines.count - 1;

	while (high - low > 1) {
		const size_t middle = low + (high - low) / 2;

		if (report->lines.items[middle].start <= offset)
			low = middle;
		else
			high = middle;
	}
	return low;
}

static size_t line_start(const struct bug_report *report, size_t index)
{
	const size_t last = report->lines.count - 1;

	return report->lines.items[index < last ? index : last].start;
}

static bool holds_words(struct slice window, const struct strings *words)
{
	VEC_EACH(word, words)
		if (!memmem(window.data, window.length, *word, strlen(*word)))
			return false;
	return true;
}

static struct hit hit_of(const struct bug_report *report, struct match match)
{
	const struct slice whole = match.groups[0];
	const size_t last = (size_t)(whole.data - report->unread) + whole.length - 1;

	for (size_t i = 0; i < PATTERN_GROUPS; i++)
		if (match.groups[i].data)
			match.groups[i].data =
				report->text + (match.groups[i].data - report->unread);
	return (struct hit){.match = match,
			    .line = report->lines.items[line_at(report, last)].number};
}

/* The text is in lower case already, and matching it so takes half the time. */
static const struct pattern *compile_in_lower_case(struct arena *arena, struct slice pattern)
{
	char *text = slice_dup(arena, pattern);

	for (char *at = text; *at; at++) {
		if (*at == '\\' && at[1])
			at++;
		else
			*at = (char)tolower((unsigned char)*at);
	}
	return pattern_compile(arena, text, false);
}

/* AddressSanitizer measures the whole string at each regexec(), so it is cut off at the window. */
static bool find_in_window(const struct bug_report *report, const struct pattern *pattern,
			   struct slice window, struct match *out)
{
	char *end = report->unread + (window.data - report->unread) + window.length;
	const char kept = *end;
	bool found;

	*end = '\0';
	/* Asking for no groups is much faster, and most windows do not match. */
	found = pattern_find(pattern, window, NULL) && pattern_find(pattern, window, out);
	*end = kept;
	return found;
}

static void search_alternative(struct arena *scratch, const struct bug_report *report,
			       const struct alternative *alternative, size_t most,
			       struct hits *hits)
{
	const char *const text = report->unread, *const end = text + line_start(report, SIZE_MAX);
	const char *cue = alternative->words.count ? alternative->words.items[0] : "";
	const size_t spanned =
		memmem(alternative->pattern.data, alternative->pattern.length, "\\s", 2)
			? SPANNED_LINES
			: 0;
	const char *unmatched = text, *at = text;
	const struct pattern *pattern = NULL;

	while (most && at < end &&
	       (!*cue || (at = memmem(at, (size_t)(end - at), cue, strlen(cue))))) {
		const size_t line = line_at(report, (size_t)(at - text));
		const char *from = text + line_start(report, line > spanned ? line - spanned : 0);
		const char *const to = text + line_start(report, line + spanned + 1);
		struct match match;

		at = text + line_start(report, line + 1);
		for (from = from < unmatched ? unmatched : from; most && from < at; most--) {
			const struct slice window = {from, (size_t)(to - from)};

			if (!holds_words(window, &alternative->words))
				break;
			if (!pattern)
				pattern = compile_in_lower_case(scratch, alternative->pattern);
			if (!pattern || !find_in_window(report, pattern, window, &match) ||
			    !match.groups[0].length || match.groups[0].data >= at)
				break;
			VEC_PUSH(report->arena, hits, hit_of(report, match));
			from = unmatched = match.groups[0].data + match.groups[0].length;
		}
	}
}

struct hits search_report(const struct bug_report *report, const char *pattern, size_t most)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct hits hits = {0};

	while (*pattern) {
		const struct alternative alternative = next_alternative(scratch, &pattern);

		search_alternative(scratch, report, &alternative, most, &hits);
	}
	return hits;
}

void hit_consume(struct bug_report *report, const struct hit *hit)
{
	char *taken = report->unread + (hit->match.groups[0].data - report->text);

	for (size_t i = 0; i < hit->match.groups[0].length; i++)
		if (taken[i] != '\n')
			taken[i] = *CONSUMED;
}

const char *hit_quote(const struct bug_report *report, const struct hit *hit)
{
	const struct slice whole = slice_trim(hit->match.groups[0]);
	const char *from = whole.data, *to = from + whole.length;

	/* Whole words only: half of a URL could show a password that the whole would not. */
	while (from > report->text && from[-1] != '\n' &&
	       (whole.data - from < QUOTE_MARGIN || from[-1] != ' '))
		from--;
	while (*to && *to != '\n' &&
	       (to - whole.data < (long)whole.length + QUOTE_MARGIN || *to != ' '))
		to++;
	return text_replace(report->arena, arena_strndup(report->arena, from, (size_t)(to - from)),
			    "\n", " ");
}
