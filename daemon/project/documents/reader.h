/*
 * Private to documents/. read.c chooses the documents. page.c and dockerfile.c walk them, and give
 * their prose to statements.c and their commands to a `struct terminal`, which follows what a shell
 * would do without running anything. Each need is filed under a rank, and read.c then lists the
 * needs by rank.
 */
#pragma once

#include "formats/text/markup.h"
#include "formats/text/shell.h"
#include "project/documents.h"

enum {
	DOCUMENT_MAX_BYTES = 1 << 20,
	/* These hold for all documents together. What lies beyond one is passed over. */
	DOCUMENTS_MAX_FILES = 200,
	DOCUMENTS_MAX_WORK = 8 << 20, /* bytes of text read and of words expanded */
	DOCUMENTS_MAX_RESULTS = 2000, /* of each kind */
};

/* In the names of pages that say how to start the project, and only in passing what to install. */
#define USAGE_PAGE_WORDS "train*|usage|inference|demo"

/* Where a need was found, from the most trustworthy place to the least. */
enum rank {
	RANK_README,
	RANK_PAGE,
	RANK_SCRIPT,
	RANK_DOCKERFILE,
	RANK_STATEMENT, /* prose such as "tested with PyTorch 1.4", in a section on installing */
	RANK_OPTIONAL_COMMAND,
	RANK_PASSING_STATEMENT, /* such prose anywhere else */
	RANK_OTHER_PLATFORM,
	RANK_COUNT,
};

/* A place in a document, and what the text around it says about it. */
struct passage {
	const char *file;
	int line;
	enum rank rank; /* of a command here, unless one of the next two lowers it */
	bool is_optional;
	bool is_for_other_platform;
};

struct document_reader {
	struct arena *arena;
	const struct matrix *matrix;
	const struct project_tree *tree;
	struct documents *out;
	struct map folders; /* each that has a file of the tree in or below it */
	struct strings top_folders;
	struct map submodules;     /* their folders, which may still be empty */
	struct strings candidates; /* the files that might be documents, by their names */
	struct map known_packages; /* the distributions that the matrix has a row for */
	struct strings own_names;  /* what the project is called, normalised */
	const char *title;         /* the README's first heading */
	struct VEC(struct project_need) needs[RANK_COUNT];
	struct strings manifests[RANK_COUNT];
	struct map scripts_read;
	size_t need_count, files, work;
	/* A better source has said how to install, so packages from this file are only optional. */
	bool has_instructions;
	bool has_install_page;
};

/* A repository that the commands have cloned. */
struct clone {
	const char *path;
	const char *url; /* NULL for the project itself */
	const char *name, *revision;
	bool is_installed;
};

struct clones VEC(struct clone);

/* Paths in commands are followed as text, with the project imagined at this path. */
#define PROJECT_PATH "/\002/\002/\002/project"

/* The state of an imagined shell in which the commands of one page, script or Dockerfile run. */
struct terminal {
	struct document_reader *reader;
	struct passage passage;
	const char *folder, *previous_folder; /* absolute */
	struct map variables;
	struct strings exported;  /* names */
	struct strings assigned;  /* NAME=VALUE before the present command */
	struct strings arguments; /* of the script */
	struct clones *clones;
	int depth; /* of scripts that run scripts */
	bool lists_runs;
	bool clones_project; /* the prose above says "clone this repository" */
};

/* read.c */

/* NULL if it cannot be read, or a limit has been reached. */
const char *document_load(struct document_reader *reader, const char *path);
/* False once the limit on work is reached. */
bool document_spend(struct document_reader *reader, size_t bytes);
/* "FILE:LINE". It also adds the file to out->needs.paths. */
NEVER_NULL const char *document_origin(struct document_reader *reader,
				       const struct passage *passage);
enum rank document_rank(const struct passage *passage);
void document_need(struct document_reader *reader, const struct passage *passage, enum rank rank,
		   enum need_kind kind, const char *text);
/* Whether the matrix knows the package, so that the public index has the one that is meant. */
bool document_knows(const struct document_reader *reader, const char *name);

/* page.c */

/* Adds the targets of the links that lead to instructions to *links. */
void document_read_page(struct document_reader *reader, const char *path, enum rank rank,
			struct strings *links);
bool document_names_other_platform(const char *text);

/* statements.c */

/* Versions of Python, CUDA and the frameworks in plain text that starts at the passage. */
void document_read_statements(struct document_reader *reader, struct passage passage,
			      enum rank rank, const char *text);
/* An item of a list of dependencies, as plain text. */
void document_read_item(struct document_reader *reader, struct passage passage, const char *text);
/* A block of code with a requirement on each line. False if it is anything else. */
bool document_read_list(struct document_reader *reader, struct passage passage, const char *text,
			bool is_for_pip);

/* shell.c */

struct terminal terminal_open(struct document_reader *reader, const char *file, enum rank rank);
void terminal_read(struct terminal *terminal, const char *text, int line,
		   enum shell_dialect dialect);
void terminal_read_script(struct terminal *terminal, const char *file, struct strings arguments);
/* Adds a need that the present command states. */
void terminal_need(const struct terminal *terminal, enum need_kind kind, const char *text);
/* Takes NAME=VALUE as it is written. */
void terminal_assign(struct terminal *terminal, const char *word, bool exports);

/* paths.c */

/* Absolute, with no "." or ".." part. */
NEVER_NULL const char *terminal_path(const struct terminal *terminal, const char *word);
/* The other repository that an absolute path lies in, or NULL. */
struct clone *terminal_clone_at(const struct terminal *terminal, const char *path);
/* These give a path from the project's root, or NULL if the tree has no such thing. */
const char *terminal_find_folder(const struct terminal *terminal, const char *word);
/* Also sets *folder to the folder from which the word leads to that file. */
const char *terminal_find_file(const struct terminal *terminal, const char *word,
			       const char **folder);
void terminal_change_folder(struct terminal *terminal, const char *word);
void terminal_git(struct terminal *terminal, struct strings words);
/* The normalised name of the repository at a URL. */
NEVER_NULL const char *repository_name(struct arena *arena, const char *url);

/* installs.c. The words are those after the program's name. */

void terminal_pip(struct terminal *terminal, struct strings words);
void terminal_conda(struct terminal *terminal, struct strings words);

/* programs.c */

/* Any command but the shell's own. */
void terminal_program(struct terminal *terminal, struct strings words);
/* Installs or compiles the folder, which may be another repository's. */
void terminal_build(struct terminal *terminal, const char *word, bool in_place,
		    struct strings extras);

/* dockerfile.c */

void document_read_dockerfile(struct document_reader *reader, const char *path);

/* date.c */

/* `readme` may be NULL. */
void document_find_date(struct document_reader *reader, const char *readme);

static inline struct strings words_after(struct strings words, size_t count)
{
	return count < words.count ? (struct strings){words.items + count, words.count - count, 0}
				   : (struct strings){0};
}

static inline const char *word_at(struct strings words, size_t index)
{
	return index < words.count ? words.items[index] : "";
}
