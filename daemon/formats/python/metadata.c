#include "formats/python/metadata.h"

#include "formats/python/requirement.h"
#include "formats/text/encoding.h"
#include "formats/text/scan.h"

enum {
	MAX_FIELDS = 20000,
	MAX_EGG_LINE = 4096, /* a heading is repeated on each line below it */
};

struct field {
	struct slice name;
	struct slice value; /* with its continuation lines */
};

/* The fields end at the first empty line, where the description starts. */
static bool next_field(struct slice *rest, struct field *out)
{
	struct slice line;

	while (slice_next(rest, '\n', &line) && line.length && !slice_is(line, "\r")) {
		const char *start = line.data, *colon = memchr(line.data, ':', line.length);

		while (rest->length && is_one_of(rest->data[0], " \t"))
			slice_next(rest, '\n', &line);
		if (colon) {
			out->name = slice_between(start, colon);
			out->value = slice_trim(slice_between(colon + 1, line.data + line.length));
			return true;
		}
	}
	return false;
}

static const char *unfolded(struct arena *arena, struct slice value)
{
	char *text = slice_dup(arena, value), *end = text + strcspn(text, "\r\n");

	for (size_t i = (size_t)(end - text); i < value.length; i++)
		if (value.data[i] != '\r' && value.data[i] != '\n')
			*end++ = value.data[i];
	*end = '\0';
	return text;
}

const char *metadata_field(struct arena *arena, struct slice text, const char *field)
{
	text = utf8_without_mark(text);
	for (struct field found; next_field(&text, &found);)
		if (slice_is_any_case(found.name, field))
			return unfolded(arena, found.value);
	return NULL;
}

static void keep_first(struct arena *arena, const char **slot, struct slice value)
{
	if (!*slot)
		*slot = unfolded(arena, value);
}

static void take_field(struct arena *arena, struct field field, struct metadata *out)
{
	if (slice_is_any_case(field.name, "Metadata-Version"))
		keep_first(arena, &out->metadata_version, field.value);
	else if (slice_is_any_case(field.name, "Name"))
		keep_first(arena, &out->name, field.value);
	else if (slice_is_any_case(field.name, "Version"))
		keep_first(arena, &out->version, field.value);
	else if (slice_is_any_case(field.name, "Requires-Python"))
		keep_first(arena, &out->requires_python, field.value);
	else if (slice_is_any_case(field.name, "Requires-Dist"))
		VEC_PUSH(arena, &out->requires_dist, unfolded(arena, field.value));
	else if (slice_is_any_case(field.name, "Provides-Extra"))
		strings_add_once(arena, &out->provides_extra,
				 name_normalise(arena, unfolded(arena, field.value)));
	else if (slice_is_any_case(field.name, "Dynamic"))
		VEC_PUSH(arena, &out->dynamic, text_lower(arena, unfolded(arena, field.value)));
}

int metadata_parse(struct arena *arena, struct slice text, struct metadata *out, struct error *err)
{
	size_t count = 0;

	*out = (struct metadata){0};
	text = utf8_without_mark(text);
	for (struct field field; next_field(&text, &field);) {
		if (++count > MAX_FIELDS)
			return error_input(err, "the metadata has too many fields; the limit is %d",
					   MAX_FIELDS);
		if (field.value.length)
			take_field(arena, field, out);
	}
	if (!out->name || !out->version)
		return error_input(err, "the metadata has no '%s' field",
				   out->name ? "Version" : "Name");
	if (!out->metadata_version)
		out->metadata_version = "";
	return 0;
}

/* The marker that "[EXTRA:MARKER]" stands for. Either half may be missing. */
static const char *section_marker(struct arena *arena, const char *heading,
				  struct metadata *metadata)
{
	const char *at = heading + 1;
	const char *extra =
		name_normalise(arena, slice_dup(arena, slice_trim(scan_until(&at, ":]"))));
	const char *marker =
		*at == ':' && at[2] ? arena_strndup(arena, at + 1, strlen(at) - 2) : NULL;

	if (!*extra)
		return marker;
	strings_add_once(arena, &metadata->provides_extra, extra);
	return markers_both(arena, marker, arena_printf(arena, "extra == \"%s\"", extra));
}

static const char *with_marker(struct arena *arena, const char *requirement, const char *marker)
{
	const char *own = strstr(requirement, strchr(requirement, '@') ? " ;" : ";");
	const char *end = own ? own : requirement + strlen(requirement);

	if (!marker)
		return requirement;
	if (own && strchr(own, ';')[1])
		marker = markers_both(arena, strchr(own, ';') + 1, marker);
	return arena_printf(arena, "%.*s ; %s", (int)(end - requirement), requirement, marker);
}

static bool is_over_limits(struct slice text)
{
	size_t count = 0;

	for (struct slice line; slice_next(&text, '\n', &line);)
		if (++count > MAX_FIELDS || line.length > MAX_EGG_LINE)
			return true;
	return false;
}

void metadata_add_egg_requires(struct arena *arena, struct slice text, struct metadata *metadata)
{
	const char *marker = NULL;

	if (is_over_limits(text))
		return;
	for (struct slice written; slice_next(&text, '\n', &written);) {
		const char *line = slice_dup(arena, slice_trim(written));

		if (line[0] == '[' && text_ends(line, "]"))
			marker = section_marker(arena, line, metadata);
		else if (line[0] && line[0] != '#')
			VEC_PUSH(arena, &metadata->requires_dist, with_marker(arena, line, marker));
	}
}
