/* From a manifest's bytes to its text, or to a TOML document. */
#include "base/file.h"
#include "formats/text/encoding.h"
#include "formats/text/scan.h"
#include "formats/text/toml.h"
#include "formats/web/url.h"
#include "project/readers/reader.h"

/* What ends a path in a requirements file, TOML or YAML. */
#define WORD_ENDS " \t\r\n\"'[=@"

enum {
	MAX_FILE_BYTES = 64 << 20
};

static bool names_a_file(struct arena *arena, const char *path, const char *word)
{
	const char *local = url_to_path(arena, word);

	return path_exists(local ? local : word) || path_exists(path_beside(arena, path, word));
}

static bool is_ascii(struct slice word)
{
	for (size_t i = 0; i < word.length; i++)
		if (!isascii(word.data[i]))
			return false;
	return true;
}

int manifest_decode(struct arena *arena, const char *path, struct slice bytes, const char **out,
		    struct error *err)
{
	struct buffer text = {.arena = arena};
	const char *written;

	if (text_from_file(arena, bytes, &written, err) < 0)
		return error_context(err, "%s", path);
	for (const char *at = written; *at; scan_while(&at, WORD_ENDS)) {
		const struct slice word = scan_until(&at, WORD_ENDS);

		if (!is_ascii(word) && names_a_file(arena, path, slice_dup(arena, word))) {
			buffer_puts(&text, text_decode(arena, slice_between(written, word.data)));
			buffer_add(&text, word.data, word.length);
			written = at;
		}
	}
	buffer_puts(&text, text_decode(arena, slice_of(written)));
	*out = buffer_text(&text);
	return 0;
}

/* A comment in a legacy encoding may hold control characters, which TOML and YAML forbid. */
static uint32_t control_to_space(uint32_t code)
{
	return (code < ' ' && code != '\n' && code != '\t') || (code >= 0x7f && code < 0xa0) ? ' '
											     : code;
}

int manifest_load_text(struct arena *arena, const char *path, const char **out, struct error *err)
{
	struct slice bytes;

	if (file_read(arena, path, MAX_FILE_BYTES, &bytes, err) < 0)
		return error_reclassify(err, STATUS_USAGE, CAUSE_BAD_INPUT);
	if (manifest_decode(arena, path, bytes, out, err) < 0)
		return -1;
	*out = utf8_map(arena, *out, control_to_space);
	return 0;
}

/* The readers search tables and lists from end to end. */
static int check_lengths(const cJSON *value, const char *key, struct error *err)
{
	const cJSON *member;

	if (cJSON_GetArraySize(value) > NEEDS_MAX_ITEMS)
		return error_input(err, "'%s' has too many entries; the limit is %d", key,
				   NEEDS_MAX_ITEMS);
	cJSON_ArrayForEach(member, value)
		if (check_lengths(member, member->string ? member->string : key, err) < 0)
			return -1;
	return 0;
}

int manifest_parse_toml(struct arena *arena, const char *path, const char *text, cJSON **out,
			struct error *err)
{
	if (toml_parse(arena, slice_of(text), out, err) < 0)
		return -1;
	return check_lengths(*out, path_name(path), err);
}
