/* A Dockerfile's base image and commands. */
#include "base/file.h"
#include "formats/python/specifier.h"
#include "formats/text/scan.h"
#include "project/documents/reader.h"

/* One instruction. Its lines stay apart, so that each command keeps its number. */
static const char *take_instruction(struct arena *arena, struct slice *rest, int *line)
{
	struct buffer text = {.arena = arena};
	const char *heredoc_end = NULL;

	for (struct slice piece; slice_next(rest, '\n', &piece);) {
		const char *trimmed = slice_dup(arena, slice_trim(piece));
		const char *heredoc = strstr(trimmed, "<<");

		++*line;
		if (heredoc_end && text_equal(trimmed, heredoc_end)) {
			buffer_puts(&text, trimmed);
			break;
		}
		if (!heredoc_end && (!*trimmed || *trimmed == '#')) {
			if (!text.length)
				break;
			trimmed = "\\";
		}
		buffer_printf(&text, " %s\n", trimmed);
		if (heredoc && !heredoc_end) {
			scan_while(&heredoc, "<-'\"");
			if (is_one_of(*heredoc, LETTERS))
				heredoc_end =
					slice_dup(arena, scan_while(&heredoc, LETTERS DIGITS "_"));
		}
		if (!heredoc_end && !text_ends(trimmed, "\\"))
			break;
	}
	return buffer_text(&text);
}

static struct strings written_words(struct arena *arena, const char *text)
{
	const struct shell_commands commands = shell_parse(arena, text, 1, SHELL_SCRIPT);
	struct strings words = commands.count ? commands.items[0].words : (struct strings){0};

	while (text_starts(word_at(words, 0), "--"))
		words = words_after(words, 1);
	return words;
}

static const char *value_of(struct terminal *terminal, const char *word)
{
	struct strings value = {0};

	shell_expand(terminal->reader->arena, word, &terminal->variables, false, &value);
	return document_spend(terminal->reader, strlen(word_at(value, 0))) ? word_at(value, 0) : "";
}

/* The "11.3" of "11.3.1-devel", with up to that many numbers; NULL unless it has two. */
static const char *leading_version(struct arena *arena, const char *text, size_t most)
{
	struct strings parts =
		strings_split(arena, slice_dup(arena, scan_while(&text, DIGITS ".")), ".");

	if (parts.count > most)
		parts.count = most;
	return parts.count > 1 && strlen(parts.items[0]) < 3 && strlen(parts.items[1]) < 3
		       ? strings_join(arena, &parts, ".")
		       : NULL;
}

static void read_image(struct terminal *terminal, const char *image)
{
	struct arena *arena = terminal->reader->arena;
	const char *name = path_name(image), *cuda = NULL, *version;

	if (scan_text(&name, "pytorch:") && !strstr(image, "nvidia/")) {
		version = leading_version(arena, name, 3);
		if (version && version_in(version, ">=0"))
			terminal_need(terminal, NEED_PACKAGE,
				      arena_printf(arena, "torch==%s%s", version,
						   path_matches("*.*.*", version) ? "" : ".*"));
		cuda = strstr(name, "cuda") ? strstr(name, "cuda") + strlen("cuda") : NULL;
	} else if (scan_text(&name, "cuda:") || scan_text(&name, "cudagl:")) {
		cuda = name;
	} else if (scan_text(&name, "python:") && (version = leading_version(arena, name, 2))) {
		terminal_need(terminal, NEED_PYTHON_VERSION, version);
	}
	if (cuda && (version = leading_version(arena, cuda, 2)))
		terminal_need(terminal, NEED_CUDA, arena_printf(arena, "==%s.*", version));
}

static void read_variables(struct terminal *terminal, struct strings words, bool is_argument)
{
	struct arena *arena = terminal->reader->arena;

	if (!is_argument && words.count > 1 && !shell_assigned_name(words.items[0])) {
		terminal_assign(terminal,
				arena_printf(arena, "%s=%s", words.items[0], words.items[1]), true);
		return;
	}
	VEC_EACH(word, &words)
		terminal_assign(terminal, *word, !is_argument);
}

/* After "COPY . /app", later commands mean the project by /app, as if it were cloned there. */
static void read_copy(struct terminal *terminal, struct strings words)
{
	struct arena *arena = terminal->reader->arena;
	const char *source = word_at(words, 0);
	const char *target = terminal_path(terminal, value_of(terminal, word_at(words, 1)));

	if (words.count != 2 || terminal->clones->count >= DOCUMENTS_MAX_FILES)
		return;
	if (project_tree_has(terminal->reader->tree, source) && !strchr(source, '/'))
		target =
			text_equal(path_name(target), source) ? path_parent(arena, target) : target;
	else if (!path_matches(".?(/)", source))
		return;
	if (!path_is_within(PROJECT_PATH, target))
		VEC_PUSH(arena, terminal->clones, (struct clone){.path = target});
}

/* Each RUN starts in WORKDIR, whatever "cd" the one before it did. */
static void read_run(struct terminal *terminal, const char *text)
{
	struct arena *arena = terminal->reader->arena;
	const char *folder = terminal->folder;
	int line = terminal->passage.line;
	cJSON *vector;

	while (scan_while(&text, " \t"), text_starts(text, "--") || text_starts(text, "\\\n")) {
		line += *text == '\\';
		if (!scan_text(&text, "\\\n"))
			scan_until(&text, SPACES);
	}
	if (*text == '[' && json_parse(arena, slice_of(text), &vector, IGNORE_ERROR) >= 0) {
		struct buffer command = {.arena = arena};

		for (const cJSON *word = vector->child; word; word = word->next)
			if (cJSON_IsString(word))
				buffer_printf(&command, "%s ",
					      text_shell_word(arena, word->valuestring));
		text = buffer_text(&command);
	} else if (text_starts(text, "<<")) {
		scan_until(&text, "\n");
	}
	terminal_read(terminal, text, line, SHELL_SCRIPT);
	terminal->folder = folder;
}

void document_read_dockerfile(struct document_reader *reader, const char *path)
{
	const char *text = document_load(reader, path);
	struct terminal terminal = terminal_open(reader, path, RANK_DOCKERFILE);
	int line = 1;

	terminal.passage.is_for_other_platform = document_names_other_platform(path);
	for (struct slice rest = slice_of(text ? text : ""); rest.length;) {
		const char *at;
		struct slice verb;
		struct strings words;

		terminal.passage.line = line;
		at = take_instruction(reader->arena, &rest, &line);
		scan_spaces(&at);
		verb = scan_while(&at, LETTERS);
		if (slice_is_any_case(verb, "RUN")) {
			read_run(&terminal, at);
			continue;
		}
		words = written_words(reader->arena, at);
		if (slice_is_any_case(verb, "FROM"))
			read_image(&terminal, value_of(&terminal, word_at(words, 0)));
		else if (slice_is_any_case(verb, "ARG") || slice_is_any_case(verb, "ENV"))
			read_variables(&terminal, words, slice_is_any_case(verb, "ARG"));
		else if (slice_is_any_case(verb, "WORKDIR"))
			terminal.folder =
				terminal_path(&terminal, value_of(&terminal, word_at(words, 0)));
		else if (slice_is_any_case(verb, "COPY") || slice_is_any_case(verb, "ADD"))
			read_copy(&terminal, words);
	}
}
