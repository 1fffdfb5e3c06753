/* Chooses the documents, reads them in order, and ranks what they say. */
#include <fnmatch.h>

#include "base/error.h"
#include "base/file.h"
#include "formats/python/requirement.h"
#include "formats/text/scan.h"
#include "formats/web/url.h"
#include "project/documents/reader.h"

/* Paths are matched in any case, and "*([!/])" stays within one name. */
#define PAGE_ENDING "?(.md|.rst|.txt)"
#define PAGE_FOLDER "?(@(doc|docs|readme)/?(en/|source/))"
#define INSTALL_PAGE PAGE_FOLDER "install?(ation|ing)" PAGE_ENDING
#define STARTING_PAGE PAGE_FOLDER "get?(ting)?([-_])started" PAGE_ENDING
#define INSTALL_SCRIPT                                                                             \
	"?(script?(s)/)@(install*([!/])|setup*([!/])|?(*([!/])[-_])@(env|environment|install)"     \
	"?([-_]setup)).@(sh|bash)"
#define DOCKERFILE "?(docker/)@(dockerfile?([-_.]*([!/]))|*([!/]).dockerfile|containerfile)"

enum {
	MOST_LINKED_PAGES = 12,
	LONGEST_PATH = 300,
};

bool document_spend(struct document_reader *reader, size_t bytes)
{
	reader->work += bytes;
	return reader->work <= DOCUMENTS_MAX_WORK;
}

static const char *file_text(const struct document_reader *reader, const char *path)
{
	return project_text(reader->arena, path_join(reader->arena, reader->tree->root, path),
			    DOCUMENT_MAX_BYTES);
}

const char *document_load(struct document_reader *reader, const char *path)
{
	const char *text;

	if (++reader->files > DOCUMENTS_MAX_FILES || !document_spend(reader, 0) ||
	    cancel_check(IGNORE_ERROR) < 0)
		return NULL;
	text = file_text(reader, path);
	return text && document_spend(reader, strlen(text)) ? text : NULL;
}

const char *document_origin(struct document_reader *reader, const struct passage *passage)
{
	strings_add_once(reader->arena, &reader->out->needs.paths, passage->file);
	return arena_printf(reader->arena, "%s:%d", passage->file, passage->line);
}

enum rank document_rank(const struct passage *passage)
{
	if (passage->is_for_other_platform)
		return RANK_OTHER_PLATFORM;
	return passage->is_optional ? RANK_OPTIONAL_COMMAND : passage->rank;
}

void document_need(struct document_reader *reader, const struct passage *passage, enum rank rank,
		   enum need_kind kind, const char *text)
{
	const bool is_package = kind == NEED_PACKAGE || kind == NEED_CONDA;

	if (passage->is_for_other_platform)
		rank = RANK_OTHER_PLATFORM;
	if (text_has_control(text) || reader->need_count++ >= DOCUMENTS_MAX_RESULTS)
		return;
	VEC_PUSH(reader->arena, &reader->needs[rank],
		 (struct project_need){.kind = kind,
				       .text = text,
				       .origin = arena_printf(reader->arena, "%s:%d", passage->file,
							      passage->line),
				       .strength = STRENGTH_DOCUMENTATION,
				       .is_optional = passage->is_optional ||
						      passage->is_for_other_platform ||
						      (is_package && reader->has_instructions)});
}

bool document_knows(const struct document_reader *reader, const char *name)
{
	return path_matches("torch?(vision|audio|text)", name) ||
	       map_get(&reader->known_packages, name) ||
	       matrix_find_recipe(reader->matrix, matrix_canonical_name(reader->matrix, name));
}

static void list_known_packages(struct document_reader *reader)
{
	const struct name_tables *names = &reader->matrix->names;

	VEC_EACH(row, &names->imports)
		VEC_EACH(name, &row->distributions)
			map_put(reader->arena, &reader->known_packages, *name, *name);
	VEC_EACH(row, &names->packages)
		if (row->kind == NAME_MISTAKEN)
			map_put(reader->arena, &reader->known_packages, row->name, row->name);
}

static void list_folders(struct document_reader *reader)
{
	const struct strings submodules = tree_submodule_folders(reader->arena, reader->tree);

	map_put(reader->arena, &reader->folders, "", "");
	VEC_EACH(file, &reader->tree->files) {
		for (const char *folder = *file; strchr(folder, '/');) {
			folder = path_parent(reader->arena, folder);
			if (!map_add_key(reader->arena, &reader->folders, folder))
				break;
			if (!strchr(folder, '/'))
				VEC_PUSH(reader->arena, &reader->top_folders, folder);
		}
	}
	VEC_EACH(path, &submodules) {
		map_put(reader->arena, &reader->submodules, *path, *path);
		map_put(reader->arena, &reader->folders, *path, *path);
	}
}

