/* A page of help, which can be printed for a terminal or written as roff. It lives in its arena. */
#pragma once

#include "base/text.h"

enum block_kind {
	BLOCK_HEADING,
	BLOCK_PARAGRAPH,
	BLOCK_COMMAND, /* never wrapped, so that it can be pasted */
	BLOCK_ENTRY,   /* a term and its meaning */
};

struct block {
	enum block_kind kind;
	const char *text, *term;
};

struct page {
	struct arena *arena;
	const char *name; /* "envd-install" */
	const char *summary;
	struct VEC(struct block) blocks;
};

/* Adds a block for each line of the text, which may be NULL. */
void page_add(struct page *page, enum block_kind kind, const char *lines);
void page_add_entry(struct page *page, const char *term, const char *text);

/* On stdout, wrapped to its width. */
void page_print(const struct page *page);
/* For section 1, in the macros of man(7). */
NEVER_NULL const char *page_roff(const struct page *page);
