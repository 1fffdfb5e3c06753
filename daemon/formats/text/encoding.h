/*
 * Text files as people save them. A byte order mark selects UTF-16 or UTF-32, and any other file is
 * taken for UTF-8: nothing is guessed. All decoding and encoding is done by iconv.
 *
 * Results are NUL-terminated and live in the arena. Any thread may call.
 */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/text.h"

/*
 * For a file in which every byte may matter, as in a path or a password. The mark is removed, and
 * bytes that are not UTF-8 stay as they are. A file that holds NUL, as UTF-16 with no mark does, is
 * bad input.
 */
int text_from_file(struct arena *arena, struct slice bytes, const char **out, struct error *err);
/*
 * For prose, code and requirements: always gives valid UTF-8 with '\n' line ends, and makes pasted
 * spaces plain. Bytes that are not UTF-8 become U+FFFD, so that a comment in another encoding does
 * not spoil the file.
 */
NEVER_NULL const char *text_decode(struct arena *arena, struct slice bytes);
/*
 * For settings: gives '\n' line ends, and makes pasted spaces plain only where a key or a value is
 * about to start. Within a value they may be part of a path.
 */
NEVER_NULL const char *text_plain_settings(struct arena *arena, const char *text);
/*
 * Steps over a no-break, ideographic or zero-width space, as text copied from a web page has them,
 * and gives what it stands for: " " or "". Gives NULL if none comes next.
 */
const char *scan_pasted_space(const char **at);

/*
 * Gives valid UTF-8, in which each character has been passed through `replace`, unless that is
 * NULL. It gets U+FFFD for each byte that is not UTF-8, and returns 0 to drop a character.
 */
NEVER_NULL const char *utf8_map(struct arena *arena, const char *text,
				uint32_t (*replace)(uint32_t character));
/* The number of the first line that is not UTF-8, or 0 if all are. */
size_t utf8_invalid_line(const char *text);
/* Whether it is UTF-8 with no control character, and no U+FFFD left by an earlier decoding. */
bool utf8_is_printable(const char *text);
/* For escapes such as "\u00e9". A surrogate, or a value past U+10FFFF, is written as U+FFFD. */
void utf8_write(struct buffer *out, uint32_t code_point);
/* The text after its byte order mark, if it has one. */
struct slice utf8_without_mark(struct slice text);