/* The first value of a "KEY = VALUE" line, which need not be valid in the file's own format. */
static const char *first_value(struct document_reader *reader, const char *file, const char *key)
{
	for (const char *at = file_text(reader, file); at && *at; scan_until(&at, "\n")) {
		scan_spaces(&at);
		scan_text(&at, "setup(");
		if (scan_text(&at, key) && scan_while(&at, " =\"'").length)
			return slice_dup(reader->arena, scan_until(&at, SPACES "\"',"));
	}
	return NULL;
}

/* A README tells people to clone the project and to install its release. Neither is a need. */
static void list_own_names(struct document_reader *reader)
{
	static const char *const manifests[] = {"pyproject.toml", "setup.cfg", "setup.py"};
	struct arena *arena = reader->arena;
	const char *folder = name_normalise(arena, path_name(reader->tree->root));
	const char *remote = first_value(reader, ".git/config", "url");

	if (path_matches("*-@(main|master)", folder))
		folder = slice_dup(arena, slice_between(folder, strrchr(folder, '-')));
	VEC_PUSH(arena, &reader->own_names, folder);
	if (remote)
		VEC_PUSH(arena, &reader->own_names, repository_name(arena, remote));
	for (size_t i = 0; i < COUNT_OF(manifests); i++) {
		const char *name = first_value(reader, manifests[i], "name");

		if (name)
			VEC_PUSH(arena, &reader->own_names, name_normalise(arena, name));
	}
}

/* Patterns are slow, and a project may have a hundred thousand files. */
static void list_candidates(struct document_reader *reader)
{
	VEC_EACH(file, &reader->tree->files)
		if (strlen(*file) < LONGEST_PATH && !text_ends(*file, ".py") &&
		    text_mentions(path_name(*file),
				  "readme*|install*|get*|setup*|env*|dockerfile*|containerfile"))
			VEC_PUSH(reader->arena, &reader->candidates, *file);
}

static struct strings files_like(const struct document_reader *reader, const char *pattern)
{
	struct strings found = {0};

	VEC_EACH(file, &reader->candidates)
		if (fnmatch(pattern, *file, FNM_EXTMATCH | FNM_CASEFOLD) == 0)
			VEC_PUSH(reader->arena, &found, *file);
	return found;
}

static const char *find_readme(const struct document_reader *reader)
{
	static const char *const choices[] = {
		"readme[-_.]@(en|eng|english|en[-_]us)" PAGE_ENDING,
		"readme.md",
		"readme" PAGE_ENDING,
		"readme*([!/])",
		"doc?(s)/readme" PAGE_ENDING,
	};

	for (size_t i = 0; i < COUNT_OF(choices); i++) {
		const struct strings found = files_like(reader, choices[i]);

		if (found.count)
			return found.items[0];
	}
	return NULL;
}

/* NULL unless the link leads to a page about the whole project, and not about one of its parts. */
static const char *linked_page(struct document_reader *reader, const char *readme, const char *link)
{
	struct arena *arena = reader->arena;
	const struct terminal terminal = terminal_open(reader, readme, RANK_README);
	const char *blob = strstr(link, "/blob/"), *folder, *page, *lower;

	if (blob && strchr(blob + strlen("/blob/"), '/') &&
	    strings_contain(&reader->own_names,
			    repository_name(arena, slice_dup(arena, slice_between(link, blob)))))
		link = strchr(blob + strlen("/blob/"), '/');
	if (strstr(link, "://"))
		return NULL;
	link = url_decode(arena, url_without_fragment(arena, link + (*link == '/')));
	page = terminal_find_file(&terminal, link, &folder);
	if (!page)
		return NULL;
	lower = text_lower(arena, page);
	return path_matches("*.@(md|rst)", lower) && !text_starts(path_name(lower), "readme") &&
			       !document_names_other_platform(lower) &&
			       !text_mentions(lower,
					      "example*|third*|3rd*|vendor*|extern*|projects|"
					      "zh|cn|faq|changelog|contributing|zoo|data*")
		       ? page
		       : NULL;
}

