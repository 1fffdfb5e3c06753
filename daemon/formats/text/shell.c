#include "formats/text/shell.h"

#include "formats/text/scan.h"

enum {
	LONGEST_PROMPT = 80,
	LONGEST_PLACEHOLDER = 80,
	LONGEST_COMMENT = 300, /* after which its next line starts a new one */
};

struct parser {
	struct arena *arena;
	enum shell_dialect dialect;
	const char *at, *counted;
	int line; /* of `counted` */
	struct shell_commands commands;
	struct shell_command current;
	size_t first_of_line;
	const char *comment;
	const char *heredoc_end; /* of a document that starts on the next line */
	bool follows_comment, expects_pattern;
};

static int line_here(struct parser *parser)
{
	for (; parser->counted < parser->at; parser->counted++)
		parser->line += *parser->counted == '\n';
	return parser->line;
}

static void end_command(struct parser *parser)
{
	if (parser->current.kind == SHELL_SIMPLE && !parser->current.words.count)
		return;
	parser->current.comment = parser->comment;
	parser->follows_comment = false;
	VEC_PUSH(parser->arena, &parser->commands, parser->current);
	parser->current = (struct shell_command){0};
}

static void add_mark(struct parser *parser, enum shell_kind kind)
{
	end_command(parser);
	parser->current = (struct shell_command){.kind = kind, .line = line_here(parser)};
	end_command(parser);
}

/* "$ ", "> ", "% ", "!" as in a notebook, "(env) $ " and "user@host:~/code$ ". */
static void skip_prompt(struct parser *parser)
{
	const char *at;

	scan_while(&parser->at, " \t");
	at = parser->at;
	if (is_one_of(*at, "!%") && is_alnum(at[1])) {
		parser->at++;
		return;
	}
	for (int parts = *at == '(' ? 2 : 1; parts > 0; parts--) {
		const struct slice part = scan_until(&at, " \t\n");

		if (!part.length || at - parser->at > LONGEST_PROMPT || *at != ' ')
			return;
		if (at[-1] == '$' || slice_is(part, ">") || slice_is(part, "%") ||
		    (at[-1] == '#' && memchr(part.data, '@', part.length))) {
			parser->at = at;
			return;
		}
		at++;
	}
}

/* "<your version>" or "{GPU ID}". */
static size_t placeholder_length(const struct parser *parser, const char *at)
{
	if (parser->dialect != SHELL_PAGE || !is_one_of(*at, "<{") ||
	    !is_one_of(at[1], LETTERS "/"))
		return 0;
	for (size_t i = 2; i < LONGEST_PLACEHOLDER && at[i] && !is_one_of(at[i], "<\n"); i++)
		if (at[i] == (*at == '<' ? '>' : '}'))
			return at[i - 1] == ' ' ? 0 : i + 1;
	return 0;
}

/* A shell would redirect here, but the author of "numpy<2" or "torch >= 1.7" meant a version. */
static bool is_comparison(const char *word, const char *at)
{
	return is_one_of(*at, "<>") &&
	       (at[1] == '=' || (is_digit(at[1]) && at > word && !is_digit(*word)));
}

/* Pages often have spaces after the backslash, which no shell would take. */
static bool skip_continuation(const char **at)
{
	const char *end = **at == '\\' ? *at + 1 + strspn(*at + 1, " \t") : "";

	if (*end != '\n')
		return false;
	*at = end + 1;
	return true;
}

static const char *read_word(struct parser *parser)
{
	struct buffer word = {.arena = parser->arena};
	const char *start = parser->at;

	while (*parser->at) {
		const char *at = parser->at;
		const size_t placeholder = placeholder_length(parser, at);

		if (skip_continuation(&parser->at))
			continue;
		if (placeholder) {
			buffer_puts(&word, SHELL_UNKNOWN "placeholder" SHELL_UNKNOWN);
			parser->at += placeholder;
			continue;
		}
		if (*at == '(' && at > start && at[-1] == '=') {
			scan_until(&parser->at, parser->dialect == SHELL_PAGE ? ")\n" : ")");
			scan_text(&parser->at, ")");
		} else if (is_one_of(*at, SPACES ";&|()<>") && !is_comparison(start, at)) {
			break;
		} else {
			parser->at = shell_skip(at, parser->dialect);
		}
		buffer_add(&word, at, (size_t)(parser->at - at));
	}
	return buffer_text(&word);
}

static void skip_redirection(struct parser *parser)
{
	const bool is_heredoc = slice_is(scan_while(&parser->at, "<>&"), "<<");
	struct strings end = {0};
	const char *target;

	scan_text(&parser->at, "-");
	scan_while(&parser->at, " \t");
	target = read_word(parser);
	if (is_heredoc)
		shell_expand(parser->arena, target, &(struct map){0}, false, &end);
	if (end.count && *end.items[0])
		parser->heredoc_end = end.items[0];
}

