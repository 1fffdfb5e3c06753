/* Versions that prose states, such as "PyTorch 1.1 or higher", and lists of bare requirements. */
#include "base/file.h"
#include "formats/python/requirement.h"
#include "formats/text/scan.h"
#include "project/documents/reader.h"

/* What lists of requirements have besides Python's packages. */
#define NOT_A_PACKAGE                                                                              \
	"@(python?([23]*)?(-[23]*)|cuda*|cudnn*|nccl*|nvcc|nvidia*|gcc*|clang|make|cmake|git|"     \
	"linux|"                                                                                   \
	"ubuntu*|centos|debian|windows|mac?(os)|os|gpu?(s)|cpu|ram|?(ana|mini)conda*|mamba|pip*|"  \
	"docker|matlab|ffmpeg|java|bash|wget|curl|unzip|cd|ls|etc|and|or|others|optional|none)"

enum {
	LONGEST_ITEM = 200
};

struct subject {
	const char *word;
	const char *package; /* NULL for Python and CUDA */
	enum need_kind kind;
	int lowest, highest; /* of the major version; other numbers count something else */
};

static const struct subject subjects[] = {
	{"python", NULL, NEED_PYTHON_VERSION, 2, 3},
	{"cudatoolkit", NULL, NEED_CUDA, 7, 19},
	{"cuda", NULL, NEED_CUDA, 7, 19},
	{"pytorch", "torch", NEED_PACKAGE, 0, 3},
	{"torchvision", "torchvision", NEED_PACKAGE, 0, 1},
	{"torchaudio", "torchaudio", NEED_PACKAGE, 0, 3},
	{"torch", "torch", NEED_PACKAGE, 0, 3},
	{"tensorflow", "tensorflow", NEED_PACKAGE, 1, 2},
};

struct number {
	int parts[4];
	size_t count;
};

/* One version, or with `last` a range. The relation is "" for the version itself. */
struct statement {
	const char *relation;
	struct number first, last;
};

static bool scan_word(const char **at, const char *word)
{
	if (strncasecmp(*at, word, strlen(word)) != 0)
		return false;
	*at += strlen(word);
	return true;
}

/* The phrases are parted by '|'. Spaces before one are passed over only if it is there. */
static bool scan_phrase(const char **at, const char *phrases)
{
	const char *start = *at + strspn(*at, " \n`");

	for (struct slice rest = slice_of(phrases), phrase; slice_next(&rest, '|', &phrase);) {
		if (strncasecmp(start, phrase.data, phrase.length) == 0) {
			*at = start + phrase.length;
			return true;
		}
	}
	return false;
}

static bool scan_number(const char **cursor, struct number *out)
{
	const char *at = *cursor;

	*out = (struct number){0};
	scan_while(&at, " `");
	scan_word(&at, "v");
	do {
		const struct slice digits = scan_while(&at, DIGITS);

		if (!digits.length || digits.length > 4)
			return false;
		out->parts[out->count++] = (int)strtol(digits.data, NULL, 10);
	} while (out->count < COUNT_OF(out->parts) && *at == '.' && is_digit(at[1]) && ++at);
	if (!scan_word(&at, ".x"))
		scan_text(&at, ".*");
	if (is_one_of(*at, LETTERS "%"))
		return false;
	*cursor = at;
	return true;
}

static bool is_later(const struct number *a, const struct number *b)
{
	for (size_t i = 0; i < COUNT_OF(a->parts); i++)
		if (a->parts[i] != b->parts[i])
			return a->parts[i] > b->parts[i];
	return false;
}

static const char *scan_relation(const char **at)
{
	static const char *const relations[][2] = {
		{">=|=>|at least", ">="}, {"<=", "<="}, {"==|~=|=", ""}, {">", ">="}, {"<", "<"},
	};

	for (size_t i = 0; i < COUNT_OF(relations); i++)
		if (scan_phrase(at, relations[i][0]))
			return relations[i][1];
	return "";
}

/* What follows the subject. Of "2.7 or 3.6" the later is taken. */
static bool scan_statement(const char **cursor, struct statement *out)
{
	const char *at = *cursor;
	struct number other;

	*out = (struct statement){0};
	for (int i = 0; i < 4 && scan_phrase(&at, ":|(|_version|versions|version|toolkit"); i++)
		continue;
	if (is_one_of(*at, "-_") && is_digit(at[1]))
		at++;
	out->relation = scan_relation(&at);
	if (!scan_number(&at, &out->first))
		return false;
	for (*cursor = at; !*out->relation && scan_phrase(&at, ", or |, and |or |and |/|,|&") &&
			   scan_number(&at, &other) && other.count > 1 &&
			   other.parts[0] <= out->first.parts[0] + 2;
	     *cursor = at)
		if (is_later(&other, &out->first))
			out->first = other;
	at = *cursor;
	if ((*at == '+' && !is_alnum(at[1])) ||
	    (scan_phrase(&at, "or |and |(or ") &&
	     scan_phrase(&at, "higher|later|newer|above|greater|up")))
		out->relation = ">=";
	else if (at == *cursor && scan_phrase(&at, "~|-|to ") && scan_number(&at, &other) &&
		 other.count > 1 && is_later(&other, &out->first))
		out->last = other;
	return true;
}