static void read_pages(struct document_reader *reader, const char *readme)
{
	struct strings pages = files_like(reader, INSTALL_PAGE), links = {0};
	const struct strings starting = files_like(reader, STARTING_PAGE);
	const size_t most = pages.count + starting.count + MOST_LINKED_PAGES;

	reader->has_install_page = pages.count > 0;
	if (readme)
		document_read_page(reader, readme, RANK_README, &links);
	strings_extend(reader->arena, &pages, &starting);
	for (size_t i = 0; i < links.count && i < DOCUMENTS_MAX_RESULTS && pages.count < most;
	     i++) {
		const char *page = linked_page(reader, readme, links.items[i]);

		if (page)
			strings_add_once(reader->arena, &pages, page);
	}
	VEC_EACH(page, &pages)
		document_read_page(reader, *page, RANK_PAGE, &links);
}

static bool says_how_to_install(const struct document_reader *reader, enum rank last)
{
	for (enum rank rank = 0; rank <= last; rank++) {
		if (reader->manifests[rank].count)
			return true;
		VEC_EACH(need, &reader->needs[rank])
			if ((need->kind == NEED_PACKAGE || need->kind == NEED_CONDA) &&
			    !path_matches("python?([=<>]*)", need->text))
				return true;
	}
	VEC_EACH(build, &reader->out->builds)
		if (!*build->folder && !build->is_optional)
			return true;
	return false;
}

static void read_scripts_and_dockerfiles(struct document_reader *reader)
{
	const struct strings scripts = files_like(reader, INSTALL_SCRIPT);
	const struct strings dockerfiles = files_like(reader, DOCKERFILE);

	reader->has_instructions = says_how_to_install(reader, RANK_SCRIPT);
	VEC_EACH(script, &scripts) {
		struct terminal terminal = terminal_open(reader, *script, RANK_SCRIPT);

		terminal.passage.is_for_other_platform = document_names_other_platform(*script);
		terminal.passage.is_optional = text_mentions(*script, "dev|doc*|test*|optional|ci");
		if (!map_get(&reader->scripts_read, *script))
			terminal_read_script(&terminal, *script, (struct strings){0});
	}
	VEC_EACH(file, &dockerfiles) {
		reader->has_instructions = says_how_to_install(reader, RANK_DOCKERFILE);
		document_read_dockerfile(reader, *file);
	}
}

static void gather_needs(struct document_reader *reader, enum rank last)
{
	struct arena *arena = reader->arena;
	struct project_needs *needs = &reader->out->needs;
	struct map places = {0};

	for (enum rank rank = 0; rank <= last; rank++) {
		VEC_EACH(need, &reader->needs[rank]) {
			const char *key = arena_printf(arena, "%d %s", need->kind, need->text);
			const size_t *place = map_get(&places, key);

			if (place) {
				needs->entries.items[*place].is_optional &= need->is_optional;
				continue;
			}
			map_put(arena, &places, key,
				arena_memdup(arena, &needs->entries.count, sizeof(size_t)));
			VEC_PUSH(arena, &needs->entries, *need);
			strings_add_once(
				arena, &needs->paths,
				slice_dup(arena,
					  slice_between(need->origin, strrchr(need->origin, ':'))));
		}
	}
}

/* A Dockerfile's or an optional step's files count only where nothing better names any. */
static void gather_manifests(struct document_reader *reader)
{
	struct strings *manifests = &reader->out->manifests;

	for (enum rank rank = 0; rank < RANK_OTHER_PLATFORM; rank++) {
		if (rank > RANK_SCRIPT &&
		    (manifests->count ||
		     (rank > RANK_DOCKERFILE && says_how_to_install(reader, rank - 1))))
			return;
		VEC_EACH(file, &reader->manifests[rank])
			strings_add_once(reader->arena, manifests, *file);
	}
}

int documents_read(struct arena *arena, const struct matrix *matrix,
		   const struct project_tree *tree, struct documents *out, struct error *err)
{
	struct document_reader reader = {
		.arena = arena, .matrix = matrix, .tree = tree, .out = out};
	const char *readme;

	*out = (struct documents){0};
	list_candidates(&reader);
	readme = find_readme(&reader);
	list_folders(&reader);
	list_own_names(&reader);
	list_known_packages(&reader);
	document_find_date(&reader, readme);
	read_pages(&reader, readme);
	read_scripts_and_dockerfiles(&reader);
	gather_needs(&reader, says_how_to_install(&reader, RANK_OPTIONAL_COMMAND)
				      ? RANK_PASSING_STATEMENT
				      : RANK_OTHER_PLATFORM);
	gather_manifests(&reader);
	return cancel_check(err);
}
