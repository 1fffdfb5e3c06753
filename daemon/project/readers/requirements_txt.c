/* pip's requirements and constraints files, with their options, includes and ${VARIABLES}. */
#include "base/file.h"
#include "formats/python/requirement.h"
#include "formats/text/scan.h"
#include "formats/web/url.h"
#include "project/manifests.h"
#include "project/readers/pip_line.h"
#include "project/readers/reader.h"
#include "sources/url_variables.h"

enum {
	MAX_FILE_BYTES = 16 << 20,
	MAX_DEPTH = 32,
	MAX_INCLUDES = 1000,
	MAX_HASHES = 5000, /* of one requirement */
	LINE_COST = 64,    /* bytes that even an empty line takes to read */
};

enum action {
	HASH,
	EDITABLE,
	INCLUDE,
	CONSTRAIN,
	INDEX,
	EXTRA_INDEX,
	FIND_LINKS,
	TRUSTED_HOST,
	NO_INDEX,
	PRE,
	NO_BINARY,
	ONLY_BINARY,
	PREFER_BINARY,
	REQUIRE_HASHES,
	IGNORE,
};

struct file_option {
	const char *name;
	char letter;
	bool takes_value;
	enum action action;
};

static const struct file_option options[] = {
	{"--hash", 0, true, HASH},
	{"--editable", 'e', true, EDITABLE},
	{"--requirement", 'r', true, INCLUDE},
	{"--constraint", 'c', true, CONSTRAIN},
	{"--index-url", 'i', true, INDEX},
	{"--extra-index-url", 0, true, EXTRA_INDEX},
	{"--find-links", 'f', true, FIND_LINKS},
	{"--no-index", 0, false, NO_INDEX},
	{"--pre", 0, false, PRE},
	{"--no-binary", 0, true, NO_BINARY},
	{"--only-binary", 0, true, ONLY_BINARY},
	{"--trusted-host", 0, true, TRUSTED_HOST},
	{"--prefer-binary", 0, false, PREFER_BINARY},
	{"--use-feature", 0, true, IGNORE},
	{"--require-hashes", 0, false, REQUIRE_HASHES},
};

/* One file being read. */
struct reader {
	struct arena *arena;
	struct project_needs *out;
	struct error *err;
	const struct reader *includer;
	int depth;
	const char *path;
	bool is_constraint;
	struct project_need entry; /* what the current line has said so far */
};

static int read_file(struct reader *reader);

/* As in pip, a long option may be cut short while that leaves no doubt. */
static const struct file_option *find_option(const char *name)
{
	const struct file_option *found = NULL;
	size_t matches = 0;

	for (const struct file_option *option = options; option < options + COUNT_OF(options);
	     option++) {
		if (text_equal(option->name, name) || (name[1] && name[1] == option->letter))
			return option;
		if (text_starts(option->name, name)) {
			found = option;
			matches++;
		}
	}
	return matches == 1 ? found : NULL;
}

static int unknown_option(struct reader *reader, const char *name)
{
	error_input(reader->err, "unknown option '%s'", name);
	for (size_t i = 0; i < COUNT_OF(options); i++)
		if (text_distance(name, options[i].name) <= 2)
			return error_advice(reader->err, "did you mean '%s'?", options[i].name);
	return -1;
}

/* "a.txt -> b.txt -> a.txt" if the file is already being read; else NULL. */
static const char *cycle_to(const struct reader *reader, const char *path)
{
	const char *absolute = path_absolute(reader->arena, path), *chain = path;

	for (const struct reader *open = reader; open; open = open->includer) {
		chain = arena_printf(reader->arena, "%s -> %s", open->path, chain);
		if (text_equal(path_absolute(reader->arena, open->path), absolute))
			return chain;
	}
	return NULL;
}

static int include(struct reader *reader, const char *location, bool as_constraints)
{
	struct reader inner = *reader;
	const char *cycle;

	inner.path = url_scheme(reader->arena, location)
			     ? url_to_path(reader->arena, location)
			     : path_beside(reader->arena, reader->path, location);
	if (!inner.path) {
		error_input(reader->err, "cannot include the URL '%s'",
			    url_without_credentials(reader->arena, location));
		return error_advice(reader->err, "download the file, and include it by its path");
	}
	cycle = cycle_to(reader, inner.path);
	if (cycle)
		return error_input(reader->err, "files include each other: %s", cycle);
	if (++inner.depth > MAX_DEPTH)
		return error_input(reader->err, "includes are nested too deeply; the limit is %d",
				   MAX_DEPTH);
	if (++reader->out->spent.includes > MAX_INCLUDES)
		return error_input(reader->err, "too many files are included; the limit is %d",
				   MAX_INCLUDES);
	inner.includer = reader;
	inner.is_constraint = as_constraints;
	return read_file(&inner);
}

