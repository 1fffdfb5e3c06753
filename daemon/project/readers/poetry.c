/* Poetry's dependency tables, as PEP 508. */
#include <inttypes.h>

#include "formats/python/requirement.h"
#include "formats/text/scan.h"
#include "formats/text/toml.h"
#include "project/readers/linux_targets.h"
#include "project/readers/reader.h"

/* "^" keeps the first number that is not zero, and "~" the first two. */
static const char *upper_bound(struct arena *arena, char sign, const struct version *version)
{
	struct buffer bound = {.arena = arena};
	size_t kept = sign == '~' && version->release_count > 1;

	while (sign == '^' && kept + 1 < version->release_count && !version->release[kept])
		kept++;
	for (size_t i = 0; i < kept; i++)
		buffer_printf(&bound, "%" PRId64 ".", version->release[i]);
	buffer_printf(&bound, "%" PRIu64, (uint64_t)version->release[kept] + 1);
	return buffer_text(&bound);
}

/* One alternative, such as "^1.2" or ">= 1, <2", as PEP 440. A bare Python "3.9" is its series. */
static int translate(struct manifest_reader *reader, const char *text, bool is_python,
		     struct specifiers *out)
{
	struct arena *arena = reader->arena;
	struct strings clauses = {0};
	const char *at = text;

	for (scan_while(&at, SPACES ","); *at; scan_while(&at, SPACES ",")) {
		const char *sign = slice_dup(arena, scan_while(&at, "^~<>=!")), *operand;
		struct version version = {0};
		bool is_version;

		scan_spaces(&at);
		operand = slice_dup(arena, scan_until(&at, SPACES ","));
		is_version = version_parse(arena, operand, &version, IGNORE_ERROR) == 0;
		if (!*sign || text_equal(sign, "="))
			sign = "==";
		if (is_version && (text_equal(sign, "^") || text_equal(sign, "~")))
			VEC_PUSH(arena, &clauses,
				 arena_printf(arena, ">=%s,<%s", operand,
					      upper_bound(arena, *sign, &version)));
		else if (is_python && is_version && text_equal(sign, "==") &&
			 version.release_count < 3)
			VEC_PUSH(arena, &clauses, arena_printf(arena, "==%s.*", operand));
		else if (!text_equal(operand, "*"))
			VEC_PUSH(arena, &clauses, arena_printf(arena, "%s%s", sign, operand));
	}
	if (specifiers_parse(arena, strings_join(arena, &clauses, ","), PARSE_LENIENT, out,
			     IGNORE_ERROR) < 0)
		return error_input(reader->err, "'%s' is not a version constraint", text);
	return 0;
}

/* PEP 440 has no "or". The last alternative is by custom the newest, and is always allowed. */
static int translate_last(struct manifest_reader *reader, const char *name, const char *text,
			  struct specifiers *out)
{
	const char *bar = strrchr(text, '|');

	if (bar)
		reader_unmet(reader, "all but the last alternative of %s %s", name, text);
	return translate(reader, bar ? bar + 1 : text, text_equal(name, "python"), out);
}

int poetry_constraint(struct manifest_reader *reader, const char *text, struct specifiers *out)
{
	return translate(reader, strchr(text, '|') ? "*" : text, false, out);
}

int poetry_python_marker(struct manifest_reader *reader, const char *constraint, const char **out)
{
	struct arena *arena = reader->arena;
	const struct strings alternatives = strings_split(arena, constraint, "|");
	struct strings any = {0};

	*out = NULL;
	VEC_EACH(alternative, &alternatives) {
		struct strings clauses, all = {0};
		struct specifiers range;

		if (translate(reader, *alternative, true, &range) < 0)
			return -1;
		clauses = strings_split(arena, range.text, ",");
		if (!clauses.count)
			return 0;
		VEC_EACH(clause, &clauses) {
			const int sign = (int)strspn(*clause, "~<>=!");
			const bool has_patch = strchr(*clause, '.') != strrchr(*clause, '.');

			VEC_PUSH(arena, &all,
				 arena_printf(arena, "python_%sversion %.*s '%s'",
					      has_patch ? "full_" : "", sign, *clause,
					      *clause + sign));
		}
		VEC_PUSH(arena, &any, strings_join(arena, &all, " and "));
	}
	*out = any.count ? strings_join(arena, &any, " or ") : NULL;
	return 0;
}

