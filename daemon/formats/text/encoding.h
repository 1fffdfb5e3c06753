/* Text files as people save them. */
#pragma once

#include <stdint.h>

#include "base/text.h"

/*
 * For a file in which every byte may matter, such as a lock's path or a password: NUL-terminated,
 * converted to UTF-8 if it is UTF-16 or UTF-32, and with no byte order mark. Nothing else changes.
 */
NEVER_NULL const char *text_as_written(struct arena *arena, struct slice bytes);

/*
 * For settings: valid UTF-8 with '\n' line ends. A byte that is not UTF-8 is taken as Latin-1, so
 * that a comment in a legacy encoding does not spoil the file. Pasted no-break, ideographic and
 * zero-width spaces are made plain where a value is about to start, and stay within one.
 */
NEVER_NULL const char *text_as_utf8(struct arena *arena, struct slice bytes);
/* For prose and requirements: the same, with pasted spaces made plain everywhere. */
NEVER_NULL const char *text_decode(struct arena *arena, struct slice bytes);

/*
 * The length of the UTF-8 sequence that starts `text`, and its value; 0 if there is no valid one.
 */
size_t utf8_read(struct slice text, uint32_t *code_point);
/* A surrogate, or a value past U+10FFFF, is written as U+FFFD. */
void utf8_write(struct buffer *out, uint32_t code_point);
/* The text after its byte order mark, if it has one. */
struct slice utf8_without_mark(struct slice text);