static const char *number_text(struct arena *arena, const struct number *number, size_t most)
{
	struct buffer text = {.arena = arena};

	for (size_t i = 0; i < number->count && i < most; i++)
		buffer_printf(&text, "%s%d", i ? "." : "", number->parts[i]);
	return buffer_text(&text);
}

/* As PEP 440, with at most that many numbers in a version. */
static const char *specifier_text(struct arena *arena, const struct statement *statement,
				  size_t most)
{
	const char *first = number_text(arena, &statement->first, most);

	if (statement->last.count)
		return arena_printf(arena, ">=%s,<%d.%d", first, statement->last.parts[0],
				    statement->last.parts[1] + 1);
	if (text_equal(statement->relation, "<=") && statement->first.count == 2)
		return arena_printf(arena, "<%d.%d", statement->first.parts[0],
				    statement->first.parts[1] + 1);
	if (*statement->relation)
		return arena_printf(arena, "%s%s", statement->relation, first);
	return arena_printf(arena, "==%s%s", first,
			    statement->first.count < 3 || most < 3 ? ".*" : "");
}

/* Of two versions on one line, as in "0.4 for this, 1.1 for that", the later is put first. */
static void put_later_first(struct document_reader *reader, enum rank rank)
{
	struct project_need *last, *before, swapped;
	const char *version;

	if (reader->needs[rank].count < 2)
		return;
	last = &reader->needs[rank].items[reader->needs[rank].count - 1];
	before = last - 1;
	version = strstr(last->text, "==");
	if (!version || !text_equal(last->origin, before->origin) ||
	    strncmp(last->text, before->text, (size_t)(version + 2 - last->text)) != 0 ||
	    strverscmp(last->text, before->text) <= 0)
		return;
	swapped = *last;
	*last = *before;
	*before = swapped;
}

static void add_statement(struct document_reader *reader, struct passage passage, enum rank rank,
			  const struct subject *subject, const struct statement *statement)
{
	struct arena *arena = reader->arena;
	const struct number *first = &statement->first;

	if (first->parts[0] < subject->lowest || first->parts[0] > subject->highest ||
	    (first->count < 2 && subject->kind != NEED_CUDA))
		return;
	/* "Since CUDA 11" and the like are mostly remarks. */
	if (first->count < 2 && !*statement->relation)
		rank = RANK_PASSING_STATEMENT;
	/* Prose names a framework for many reasons, so the code has to confirm it. */
	passage.is_optional = rank != RANK_STATEMENT ||
			      (subject->package && !text_equal(subject->package, "torch"));
	if (subject->package)
		document_need(reader, &passage, rank, NEED_PACKAGE,
			      arena_printf(arena, "%s%s", subject->package,
					   specifier_text(arena, statement, 3)));
	else if (subject->kind == NEED_CUDA)
		document_need(reader, &passage, rank, NEED_CUDA,
			      specifier_text(arena, statement, 2));
	else if (*statement->relation || statement->last.count)
		document_need(reader, &passage, rank, NEED_PYTHON_RANGE,
			      specifier_text(arena, statement, 2));
	else
		document_need(reader, &passage, rank, NEED_PYTHON_VERSION,
			      number_text(arena, first, 2));
	if (subject->package)
		put_later_first(reader, rank);
}

static bool is_subject(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(subjects); i++)
		if (text_equal(name, subjects[i].word))
			return true;
	return false;
}

/* "based on `timm==0.3.2`" says which version to prefer, if the code turns out to import it. */
static void read_pin(struct document_reader *reader, struct passage passage, const char *at)
{
	const struct slice written = scan_while(&at, LETTERS DIGITS "-_");
	struct statement statement;
	const char *name;

	if (!written.length || !text_starts(at, "=="))
		return;
	name = name_normalise(reader->arena, slice_dup(reader->arena, written));
	passage.is_optional = true;
	if (!is_subject(name) && document_knows(reader, name) && scan_statement(&at, &statement))
		document_need(reader, &passage, RANK_PASSING_STATEMENT, NEED_PACKAGE,
			      arena_printf(reader->arena, "%s%s", name,
					   specifier_text(reader->arena, &statement,
							  COUNT_OF(statement.first.parts))));
}

void document_read_statements(struct document_reader *reader, struct passage passage,
			      enum rank rank, const char *text)
{
	for (const char *at = text; *at; at++) {
		passage.line += *at == '\n';
		if (at > text && (is_alnum(at[-1]) || is_one_of(at[-1], "-_./")))
			continue;
		for (size_t i = 0; i < COUNT_OF(subjects); i++) {
			const char *rest = at;
			struct statement statement;

			if (scan_word(&rest, subjects[i].word) && scan_statement(&rest, &statement))
				add_statement(reader, passage, rank, &subjects[i], &statement);
		}
		/* A list's item that starts with a pin is a requirement, which its list reads. */
		if (at > text)
			read_pin(reader, passage, at);
	}
}