static void end_line(struct parser *parser)
{
	end_command(parser);
	parser->at++;
	while (parser->heredoc_end && *parser->at) {
		if (slice_is(slice_trim(scan_until(&parser->at, "\n")), parser->heredoc_end))
			parser->heredoc_end = NULL;
		scan_text(&parser->at, "\n");
	}
	parser->first_of_line = parser->commands.count;
	if (parser->at[strspn(parser->at, " \t")] == '\n')
		parser->comment = NULL;
	if (parser->dialect == SHELL_PAGE)
		skip_prompt(parser);
}

static void read_comment(struct parser *parser)
{
	const char *text = slice_dup(parser->arena, scan_until(&parser->at, "\n"));

	end_command(parser);
	for (size_t i = parser->first_of_line; i < parser->commands.count; i++)
		parser->commands.items[i].remark = text;
	if (parser->first_of_line < parser->commands.count)
		return;
	if (parser->comment && parser->follows_comment && strlen(parser->comment) < LONGEST_COMMENT)
		text = arena_printf(parser->arena, "%s %s", parser->comment, text);
	parser->comment = text;
	parser->follows_comment = true;
}

static bool take_reserved_word(struct parser *parser, const char *word)
{
	static const struct {
		const char *word;
		enum shell_kind kind;
		bool has_words;
	} reserved[] = {
		{"if", SHELL_IF, true},        {"elif", SHELL_BRANCH, true},
		{"else", SHELL_BRANCH, false}, {"fi", SHELL_END, false},
		{"case", SHELL_CASE, true},    {"esac", SHELL_END, false},
		{"for", SHELL_LOOP, true},     {"while", SHELL_LOOP, true},
		{"until", SHELL_LOOP, true},   {"done", SHELL_END, false},
		{"{", SHELL_GROUP, false},     {"}", SHELL_END, false},
		{"then", SHELL_SIMPLE, true},  {"do", SHELL_SIMPLE, true},
		{"!", SHELL_SIMPLE, true},
	};

	for (size_t i = 0; i < COUNT_OF(reserved); i++) {
		if (!text_equal(word, reserved[i].word))
			continue;
		parser->current.kind = reserved[i].kind;
		parser->expects_pattern = false;
		if (!reserved[i].has_words)
			end_command(parser);
		return true;
	}
	return false;
}

static void take_word(struct parser *parser)
{
	struct shell_command *current = &parser->current;
	const bool is_first = current->kind == SHELL_SIMPLE && !current->words.count;
	const char *word;

	if (is_first)
		current->line = line_here(parser);
	word = read_word(parser);
	if (!word[strspn(word, DIGITS)] && is_one_of(*parser->at, "<>"))
		return;
	if (is_first && parser->expects_pattern && !text_equal(word, "esac"))
		current->kind = SHELL_BRANCH;
	else if (is_first && take_reserved_word(parser, word))
		return;
	if (text_equal(word, "{") && current->words.count &&
	    text_equal(current->words.items[0], "function")) {
		add_mark(parser, SHELL_GROUP);
		return;
	}
	if (current->words.count < SHELL_MAX_WORDS)
		VEC_PUSH(parser->arena, &current->words, word);
	if (current->kind == SHELL_CASE && current->words.count == 2 && text_equal(word, "in")) {
		end_command(parser);
		parser->expects_pattern = true;
	}
}

static void take_token(struct parser *parser)
{
	const char **at = &parser->at;

	if (**at == '\n') {
		end_line(parser);
	} else if (is_space(**at) || (parser->expects_pattern && is_one_of(**at, "(|"))) {
		++*at;
	} else if (skip_continuation(at)) {
		return;
	} else if (**at == '#') {
		read_comment(parser);
	} else if (scan_text(at, ";;")) {
		end_command(parser);
		parser->expects_pattern = true;
	} else if (scan_text(at, "||")) {
		end_command(parser);
		parser->current.is_fallback = true;
	} else if (text_starts(*at, "&>") || (is_one_of(**at, "<>") && !is_comparison(*at, *at) &&
					      !placeholder_length(parser, *at))) {
		skip_redirection(parser);
	} else if (scan_text(at, "()")) {
		parser->current = (struct shell_command){0};
	} else if (scan_text(at, "(")) {
		add_mark(parser, SHELL_SUBSHELL);
	} else if (!parser->expects_pattern && scan_text(at, ")")) {
		add_mark(parser, SHELL_END);
	} else if (is_one_of(**at, ";&|)")) {
		end_command(parser);
		parser->expects_pattern = false;
		++*at;
	} else {
		take_word(parser);
	}
}

struct shell_commands shell_parse(struct arena *arena, const char *text, int first_line,
				  enum shell_dialect dialect)
{
	struct parser parser = {.arena = arena,
				.dialect = dialect,
				.at = text,
				.counted = text,
				.line = first_line};

	if (dialect == SHELL_PAGE)
		skip_prompt(&parser);
	while (*parser.at)
		take_token(&parser);
	end_command(&parser);
	return parser.commands;
}
