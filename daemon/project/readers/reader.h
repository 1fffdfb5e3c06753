/*
 * Private to readers/ and manifests/: one manifest or lock that is being read, and the steps that
 * all formats share. To add a format, write a file here with a function that calls reader_add() for
 * each need, declare it below, and give it a row in table.c.
 */
#pragma once

#include "formats/python/specifier.h"
#include "project/manifests.h"

/* In the order in which they are read: those that pin come before those that give ranges. */
enum manifest_kind {
	MANIFEST_REQUIREMENTS,
	MANIFEST_CONDA,
	MANIFEST_PIPFILE,
	MANIFEST_PACKAGE, /* pyproject.toml, setup.cfg or setup.py */
	MANIFEST_CONSTRAINTS,
	MANIFEST_PYTHON_VERSION,
	MANIFEST_LOCK,
};

/* What the readers share during discovery, when envd has found the files itself. */
struct discovery {
	bool has_gpu;
	const char *lock_date;
	struct strings notes;
	struct project_needs
		/*
		 * Needs from unchosen files and extras, which count only if the code imports them.
		 */
		version_hints;
};

struct manifest_reader {
	struct arena *arena;
	const char *path;
	struct project_choice *choice;
	struct project_needs *out;
	struct error *err;
	struct discovery *discovery; /* NULL for a file that the user named */
	/* These go into the needs that are added next. */
	enum strength strength;
	size_t line;
	bool has_cuda; /* the file has named a CUDA for torch, and only the first counts */
};

/* table.c */

/* False unless every file of this name is a manifest or a lock, whose kind *out then is. */
bool manifest_kind_of_name(const char *name, enum manifest_kind *out);
/* Reads the file at reader->path, which discovery has found and taken for this kind. */
int reader_read_found(struct manifest_reader *reader, enum manifest_kind kind);

/* load.c */

/*
 * Decodes as text_decode() does, but keeps the bytes of any word that names an existing file or
 * folder, from the current folder or from that of `path`. Fails for a file that is not text.
 */
int manifest_decode(struct arena *arena, const char *path, struct slice bytes, const char **out,
		    struct error *err);
/* Reads and decodes the file, and makes a space of each control character. */
int manifest_load_text(struct arena *arena, const char *path, const char **out, struct error *err);
/* toml_parse(), with a limit on the length of each table and list. */
int manifest_parse_toml(struct arena *arena, const char *path, const char *text, cJSON **out,
			struct error *err);

/* The readers that table.c lists, and what they share with one another. */

/* Also for lines that stand within another file, starting at from->line. */
int requirements_read(struct manifest_reader *from, const char *text);
int environment_file_read(struct manifest_reader *reader, const char *text);
int conda_list_read(struct manifest_reader *reader, const char *text);
int conda_lock_read(struct manifest_reader *reader, const char *text);
int pyproject_file_read(struct manifest_reader *reader, const cJSON *document);
int setup_file_read(struct manifest_reader *reader, const char *text);
int pipfile_read(struct manifest_reader *reader, const cJSON *document);
int pipfile_lock_read(struct manifest_reader *reader, const char *text);
int pylock_read(struct manifest_reader *reader, const cJSON *document);
int uv_lock_read(struct manifest_reader *reader, const cJSON *document);
int poetry_lock_read(struct manifest_reader *reader, const cJSON *document);
int python_version_read(struct manifest_reader *reader);

/* Whether a YAML file is conda-lock's, which may have any name. */
bool is_conda_lock(const char *text);
/* The tables below [tool.poetry]. Without `with_main`, only its groups. */
int poetry_read(struct manifest_reader *reader, const cJSON *poetry, bool with_main);
/* A constraint of Poetry's, as PEP 440; one with alternatives gives the empty set. */
int poetry_constraint(struct manifest_reader *reader, const char *text, struct specifiers *out);
/* The same for Python's versions, as a marker; NULL for any. */
int poetry_python_marker(struct manifest_reader *reader, const char *constraint, const char **out);
/* "NAME=VERSION=BUILD" for the URL of a conda package; NULL if it is none. */
const char *conda_spec_of_url(struct arena *arena, const char *url);

/* reader.c */

/* Adds "REQUIREMENT ; MARKER", where the marker may be NULL. The pointer lasts until the next. */
NEVER_NULL struct project_need *reader_add(struct manifest_reader *reader, const char *requirement,
					   const char *marker);
PRINTF_LIKE(2) void reader_unmet(struct manifest_reader *reader, const char *format, ...);
/* Notes that the file has this extra or group, and tells whether it was asked for. */
bool reader_offer(struct manifest_reader *reader, struct project_parts *parts, const char *name);
/* An absent list is empty; anything but a list of strings is an error. */
int reader_strings(struct manifest_reader *reader, const cJSON *table, const char *key,
		   struct strings *out);
/* A path as the file means it: relative to its own folder. */
NEVER_NULL const char *reader_path(const struct manifest_reader *reader, const char *path);
/* The URL for a table with `git`, `path` or `url`, as Poetry and uv write them; or NULL. */
const char *reader_location(const struct manifest_reader *reader, const cJSON *table);
/* The value of the key if that is a table, and else NULL, over which a loop does nothing. */
const cJSON *table_in(const cJSON *table, const char *key);
/* The strings of a list, as normalised names. */
struct strings names_in(struct arena *arena, const cJSON *table, const char *key);
/* For an entry that is one value or a list of them: the first for NULL, and then each next. */
const cJSON *next_variant(const cJSON *entry, const cJSON *previous);

/* The name that a requirement starts with, normalised. */
NEVER_NULL const char *leading_name(struct arena *arena, const char *text);
/* Adds a hash written as "sha256:HEX". NULL, and one of another kind, add nothing. */
int reader_add_hash(struct manifest_reader *reader, const char *written, struct strings *hashes);
/* Notes when a locked file was uploaded. NULL is allowed. */
void reader_note_upload(struct manifest_reader *reader, const char *time);

/* The VARIANT of one of PyTorch's indexes, which end in "/whl/VARIANT"; NULL for any other. */
const char *torch_index_variant(struct arena *arena, const char *url);
/* The text of a NEED_CUDA for "cu118" or "cpu"; NULL for other hardware. */
const char *cuda_of_variant(struct arena *arena, const char *variant);
/*
 * Takes an index that a file names. PyTorch's becomes a NEED_CUDA, a folder becomes a place to find
 * links, and any other becomes an extra index. If `package` is not NULL, the index serves only that
 * package, which comes from no other. For the public index, which a NULL `url` also means, envd
 * uses its own address.
 */
void reader_use_index(struct manifest_reader *reader, const char *url, const char *package);
/* The same for a package pinned by hash, whose index may be a mirror that cannot be reached. */
void reader_hint_index(struct manifest_reader *reader, const char *url, const char *package);
/* The same for a flat page or a folder of files. */
void reader_use_links(struct manifest_reader *reader, const char *place, const char *package);
/*
 * For a lock that does not say which of its pins the project asked for. Its needs start at `first`.
 * If the needs before them ask for packages, its pins of all other names become constraints.
 */
void needs_limit_unasked(struct arena *arena, struct project_needs *needs, size_t first);
