/* Private to the readers of project files: one file being read, and the steps that they share. */
#pragma once

#include "base/json.h"
#include "base/text.h"
#include "formats/python/specifier.h"
#include "project/manifests.h"

/* What the readers share when the files were found, and not named by the user. */
struct discovery {
	bool has_gpu;
	const char *lock_date;
	struct strings notes;
	struct project_needs
		version_hints; /* from optional files and extras, which only lend versions */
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

/* Reads reader->path as whatever its name or its content says that it is. */
int reader_read(struct manifest_reader *reader);
/* The file's text as UTF-8, with no control characters. */
int manifest_load_text(struct arena *arena, const char *path, const char **out, struct error *err);
/* The same as TOML. Errors name the file. */
int manifest_load_toml(struct arena *arena, const char *path, cJSON **out, struct error *err);

/* project_reader_read() puts the file's name, and reader->line, before their errors. */
int pyproject_file_read(struct manifest_reader *reader, const cJSON *document);
int setup_file_read(struct manifest_reader *reader, const char *text);
int pipfile_read(struct manifest_reader *reader, const cJSON *document);
int pipfile_lock_read(struct manifest_reader *reader, const char *text);
int pylock_read(struct manifest_reader *reader, const cJSON *document);
int uv_lock_read(struct manifest_reader *reader, const cJSON *document);
int poetry_lock_read(struct manifest_reader *reader, const cJSON *document);
int conda_lock_read(struct manifest_reader *reader, const char *text);
/* Its errors name the file themselves. */
int environment_file_read(struct manifest_reader *reader, const char *text);

/* The tables below [tool.poetry]. Without `with_main`, only its groups. */
int poetry_read(struct manifest_reader *reader, const cJSON *poetry, bool with_main);
/* A constraint of Poetry's, as PEP 440; one with alternatives gives the empty set. */
int poetry_constraint(struct manifest_reader *reader, const char *text, struct specifiers *out);
/* The same for Python's versions, as a marker; NULL for any. */
int poetry_python_marker(struct manifest_reader *reader, const char *constraint, const char **out);
/* "NAME=VERSION=BUILD" for the URL of a conda package; NULL if it is none. */
const char *conda_spec_of_url(struct arena *arena, const char *url);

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
/* Either may be NULL, for "always". */
const char *markers_both(struct arena *arena, const char *a, const char *b);
/* "NAME[EXTRA,EXTRA]", or the name alone. */
NEVER_NULL const char *name_with_extras(struct arena *arena, const char *name,
					const struct strings *extras);
/* Adds a hash written as "sha256:HEX". NULL, and one of another kind, add nothing. */
int reader_add_hash(struct manifest_reader *reader, const char *written, struct strings *hashes);
/* Notes when a locked file was uploaded. NULL is allowed. */
void reader_note_upload(struct manifest_reader *reader, const char *time);

/* The VARIANT of one of PyTorch's indexes, which end in "/whl/VARIANT"; NULL for any other. */
const char *torch_index_variant(struct arena *arena, const char *url);
/* The text of a NEED_CUDA for "cu118" or "cpu"; NULL for other hardware. */
const char *cuda_of_variant(struct arena *arena, const char *variant);
/*
 * PyTorch's index becomes a NEED_CUDA, a folder a place to find links, and any other an extra
 * index. That serves only `package`, which then comes from no other index, or any package for NULL.
 * The public index, which a NULL address also means, is reached by envd's own address for it.
 */
void reader_use_index(struct manifest_reader *reader, const char *url, const char *package);
/* The same for a package that a lock pins by hash: its index may be a mirror that is out of reach.
 */
void reader_hint_index(struct manifest_reader *reader, const char *url, const char *package);
/* The same for a flat page or a folder of files. */
void reader_use_links(struct manifest_reader *reader, const char *place, const char *package);
/*
 * For a lock that does not say which of its pins were asked for, and that starts at the need
 * `first`. If the needs before it ask for packages, pins of other names become constraints.
 */
void needs_limit_unasked(struct arena *arena, struct project_needs *needs, size_t first);

/*
 * As text_decode() gives it, which mends pasted spaces. A word that names an existing file or
 * folder, from the current folder or from that of `path`, stays as it was written.
 */
NEVER_NULL const char *manifest_text(struct arena *arena, const char *path, struct slice bytes);