static bool may_be_package(const struct document_reader *reader, const char *name)
{
	return is_one_of(*name, LETTERS) && !path_matches(NOT_A_PACKAGE, name) &&
	       (document_knows(reader, name) ||
		!path_matches("*-@(py|sh|txt|md|yml|yaml)", name)) &&
	       !strings_contain(&reader->own_names, name);
}

/* "numpy", "tqdm==4.1", "SciPy 1.2 or later" and "h5py (for the data)". */
static bool read_named(struct document_reader *reader, struct passage passage, const char *text)
{
	struct arena *arena = reader->arena;
	const char *at = text + strspn(text, " '\"");
	const char *written, *name, *specifier = "";
	struct statement statement;

	scan_text(&at, "and ");
	written = slice_dup(arena, scan_while(&at, LETTERS DIGITS "-_."));
	name = name_normalise(arena, written);
	if (scan_statement(&at, &statement))
		specifier = specifier_text(arena, &statement, COUNT_OF(statement.first.parts));
	else if (at[strspn(at, " '\"")] &&
		 !(is_one_of(at[strspn(at, " ")], "(:") && document_knows(reader, name)))
		return false;
	/* "1.0 or 2.x, depending on torch" is no version to prefer. */
	if (text_mentions(at, "or") && *specifier == '=')
		specifier = "";
	if (!name_is_valid(written) || !may_be_package(reader, name) ||
	    (is_subject(name) && strpbrk(text, DIGITS)))
		return true;
	passage.is_optional |= !*specifier || !document_knows(reader, name) ||
			       text_mentions(text, "optional*|for|if");
	document_need(reader, &passage, RANK_STATEMENT, NEED_PACKAGE,
		      arena_printf(arena, "%s%s", text_equal(name, "pytorch") ? "torch" : name,
				   specifier));
	return true;
}

/* The line without its quotes and its comment, if that is a requirement by name. */
static bool parse_line(struct arena *arena, const char *line, struct requirement *out)
{
	struct slice text = slice_trim((struct slice){line, strcspn(line, "#")});

	if (text.length > 2 && is_one_of(*text.data, "'\"") &&
	    text.data[text.length - 1] == *text.data)
		text = (struct slice){text.data + 1, text.length - 2};
	return text.length < LONGEST_ITEM &&
	       requirement_parse(arena, slice_dup(arena, text), PARSE_STRICT, out, IGNORE_ERROR) >=
		       0 &&
	       !out->url;
}

static void add_listed(struct document_reader *reader, struct passage passage,
		       const struct requirement *requirement, bool is_sure)
{
	if (!may_be_package(reader, requirement->name) || text_equal(requirement->name, "pytorch"))
		return;
	passage.is_optional |= !is_sure;
	document_need(reader, &passage, RANK_STATEMENT, NEED_PACKAGE, requirement->text);
}

void document_read_item(struct document_reader *reader, struct passage passage, const char *text)
{
	struct requirement requirement;
	struct strings pieces;

	if (strlen(text) > LONGEST_ITEM)
		return;
	text = text_replace(reader->arena, text, "`", "");
	if (parse_line(reader->arena, text, &requirement) && requirement.specifiers.clauses.count &&
	    !is_subject(requirement.name)) {
		add_listed(reader, passage, &requirement, document_knows(reader, requirement.name));
		return;
	}
	pieces = strings_split(reader->arena, text, strchr(text, '(') ? "\n" : ",\n");
	VEC_EACH(piece, &pieces)
		if (strings_split(reader->arena, *piece, " ").count > 2 && pieces.count > 1)
			return;
	VEC_EACH(piece, &pieces)
		if (!read_named(reader, passage, *piece))
			return;
}

bool document_read_list(struct document_reader *reader, struct passage passage, const char *text,
			bool is_for_pip)
{
	struct VEC(struct requirement) listed = {0};
	struct VEC(int) lines = {0};
	int line = passage.line;
	bool has_known = false;

	for (struct slice rest = slice_of(text), piece; slice_next(&rest, '\n', &piece); line++) {
		const char *trimmed = slice_dup(reader->arena, slice_trim(piece));
		struct requirement requirement;

		if (!*trimmed || *trimmed == '#')
			continue;
		if (!parse_line(reader->arena, trimmed, &requirement))
			return false;
		has_known |= document_knows(reader, requirement.name) ||
			     requirement.specifiers.clauses.count;
		VEC_PUSH(reader->arena, &listed, requirement);
		VEC_PUSH(reader->arena, &lines, line);
	}
	/* A word alone on a line could as well be a command. */
	for (size_t i = 0; has_known && i < listed.count; i++) {
		passage.line = lines.items[i];
		add_listed(reader, passage, &listed.items[i],
			   is_for_pip || document_knows(reader, listed.items[i].name));
	}
	return has_known;
}
