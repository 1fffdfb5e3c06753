/* A project's date, from its paper, its citation or its copyright line. */
#include <time.h>

#include "base/file.h"
#include "formats/text/scan.h"
#include "formats/text/units.h"
#include "project/documents/reader.h"

enum {
	FIRST_YEAR = 2007, /* of arXiv's present numbers */
	LONGEST_CITATION = 3000,
};

struct dated {
	int year, month, day; /* the year is 0 for none; a day of 0 is the month's last */
	const char *place;    /* in the text */
};

static int number_at(const char *at, size_t digits)
{
	int number = 0;

	for (size_t i = 0; i < digits; i++)
		number = number * 10 + at[i] - '0';
	return number;
}

static int this_year(void)
{
	return gmtime_r(&(time_t){time(NULL)}, &(struct tm){0})->tm_year + 1900;
}

/* The first number such as 2001.01629 that shortly follows "arXiv" or "eprint". */
static struct dated find_arxiv(const char *text)
{
	for (const char *at = text; *at; at++) {
		const char *number = at;

		if (strncasecmp(at, "arxiv", 5) != 0 && strncasecmp(at, "eprint", 6) != 0)
			continue;
		while (*number && number - at < 20 && !is_digit(*number))
			number++;
		if (strspn(number, DIGITS) == 4 && number[4] == '.' &&
		    strspn(number + 5, DIGITS) >= 4 && number_at(number + 2, 2) >= 1 &&
		    number_at(number + 2, 2) <= 12 && 2000 + number_at(number, 2) >= FIRST_YEAR)
			return (struct dated){2000 + number_at(number, 2), number_at(number + 2, 2),
					      0, number};
	}
	return (struct dated){0};
}

/* The last year on the rest of the line, which ends a range such as 2018-2020. */
static struct dated find_year(const char *at, const char *ends)
{
	struct dated found = {0};

	while (*at && !is_one_of(*at, ends)) {
		const struct slice digits = scan_while(&at, DIGITS);
		const int year = digits.length == 4 ? number_at(digits.data, 4) : 0;

		if (year >= FIRST_YEAR && year <= this_year() + 1)
			found = (struct dated){year, 12, 0, digits.data};
		at += !digits.length;
	}
	return found;
}

static const char *find_citation(const char *text)
{
	for (const char *at = text; (at = strchr(at, '@'));) {
		const char *start = at++;

		if (scan_while(&at, LETTERS).length >= 4 && at[*at == ' '] == '{')
			return start;
	}
	return NULL;
}

/* From its '@' to the brace that closes it. */
static const char *citation_text(struct arena *arena, const char *start)
{
	size_t length = 0;

	for (int depth = 0; start[length] && length < LONGEST_CITATION; length++) {
		depth += start[length] == '{';
		if (start[length] == '}' && --depth == 0)
			break;
	}
	return arena_strndup(arena, start, length);
}

static struct dated date_of_readme(struct arena *arena, const char *text)
{
	const struct dated first = find_arxiv(text);
	const char *start = find_citation(text), *entry, *field;
	struct dated cited;

	if (!start)
		return first;
	entry = citation_text(arena, start);
	cited = find_arxiv(entry);
	for (field = entry; !cited.year && (field = strcasestr(field, "year")); field++)
		if (field[4 + strspn(field + 4, " \t")] == '=')
			cited = find_year(field, ",\n");
	if (!cited.year)
		return first;
	/* The page's first arXiv link is the same paper, unless it is far from the cited year. */
	if (!find_arxiv(entry).year && first.year <= cited.year && first.year >= cited.year - 1)
		return first;
	cited.place = start + (cited.place - entry);
	return cited;
}

static struct dated date_of_citation_file(struct arena *arena, const char *text)
{
	const char *at = strstr(text, "date-released:");
	struct dated found = find_arxiv(text);

	if (found.year || !(at = at ? at : strstr(text, "year:")))
		return found;
	found = find_year(at, "\n");
	if (found.year &&
	    path_matches("-@(0[1-9]|1[0-2])-[0-3][0-9]",
			 arena_strndup(arena, found.place + 4, strnlen(found.place + 4, 6)))) {
		found.month = number_at(found.place + 5, 2);
		found.day = number_at(found.place + 8, 2);
	}
	return found;
}

/* The GNU licences have a copyright line of their own. */
static struct dated date_of_copyright(struct arena *arena, const char *text)
{
	for (const char *at = text; (at = strcasestr(at, "copyright"));) {
		const struct dated found = find_year(at, "\n");
		const char *line = slice_dup(arena, scan_until(&at, "\n"));

		if (found.year && !text_mentions(line, "Free Software Foundation|treaty|directive"))
			return found;
	}
	return (struct dated){0};
}

static bool set_date(struct document_reader *reader, const char *file, const char *text,
		     struct dated date)
{
	static const int days[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
	const char *latest = timestamp_date(reader->arena, time(NULL));

	if (!date.year)
		return false;
	if (!date.day || date.day > days[date.month - 1])
		date.day = days[date.month - 1];
	reader->out->date =
		arena_printf(reader->arena, "%04d-%02d-%02d", date.year, date.month, date.day);
	if (strcmp(reader->out->date, latest) > 0)
		reader->out->date = latest;
	reader->out->date_origin =
		arena_printf(reader->arena, "%s:%zu", file,
			     1 + slice_count(slice_between(text, date.place), '\n'));
	return true;
}

void document_find_date(struct document_reader *reader, const char *readme)
{
	const char *page = readme ? document_load(reader, readme) : NULL;
	const char *text = document_load(reader, "CITATION.cff");

	if ((page && set_date(reader, readme, page, date_of_readme(reader->arena, page))) ||
	    (text &&
	     set_date(reader, "CITATION.cff", text, date_of_citation_file(reader->arena, text))))
		return;
	VEC_EACH(file, &reader->tree->files)
		if (strncasecmp(*file, "licen", 5) == 0 && !strchr(*file, '/') &&
		    (text = document_load(reader, *file)) &&
		    set_date(reader, *file, text, date_of_copyright(reader->arena, text)))
			return;
	if (page)
		set_date(reader, readme, page, date_of_copyright(reader->arena, page));
}
