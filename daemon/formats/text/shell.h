/*
 * Shell commands as text: where each starts and ends, and what its words stand for. Nothing is ever
 * run. Any text is accepted, since people write commands loosely. Results live in the arena.
 */
#pragma once

#include "base/map.h"
#include "base/text.h"

enum {
	SHELL_MAX_WORDS = 1000, /* in a command; the rest are dropped */
	SHELL_MAX_WORD = 1024,  /* bytes; a longer word is unknown */
	SHELL_MAX_DEPTH = 32,   /* of substitutions and of blocks */
};

enum shell_dialect {
	SHELL_SCRIPT,
	/* As typed in a README: with prompts and <placeholders>, and a quote ends with its line. */
	SHELL_PAGE,
};

enum shell_kind {
	SHELL_SIMPLE,
	SHELL_IF,       /* its words are the condition */
	SHELL_CASE,     /* its words are "SUBJECT in" */
	SHELL_BRANCH,   /* "elif" and its condition, "else", or a case's patterns */
	SHELL_LOOP,     /* "for", "while" or "until", and what follows that word */
	SHELL_GROUP,    /* "{", which may be a function's body */
	SHELL_SUBSHELL, /* "(" */
	SHELL_END,      /* of any of the blocks above */
};

struct shell_command {
	enum shell_kind kind;
	/* As written, without redirections. The ">=1.7" of "torch>=1.7" is not taken for one. */
	struct strings words;
	int line;
	bool is_fallback;    /* it follows "||" */
	const char *comment; /* the last above it, with no blank line between; or NULL */
	const char *remark;  /* the comment at the end of its line, or NULL */
};

struct shell_commands VEC(struct shell_command);

struct shell_commands shell_parse(struct arena *arena, const char *text, int first_line,
				  enum shell_dialect dialect);

/* shell_words.c */

/*
 * Stands on both sides of what cannot be known without running something, such as a variable that
 * is not set. Two uses of one variable give the same text.
 */
#define SHELL_UNKNOWN "\001"

/* The end of the quotation or substitution that starts at `at`, or of its first character. */
NEVER_NULL const char *shell_skip(const char *at, enum shell_dialect dialect);
/*
 * Adds what a word stands for to *out: quotes are removed and variables are put in. If `splits`, an
 * unquoted variable may give several words. Of commands only pwd, dirname, realpath, readlink and
 * "cd X && pwd" are understood, on the variable PWD.
 */
void shell_expand(struct arena *arena, const char *word, const struct map *variables, bool splits,
		  struct strings *out);
/* The length of NAME if the word is NAME=VALUE, and otherwise 0. */
size_t shell_assigned_name(const char *word);

static inline bool shell_is_known(const char *word)
{
	return !strchr(word, SHELL_UNKNOWN[0]);
}
