/* What the commands of pip, uv, mim and conda ask for. */
#include "base/file.h"
#include "formats/conda/conda_spec.h"
#include "formats/python/requirement.h"
#include "formats/text/scan.h"
#include "formats/web/url.h"
#include "project/documents/reader.h"

#define PIP_SOURCE "@(-[if]|--index|--?(extra-|default-)index?(-url)|--find-links)"
#define PIP_TAKES_VALUE                                                                            \
	"@(-[rectifCp]|--@(requirement?(s)|editable|constraint?(s)|target|*index-url|index|"       \
	"default-index|find-links|prefix|root|src|@(no|only)-binary|*-option|config-setting?(s)|"  \
	"trusted-host|proxy|retries|*timeout|cache-dir|log|python?(-version)|platform|abi|"        \
	"implementation|*-strategy|progress-bar|use-@(feature|deprecated)|exists-action|*cert|"    \
	"root-user-action|report|group|extra|torch-backend|link-mode|override|*-package))"
#define CONDA_TAKES_VALUE "@(-[npcf]|--@(name|prefix|channel|file|clone|solver|revision))"
#define STANDARD_CHANNEL                                                                           \
	"?(*/)@(conda-forge|defaults|anaconda|main|free|pytorch?(-*)|nvidia)?(/|/label/*)"
#define PLACEHOLDER_NAME                                                                           \
	"@(*xxx*|*-cu*xx|?(your-|my-|some-)@(package|pkg|module|library)?(s|-name|name)|your-*|*-" \
	"here|"                                                                                    \
	"and|or|the|to|install|etc|requirement?(s)|pip3|conda|python?(3)|sudo)"

struct option {
	const char *name, *value; /* the name is NULL for an operand */
};

struct options VEC(struct option);

/* What holds for all the packages of one command. */
struct install {
	struct terminal *terminal;
	const char *unknown_source; /* an index or a channel that envd does not take */
	const char *cuda;
};

static struct options read_options(struct arena *arena, struct strings words,
				   const char *takes_value)
{
	struct options options = {0};

	for (size_t i = 0; i < words.count; i++) {
		const char *word = words.items[i], *equals = strchr(word, '=');
		struct option option = {word, ""};

		if (*word != '-') {
			option = (struct option){NULL, word};
			/* "torch >= 1.7" is one requirement. */
			while (strlen(option.value) < SHELL_MAX_WORD && i + 1 < words.count &&
			       (is_one_of(*words.items[i + 1], "<>=@") ||
				path_matches("*[<>=@]", option.value)))
				option.value =
					arena_printf(arena, "%s%s", option.value, words.items[++i]);
		} else if (word[1] == '-' && equals) {
			option = (struct option){slice_dup(arena, slice_between(word, equals)),
						 equals + 1};
		} else if (path_matches("-[Uqvy]?([Uqvy])[re]", word)) {
			option = (struct option){text_ends(word, "r") ? "-r" : "-e",
						 word_at(words, ++i)};
		} else if (path_matches(takes_value, word)) {
			option.value = word_at(words, ++i);
		} else if (word[1] && path_matches(takes_value, arena_strndup(arena, word, 2))) {
			option = (struct option){arena_strndup(arena, word, 2), word + 2};
		}
		VEC_PUSH(arena, &options, option);
	}
	return options;
}

static bool option_is(const struct option *option, const char *pattern)
{
	return option->name && path_matches(pattern, option->name);
}

static void add_manifest(const struct terminal *terminal, const char *word)
{
	struct document_reader *reader = terminal->reader;
	const char *folder, *file = terminal_find_file(terminal, word, &folder);
	struct strings *list = &reader->manifests[document_rank(&terminal->passage)];

	if (!file || list->count >= DOCUMENTS_MAX_RESULTS)
		return;
	if (!terminal->passage.is_for_other_platform)
		document_origin(reader, &terminal->passage);
	strings_add_once(reader->arena, list, file);
}

/*
 * A package from an index or a channel that envd does not use is left out, unless the matrix knows
 * it: the public index may have an unrelated package of that name.
 */
static void add_package(const struct install *install, enum need_kind kind, const char *name,
			const char *text, bool is_known)
{
	struct document_reader *reader = install->terminal->reader;
	const struct passage *passage = &install->terminal->passage;

	if (strings_contain(&reader->own_names, name) || path_matches(PLACEHOLDER_NAME, name))
		return;
	if (install->unknown_source && !is_known && !document_knows(reader, name)) {
		if (document_rank(passage) < RANK_STATEMENT && !reader->has_instructions &&
		    reader->need_count < DOCUMENTS_MAX_RESULTS)
			strings_add_once(reader->arena, &reader->out->needs.unmet,
					 arena_printf(reader->arena, "%s from %s (%s)", name,
						      install->unknown_source,
						      document_origin(reader, passage)));
		return;
	}
	terminal_need(install->terminal, kind, text);
}