static int read_marker(struct manifest_reader *reader, const cJSON *value, const char **out)
{
	const char *platform = json_string(value, "platform");

	if (poetry_python_marker(reader, json_string_or(value, "python", ""), out) < 0)
		return -1;
	*out = markers_both(reader->arena, *out,
			    marker_with_extras(reader->arena, json_string(value, "markers"),
					       &reader->choice->extras.wanted));
	if (platform)
		*out = markers_both(reader->arena, *out,
				    arena_printf(reader->arena, "sys_platform == '%s'", platform));
	return 0;
}

/* Poetry's name for the default index has no address. */
static int use_source(struct manifest_reader *reader, const cJSON *poetry, const char *name,
		      const char *source_name, const char *marker)
{
	const cJSON *source;
	uint64_t targets;

	if (targets_of_marker(marker, NULL, &targets, reader->err) < 0)
		return -1;
	if (!(targets & targets_of_this_machine()))
		return 0;
	cJSON_ArrayForEach(source, json_get(poetry, "source")) {
		if (strcasecmp(json_string_or(source, "name", ""), source_name) == 0 &&
		    json_string(source, "url")) {
			reader_use_index(reader, json_string_or(source, "url", ""), name);
			return 0;
		}
	}
	if (strcasecmp(source_name, "pypi") == 0)
		reader_use_index(reader, NULL, name);
	else
		reader_unmet(reader, "Poetry's source '%s' for %s", source_name, name);
	return 0;
}

/* The value is a constraint, or a table that may hold one. */
static int add_dependency(struct manifest_reader *reader, const cJSON *poetry, const char *name,
			  const cJSON *value)
{
	struct arena *arena = reader->arena;
	const struct strings extras = json_strings(arena, value, "extras");
	const char *location = reader_location(reader, value), *marker;
	struct specifiers range;

	if (!cJSON_IsString(value) && !cJSON_IsObject(value))
		return error_input(reader->err, "expected a constraint in quotes, or a table");
	if (translate_last(reader, name,
			   cJSON_IsString(value) ? value->valuestring
						 : json_string_or(value, "version", "*"),
			   &range) < 0 ||
	    read_marker(reader, value, &marker) < 0)
		return -1;
	if (json_get(value, "source") &&
	    use_source(reader, poetry, name, json_string_or(value, "source", ""), marker) < 0)
		return -1;
	name = arena_printf(arena, "%s%s%s", name_with_extras(arena, name, &extras),
			    location ? " @ " : "", location ? location : range.text);
	reader_add(reader, name, marker)->editable = json_flag(value, "develop");
	return needs_spend(reader->out, 1, 0, reader->err);
}

static int add_variants(struct manifest_reader *reader, const cJSON *poetry, const cJSON *entry,
			bool with_optional)
{
	for (const cJSON *value = NULL; (value = next_variant(entry, value));)
		if ((with_optional || !json_flag(value, "optional")) &&
		    add_dependency(reader, poetry, entry->string, value) < 0)
			return -1;
	return 0;
}

static int add_python(struct manifest_reader *reader, const cJSON *entry)
{
	struct specifiers range;

	if (!cJSON_IsString(entry))
		return error_input(reader->err, "expected a constraint in quotes");
	if (translate_last(reader, "python", entry->valuestring, &range) < 0)
		return -1;
	if (*range.text)
		reader_add(reader, range.text, NULL)->kind = NEED_PYTHON_RANGE;
	return 0;
}