static int add_hash(struct reader *reader, const char *value)
{
	const char *hex = text_lower(reader->arena, value);

	if (!scan_text(&hex, "sha256:") || !sha256_is_valid(hex))
		return error_input(reader->err, "expected 'sha256:' and 64 hex digits, not '%s'",
				   value);
	if (reader->entry.hashes.count == MAX_HASHES)
		return error_input(reader->err, "it has too many hashes; the limit is %d",
				   MAX_HASHES);
	strings_add_once(reader->arena, &reader->entry.hashes, hex);
	return 0;
}

static const char *links_location(const struct reader *reader, const char *value)
{
	const char *path = path_beside(reader->arena, reader->path, value);

	return path_exists(path) ? path_absolute(reader->arena, path) : value;
}

/* For --no-binary and --only-binary. A later name overrides an earlier one, in either list. */
static void choose_format(struct arena *arena, const char *value, struct strings *chosen,
			  struct strings *other)
{
	const struct strings words = strings_split(arena, value, ",");

	VEC_EACH(word, &words) {
		const char *name = name_normalise(arena, *word);
		size_t kept = 0;

		if (text_equal(name, ":none:") || text_equal(name, ":all:"))
			chosen->count = 0;
		if (text_equal(name, ":none:"))
			continue;
		VEC_EACH(old, other)
			if (!text_equal(*old, name) && !text_equal(name, ":all:"))
				other->items[kept++] = *old;
		other->count = kept;
		strings_add_once(arena, chosen, name);
	}
}

static int ignore(struct reader *reader, const struct file_option *option, const char *remark)
{
	VEC_PUSH(reader->arena, &reader->out->ignored,
		 arena_printf(reader->arena, "%s: %s%s", reader->entry.origin, option->name,
			      remark));
	return 0;
}

/*
 * In a discovered file, the address of one of PyTorch's indexes only says which build is meant,
 * since envd has its own address for them. As an extra index it is a preference, not a constraint.
 */
static bool takes_torch_build(struct reader *reader, const struct file_option *option,
			      const char *url)
{
	const char *variant =
		reader->out->repairs_lines ? torch_index_variant(reader->arena, url) : NULL;
	const char *cuda = variant ? cuda_of_variant(reader->arena, variant) : NULL;

	if (!cuda || (option->action != INDEX && option->action != EXTRA_INDEX))
		return false;
	VEC_PUSH(reader->arena, &reader->out->entries,
		 (struct project_need){.kind = NEED_CUDA,
				       .text = cuda,
				       .origin = reader->entry.origin,
				       .strength = option->action == INDEX
							   ? STRENGTH_MANIFEST
							   : STRENGTH_DOCUMENTATION});
	return true;
}

static int apply(struct reader *reader, const struct file_option *option, const char *value)
{
	struct project_needs *out = reader->out;

	if (option->action != HASH &&
	    needs_spend(out, strings_split(reader->arena, value, ",").count + !*value, 0,
			reader->err) < 0)
		return -1;
	/*
	 * Only an editable's location goes into the lock. An index whose variable is not set stays
	 * as written and fails when it is asked: leaving it out would let public namesakes in.
	 */
	if (option->action != EDITABLE)
		location_with_values(reader->arena, value, &value, IGNORE_ERROR);
	if (takes_torch_build(reader, option, value))
		return 0;
	/* pip passes these over in silence, and obeying them would change every other line. */
	if (reader->entry.text && option->action != HASH)
		return ignore(reader, option, " (it needs a line of its own)");
	switch (option->action) {
	case HASH:
		return add_hash(reader, value);
	case EDITABLE:
		reader->entry.text = value;
		reader->entry.editable = true;
		break;
	case INCLUDE:
	case CONSTRAIN:
		return include(reader, value, option->action == CONSTRAIN);
	case INDEX:
		out->index_url = value;
		break;
	case EXTRA_INDEX:
		strings_add_once(reader->arena, &out->extra_index_urls, value);
		break;
	case FIND_LINKS:
		strings_add_once(reader->arena, &out->find_links, links_location(reader, value));
		break;
	case TRUSTED_HOST:
		strings_add_once(reader->arena, &out->trusted_hosts, value);
		break;
	case NO_INDEX:
		out->no_index = true;
		break;
	case PRE:
		out->pre = true;
		break;
	case NO_BINARY:
		choose_format(reader->arena, value, &out->no_binary, &out->only_binary);
		break;
	case ONLY_BINARY:
		choose_format(reader->arena, value, &out->only_binary, &out->no_binary);
		break;
	case PREFER_BINARY:
		out->prefer_binary = true;
		break;
	case REQUIRE_HASHES:
		out->require_hashes = true;
		break;
	case IGNORE:
		return ignore(reader, option, "");
	}
	return 0;
}