static void note_source(struct install *install, const char *kind, const char *address)
{
	struct arena *arena = install->terminal->reader->arena;

	install->unknown_source = text_has_control(address)
					  ? arena_printf(arena, "another %s", kind)
					  : arena_printf(arena, "the %s '%s'", kind,
							 text_without_credentials(arena, address));
}

/* Takes the "cu113" or "cpu" that a label or a folder of PyTorch's index starts with. */
static void note_label(struct install *install, const char *label)
{
	const size_t digits = text_starts(label, "cu") ? strspn(label + 2, DIGITS) : 0;

	if (path_matches("@(cpu|rocm|xpu)*", label))
		install->terminal->passage.is_for_other_platform = true;
	else if ((digits == 2 || digits == 3) && label[2] != '0')
		install->cuda = arena_printf(install->terminal->reader->arena, "==%.*s.%c.*",
					     (int)digits - 1, label + 2, label[digits + 1]);
}

/* False unless it is laid out as PyTorch's index is. */
static bool note_torch_index(struct install *install, const char *url)
{
	const char *folder = strstr(url, "/whl");

	if (!folder ||
	    (!strstr(url, "pytorch") &&
	     !path_matches("/whl/@(cu[0-9][0-9]?([0-9])|cpu|rocm*|xpu|torch_stable.html)?(/*)",
			   folder)))
		return false;
	for (; folder; folder = strchr(folder + 1, '/'))
		note_label(install, folder + 1);
	return true;
}

static bool is_placeholder(const char *version)
{
	return !shell_is_known(version) || strpbrk(version, "{}") ||
	       text_mentions(version, "x|xx*|y|latest|version");
}

/*
 * If the version is a placeholder, only the name is taken. A label such as "+cu113" is dropped,
 * since note_label() has made a NEED_CUDA of it.
 */
static void read_requirement(const struct install *install, const char *word)
{
	struct arena *arena = install->terminal->reader->arena;
	const char *at = word, *label = strchr(word, '+');
	const char *name = slice_dup(arena, scan_while(&at, LETTERS DIGITS "-_."));
	struct requirement requirement;

	if (!name_is_valid(name) || (*at && !is_one_of(*at, "[<>=!~; ")) ||
	    !name[strspn(name, DIGITS ".")] || path_matches("*.@(txt|py|whl|gz|zip|y?(a)ml)", name))
		return;
	if (label)
		word = arena_printf(arena, "%.*s%s", (int)(label - word), word,
				    label + strcspn(label, ",; "));
	if (*at == '=' && is_digit(at[1]))
		word = arena_printf(arena, "%.*s=%s", (int)strcspn(word, "="), word,
				    strchr(word, '='));
	if (!shell_is_known(word) ||
	    requirement_parse(arena, word, PARSE_STRICT, &requirement, IGNORE_ERROR) < 0)
		word = name;
	name = name_normalise(arena, name);
	if (!path_matches("@(pip|wheel|uv|openmim)", name) &&
	    !(text_equal(name, "setuptools") && !strpbrk(word, "<=")))
		add_package(install, NEED_PACKAGE, name, word, false);
}

static void read_url(const struct install *install, const char *word)
{
	struct document_reader *reader = install->terminal->reader;
	struct arena *arena = reader->arena;
	const char *at_sign = strchr(word, '@'), *url = word;
	const char *file, *name;

	if (at_sign && at_sign < strstr(word, "://"))
		url = at_sign + 1 + strspn(at_sign + 1, " ");
	if (!shell_is_known(word) || strpbrk(url, "{} ") ||
	    url_check(url + (text_starts(url, "git+") ? 4 : 0), IGNORE_ERROR) < 0)
		return;
	file = url_file_name(arena, url);
	name = repository_name(arena, arena_strndup(arena, file, strcspn(file, "@")));
	if (path_matches("torch?(vision|audio)-[0-9]*.whl", file)) {
		/* Such a wheel is for one Python, so only its version is kept. */
		const struct strings parts = strings_split(arena, file, "-");

		read_requirement(install,
				 arena_printf(arena, "%s==%s", parts.items[0], parts.items[1]));
	} else if (path_matches("@(git+@(http?(s)|git)://*|http?(s)://*.@(whl|zip|tar.gz)?(#*))",
				url) &&
		   !strings_contain(&reader->own_names, name)) {
		const char *text = url == word ? url
					       : arena_printf(arena, "%.*s @ %s",
							      (int)strcspn(word, " @"), word, url);
		struct requirement requirement;

		/* What stands before the '@' may be a placeholder, and the address is enough. */
		if (requirement_parse(arena, text, PARSE_STRICT, &requirement, IGNORE_ERROR) < 0)
			text = url;
		terminal_need(install->terminal, NEED_PACKAGE,
			      text_without_credentials(arena, text));
	}
}