/* `optional` names the optional dependencies that are wanted. */
static int add_table(struct manifest_reader *reader, const cJSON *poetry, const cJSON *table,
		     const struct strings *optional)
{
	const cJSON *entry;

	cJSON_ArrayForEach(entry, table) {
		const char *name = name_normalise(reader->arena, entry->string);

		reader->line = toml_line_of(entry);
		if ((text_equal(name, "python")
			     ? add_python(reader, entry)
			     : add_variants(reader, poetry, entry,
					    strings_contain(optional, name))) < 0)
			return error_context(reader->err, "%s", entry->string);
	}
	return 0;
}

static struct strings wanted_optional(struct manifest_reader *reader, const cJSON *extras)
{
	struct strings names = {0};
	const cJSON *extra;

	cJSON_ArrayForEach(extra, extras) {
		const struct strings members = names_in(reader->arena, extras, extra->string);

		if (reader_offer(reader, &reader->choice->extras, extra->string))
			strings_extend(reader->arena, &names, &members);
	}
	return names;
}

/* Beside [project], Poetry's table only says where those dependencies come from. */
static int add_sources_alone(struct manifest_reader *reader, const cJSON *poetry)
{
	const cJSON *table = table_in(poetry, "dependencies"), *entry;

	cJSON_ArrayForEach(entry, table) {
		reader->line = toml_line_of(entry);
		for (const cJSON *value = NULL; (value = next_variant(entry, value));) {
			const char *source = json_string(value, "source"), *marker;

			if (source &&
			    (read_marker(reader, value, &marker) < 0 ||
			     use_source(reader, poetry, entry->string, source, marker) < 0))
				return -1;
		}
	}
	return 0;
}

/* Any package may come from a source that is not explicit. */
static void use_general_sources(struct manifest_reader *reader, const cJSON *poetry)
{
	const cJSON *source;

	cJSON_ArrayForEach(source, json_get(poetry, "source")) {
		reader->line = toml_line_of(source);
		if (json_string(source, "url") &&
		    !text_equal(json_string(source, "priority"), "explicit"))
			reader_use_index(reader, json_string_or(source, "url", ""), NULL);
	}
}

/* Adds the optional dependencies as version hints. Errors in them are ignored. */
static void add_unwanted_optional(const struct manifest_reader *reader, const cJSON *poetry)
{
	const cJSON *table = table_in(poetry, "dependencies"), *entry;
	struct manifest_reader for_hints = *reader;

	for_hints.out = &reader->discovery->version_hints;
	for_hints.err = IGNORE_ERROR;
	cJSON_ArrayForEach(entry, table) {
		for_hints.line = toml_line_of(entry);
		if (json_flag(entry, "optional"))
			add_dependency(&for_hints, poetry, entry->string, entry);
	}
}

int poetry_read(struct manifest_reader *reader, const cJSON *poetry, bool with_main)
{
	const struct strings optional = wanted_optional(reader, table_in(poetry, "extras"));
	const cJSON *groups = table_in(poetry, "group"), *group;

	if (with_main && add_table(reader, poetry, table_in(poetry, "dependencies"), &optional) < 0)
		return -1;
	if (!with_main && add_sources_alone(reader, poetry) < 0)
		return -1;
	if (json_get(poetry, "dev-dependencies") &&
	    reader_offer(reader, &reader->choice->groups, "dev") &&
	    add_table(reader, poetry, table_in(poetry, "dev-dependencies"), &optional) < 0)
		return -1;
	cJSON_ArrayForEach(group, groups)
		if (reader_offer(reader, &reader->choice->groups, group->string) &&
		    add_table(reader, poetry, table_in(group, "dependencies"), &optional) < 0)
			return -1;
	use_general_sources(reader, poetry);
	if (reader->discovery)
		add_unwanted_optional(reader, poetry);
	return 0;
}