/* Takes "--name VALUE", "--name=VALUE", "-n VALUE" or "-nVALUE" from the words at *next. */
static int read_option(struct reader *reader, const struct strings *words, size_t *next)
{
	const char *word = words->items[(*next)++], *name, *value;
	const bool is_long = text_starts(word, "--");
	const struct file_option *option;

	if (word[0] != '-')
		return error_input(reader->err, "unexpected '%s' after the options",
				   url_without_credentials(reader->arena, word));
	name = arena_strndup(reader->arena, word, is_long ? strcspn(word, "=") : strnlen(word, 2));
	option = find_option(name);
	if (!option)
		return unknown_option(reader, name);
	value = word + strlen(name);
	scan_text(&value, "=");
	if (!*value && option->takes_value && *next < words->count)
		value = words->items[(*next)++];
	if (option->takes_value != (*value != '\0'))
		return error_input(reader->err, "'%s' %s value", name,
				   *value ? "takes no" : "needs a");
	return apply(reader, option, value);
}

static int read_line(struct reader *reader, char *line)
{
	struct project_need *entry = &reader->entry;
	struct strings words = {0};
	struct slice requirement;
	const char *first_option;

	*pip_find_word(line, '#') = '\0';
	reader->out->has_variables |= strstr(line, "${") != NULL;
	line = line_with_public_values(reader->arena, line);
	first_option = pip_find_word(line, '-');
	requirement = slice_trim(slice_between(line, first_option));
	if (requirement.length)
		entry->text = slice_dup(reader->arena, requirement);
	if (pip_split_words(reader->arena, first_option, &words, reader->err) < 0)
		return -1;
	for (size_t next = 0; next < words.count;)
		if (read_option(reader, &words, &next) < 0)
			return -1;
	if (!entry->text && entry->hashes.count) {
		error_input(reader->err, "'--hash' has no requirement");
		return error_advice(reader->err, "end the line before it with a backslash");
	}
	if (entry->text)
		entry->text = pip_name_by_egg(reader->arena, entry->text);
	need_note_native(entry);
	if (entry->text && (!reader->out->repairs_lines || entry->kind == NEED_NATIVE))
		VEC_PUSH(reader->arena, &reader->out->entries, *entry);
	else if (entry->text && requirement_repair(reader->arena, reader->path, *entry, reader->out,
						   reader->err) < 0)
		return -1;
	return needs_spend(reader->out, requirement.length > 0, 0, reader->err);
}

/* During discovery a bad line is only listed as unmet, unless the input is over a limit. */
static bool skip_bad_line(struct reader *reader)
{
	struct project_needs *out = reader->out;
	const char *why = reader->err->message;

	if (!out->repairs_lines || out->spent.includes > MAX_INCLUDES ||
	    needs_spend(out, 1, 0, reader->err) < 0)
		return false;
	VEC_PUSH(reader->arena, &out->unmet,
		 arena_printf(reader->arena, "the line %s (%.*s)", reader->entry.origin,
			      (int)strcspn(why, "\n"), why));
	out->spent.bad_lines++;
	return true;
}

static int read_lines(struct reader *reader, const char *text, size_t lines_read)
{
	for (struct slice rest = slice_of(text); rest.length;) {
		reader->entry = (struct project_need){
			.kind = reader->is_constraint ? NEED_CONSTRAINT : NEED_PACKAGE,
			.strength = STRENGTH_MANIFEST,
			.origin =
				arena_printf(reader->arena, "%s:%zu", reader->path, lines_read + 1),
		};
		if (needs_spend(reader->out, 0, LINE_COST, reader->err) < 0 ||
		    (read_line(reader, pip_next_line(reader->arena, &rest, &lines_read)) < 0 &&
		     !skip_bad_line(reader)))
			return error_context(reader->err, "%s", reader->entry.origin);
	}
	return 0;
}

static int read_file(struct reader *reader)
{
	struct slice bytes;
	const char *text;

	if (file_read(reader->arena, reader->path, MAX_FILE_BYTES, &bytes, reader->err) < 0)
		return error_reclassify(reader->err, STATUS_USAGE, CAUSE_BAD_INPUT);
	if (needs_spend(reader->out, 0, bytes.length, reader->err) < 0 ||
	    manifest_decode(reader->arena, reader->path, bytes, &text, reader->err) < 0)
		return -1;
	strings_add_once(reader->arena, &reader->out->included, reader->path);
	return read_lines(reader, text, 0);
}

int requirements_read(struct manifest_reader *from, const char *text)
{
	struct reader reader = {
		.arena = from->arena, .out = from->out, .err = from->err, .path = from->path};

	return read_lines(&reader, text, from->line ? from->line - 1 : 0);
}

int requirements_file_read(struct arena *arena, const char *path, bool as_constraints,
			   struct project_needs *out, struct error *err)
{
	struct reader reader = {.arena = arena,
				.out = out,
				.err = err,
				.path = path,
				.is_constraint = as_constraints};

	return read_file(&reader);
}