/* After a word of prose, the rest of the line is prose too. */
static bool ends_command(const struct option *option)
{
	return !option->name && path_matches("@(or|to|if|for|in|with|then|from)", option->value);
}

void terminal_pip(struct terminal *terminal, struct strings words)
{
	struct document_reader *reader = terminal->reader;
	struct install install = {.terminal = terminal};
	struct options options;

	while (*word_at(words, 0) == '-')
		words = words_after(words, 1);
	if (!text_equal(word_at(words, 0), "install"))
		return;
	options = read_options(reader->arena, words_after(words, 1), PIP_TAKES_VALUE);
	VEC_EACH(option, &options) {
		if (option_is(option, PIP_SOURCE) && !note_torch_index(&install, option->value))
			note_source(&install, "index", option->value);
		else if (option_is(option, "--torch-backend"))
			note_label(&install, option->value);
		else if (!option->name && path_matches("torch?(vision|audio)=*+*", option->value))
			note_label(&install, strchr(option->value, '+') + 1);
		else if (!option->name && path_matches("http*/torch-*.whl", option->value))
			note_torch_index(&install, option->value);
	}
	VEC_EACH(variable, &terminal->assigned)
		if (path_matches("@(PIP|UV)_*@(INDEX|LINKS)*=*", *variable) &&
		    !note_torch_index(&install, *variable))
			note_source(&install, "index", strchr(*variable, '=') + 1);
	VEC_EACH(option, &options) {
		const bool is_editable = option_is(option, "@(-e|--editable)");
		const char *value = option->value;

		if (ends_command(option))
			break;
		if (option_is(option, "@(-r|--requirement?(s))"))
			add_manifest(terminal, value);
		else if (option->name && !is_editable)
			continue;
		else if (strstr(value, "://"))
			read_url(&install, value);
		else if (is_editable || *value == '.' || strchr(value, '/'))
			terminal_build(
				terminal, arena_strndup(reader->arena, value, strcspn(value, "[")),
				false, strings_split(reader->arena, strchrnul(value, '['), "[], "));
		else
			read_requirement(&install, value);
	}
	if (install.cuda && !terminal->passage.is_for_other_platform)
		terminal_need(terminal, NEED_CUDA, install.cuda);
}

static void read_conda_spec(struct install install, const char *word)
{
	struct arena *arena = install.terminal->reader->arena;
	const char *channel_end = strstr(word, "::"), *at, *name;
	const struct conda_name *row;
	struct conda_spec spec;

	if (channel_end) {
		const char *channel = slice_dup(arena, slice_between(word, channel_end));

		install.unknown_source = NULL;
		if (!path_matches(STANDARD_CHANNEL, channel))
			note_source(&install, "channel", channel);
		word = channel_end + 2;
	}
	at = word;
	name = slice_dup(arena, scan_while(&at, LETTERS DIGITS "-_."));
	if (!name_is_valid(name) || (*at && !is_one_of(*at, "<>=!~ ")) ||
	    !name[strspn(name, DIGITS ".")] || text_equal(name, "pip"))
		return;
	if (is_placeholder(at) || conda_spec_parse(arena, word, &spec, IGNORE_ERROR) < 0)
		word = name;
	row = matrix_conda_name(install.terminal->reader->matrix, text_lower(arena, name));
	name = name_normalise(arena, name);
	if (text_equal(name, "python") && word[strlen(name)])
		terminal_need(install.terminal, NEED_CONDA, word);
	else
		add_package(&install, NEED_CONDA, name, word, path_matches("cuda*", name) || row);
}

void terminal_conda(struct terminal *terminal, struct strings words)
{
	const bool is_file = text_equal(word_at(words, 0), "env");
	struct install install = {.terminal = terminal};
	struct options options;
	bool has_file = false;

	if (!path_matches(is_file ? "@(create|update)" : "@(create|install)",
			  word_at(words, is_file)))
		return;
	options = read_options(terminal->reader->arena, words_after(words, 1 + is_file),
			       CONDA_TAKES_VALUE);
	VEC_EACH(option, &options) {
		if (option_is(option, "@(-c|--channel)") &&
		    !path_matches(STANDARD_CHANNEL, option->value))
			note_source(&install, "channel", option->value);
		else if (!option->name && path_matches("@(cpuonly|pytorch-cpu*)", option->value))
			terminal->passage.is_for_other_platform = true;
	}
	VEC_EACH(option, &options) {
		if (ends_command(option))
			break;
		if (option_is(option, "@(-f|--file)") ||
		    (!option->name && path_matches("*.y?(a)ml", option->value))) {
			add_manifest(terminal, option->value);
			has_file = true;
		} else if (!option->name && (!is_file || strchr(option->value, '=')) &&
			   !text_equal(option->value, "cpuonly")) {
			read_conda_spec(install, option->value);
		}
	}
	if (is_file && !has_file)
		add_manifest(terminal, "environment.yml");
}
