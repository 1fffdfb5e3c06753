#include "project/readers/reader.h"

#include "base/file.h"
#include "formats/text/encoding.h"
#include "formats/text/scan.h"
#include "formats/web/url.h"

/* What ends a path in a requirements file, TOML or YAML. */
#define WORD_ENDS " \t\r\n\"'[=@"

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

const char *manifest_text(struct arena *arena, const char *path, struct slice bytes)
{
	const char *written = text_as_written(arena, bytes), *at = written;
	struct buffer text = {.arena = arena};

	if (is_ascii(bytes))
		return text_decode(arena, bytes);
	while (*at) {
		const struct slice word = scan_until(&at, WORD_ENDS);

		if (!is_ascii(word) && names_a_file(arena, path, slice_dup(arena, word))) {
			buffer_puts(&text, text_decode(arena, slice_between(written, word.data)));
			buffer_add(&text, word.data, word.length);
			written = at;
		}
		scan_while(&at, WORD_ENDS);
	}
	buffer_puts(&text, text_decode(arena, slice_of(written)));
	return buffer_text(&text);
}
