/*
 * Private to requirements_txt.c: its lines as pip takes them apart, and repairs for those that pip
 * would refuse.
 */
#pragma once

#include "project/needs.h"

/* Joins the lines that end in a backslash, and counts them. A comment's line never continues. */
char *pip_next_line(struct arena *arena, struct slice *rest, size_t *lines_read);
/* The first `mark` that starts a word, or else the end of the text. */
char *pip_find_word(char *text, char mark);
/* Splits as a shell would, with quotes and backslashes. */
int pip_split_words(struct arena *arena, const char *at, struct strings *words, struct error *err);
/* Rewrites "URL#egg=NAME&MORE ; MARKER" as "NAME @ URL#MORE ; MARKER". */
const char *pip_name_by_egg(struct arena *arena, const char *text);

/* pip_repair.c */

/*
 * Adds to *out what a line of the file at `path` means, with any relative path starting at the
 * current folder. Fails if the meaning is in doubt.
 */
int requirement_repair(struct arena *arena, const char *path, struct project_need need,
		       struct project_needs *out, struct error *err);
