/* Where the paths in commands lead: into the project, into another clone, or nowhere. */
#include "base/file.h"
#include "formats/python/requirement.h"
#include "formats/text/scan.h"
#include "formats/web/url.h"
#include "project/documents/reader.h"

enum {
	LONGEST_PATH = 1024,
	MOST_CLONES = 100,
};

static bool is_absolute(const char *word)
{
	return is_one_of(*word, "/~{" SHELL_UNKNOWN) || text_starts(word, "path/to/");
}

static const char *join_path(struct document_reader *reader, const char *folder, const char *word)
{
	char path[LONGEST_PATH];
	size_t length = 0;
	const char *const texts[] = {is_absolute(word) ? "" : folder, word};

	for (size_t i = 0; i < COUNT_OF(texts); i++) {
		for (struct slice rest = slice_of(texts[i]), part; slice_next(&rest, '/', &part);) {
			if (slice_is(part, "..")) {
				while (length && path[--length] != '/')
					continue;
			} else if (length + part.length + 1 >= sizeof(path)) {
				return "/";
			} else if (part.length && !slice_is(part, ".")) {
				path[length++] = '/';
				memcpy(path + length, part.data, part.length);
				length += part.length;
			}
		}
	}
	return length && document_spend(reader, length) ? arena_strndup(reader->arena, path, length)
							: "/";
}

const char *terminal_path(const struct terminal *terminal, const char *word)
{
	return join_path(terminal->reader, terminal->folder, word);
}

static struct clone *last_clone_at(const struct terminal *terminal, const char *path)
{
	for (size_t i = terminal->clones->count; i-- > 0;)
		if (path_is_within(path, terminal->clones->items[i].path))
			return &terminal->clones->items[i];
	return NULL;
}

struct clone *terminal_clone_at(const struct terminal *terminal, const char *path)
{
	struct clone *clone = last_clone_at(terminal, path);

	return clone && clone->url ? clone : NULL;
}

/* The tree's own copy of the name, if the absolute path is among these files or folders. */
static const char *look_up(const struct terminal *terminal, const struct map *names,
			   const char *path)
{
	const struct clone *clone = last_clone_at(terminal, path);
	const char *root = clone ? clone->path : PROJECT_PATH;

	if ((clone && clone->url) || !path_is_within(path, root))
		return NULL;
	path += strlen(root);
	return map_get(names, path + (*path == '/'));
}

/* Whether a part of a path stands for the root: "$ROOT", "<repo>" or the project's name. */
static bool stands_for_root(const struct terminal *terminal, struct slice part)
{
	const char *text = slice_dup(terminal->reader->arena, part);

	return (is_one_of(*text, "{" SHELL_UNKNOWN) && !text_mentions(text, "home")) ||
	       text_mentions(text, "root|repo|project") ||
	       strings_contain(&terminal->reader->own_names,
			       name_normalise(terminal->reader->arena, text));
}

/*
 * Looks from the present folder, then from the root, and then from any part of the word that stands
 * for the root. Pages rarely say when to go back there, and they write it in many ways.
 */
static const char *find(const struct terminal *terminal, const struct map *names, const char *word,
			const char **folder)
{
	struct document_reader *reader = terminal->reader;
	const char *path = terminal_path(terminal, word), *found = look_up(terminal, names, path);

	*folder = look_up(terminal, &reader->folders, terminal->folder);
	if (!*folder || !found)
		*folder = "";
	if (found || terminal_clone_at(terminal, path) || strlen(word) > LONGEST_PATH)
		return found;
	found = look_up(terminal, names, join_path(reader, PROJECT_PATH, word));
	if (found && (*found || path_is_within(PROJECT_PATH, terminal->folder)))
		return found;
	for (struct slice rest = slice_of(word), part; slice_next(&rest, '/', &part);) {
		if (!stands_for_root(terminal, part))
			continue;
		found = look_up(terminal, names, join_path(reader, PROJECT_PATH, rest.data));
		if (found)
			return found;
	}
	return NULL;
}

/* Looks below each folder at the top, such as src/, and takes the path if only one has it. */
static const char *find_below(const struct terminal *terminal, const struct map *names,
			      const char *word, const char **folder)
{
	struct document_reader *reader = terminal->reader;
	const char *only = NULL;

	if (is_absolute(word) || !path_stays_inside(word) || text_equal(word, ".") ||
	    terminal_clone_at(terminal, terminal_path(terminal, word)))
		return NULL;
	VEC_EACH(top, &reader->top_folders) {
		const char *found;

		if (!document_spend(reader, strlen(*top) + strlen(word)))
			return NULL;
		found = map_get(names,
				join_path(reader, "", path_join(reader->arena, *top, word)) + 1);
		if (found && only)
			return NULL;
		if (found) {
			only = found;
			*folder = *top;
		}
	}
	return only;
}

const char *terminal_find_folder(const struct terminal *terminal, const char *word)
{
	const char *from;

	return find(terminal, &terminal->reader->folders, word, &from);
}

const char *terminal_find_file(const struct terminal *terminal, const char *word,
			       const char **folder)
{
	const struct map *files = &terminal->reader->tree->index;
	const char *found = find(terminal, files, word, folder);

	return found ? found : find_below(terminal, files, word, folder);
}

void terminal_change_folder(struct terminal *terminal, const char *word)
{
	const char *path =
		text_equal(word, "-") ? terminal->previous_folder : terminal_path(terminal, word);
	const char *inside = text_equal(word, "-") ? NULL : terminal_find_folder(terminal, word);

	terminal->previous_folder = terminal->folder;
	terminal->folder = inside ? join_path(terminal->reader, PROJECT_PATH, inside) : path;
}

static const char *written_name(struct arena *arena, const char *url)
{
	const struct strings parts = strings_split(arena, url, "/:");

	return url_without_end(arena, word_at(parts, parts.count - 1), ".git");
}

const char *repository_name(struct arena *arena, const char *url)
{
	return name_normalise(arena, written_name(arena, url));
}

/*
 * Whether a cloned repository is this project. Its folder may have been renamed and have no remote,
 * so the README's title and the project's own package are compared too.
 */
static bool is_own_repository(const struct document_reader *reader, const char *name)
{
	struct arena *arena = reader->arena;
	const char *title = reader->title ? reader->title : "";
	const char *package = text_replace(arena, name, "-", "_");

	scan_while(&title, " `");
	title = name_normalise(arena, slice_dup(arena, scan_while(&title, LETTERS DIGITS "-_.")));
	return strings_contain(&reader->own_names, name) || text_equal(title, name) ||
	       (project_tree_has(reader->tree, arena_printf(arena, "%s/__init__.py", package)) &&
		!document_knows(reader, name));
}

/* An ssh or git address is read as the https address of the same host, which needs no key. */
static const char *public_url(struct arena *arena, const char *url)
{
	if (scan_text(&url, "git@"))
		return arena_printf(arena, "https://%s", text_replace(arena, url, ":", "/"));
	if (scan_text(&url, "git://") || scan_text(&url, "ssh://git@"))
		return arena_printf(arena, "https://%s", url);
	return url_without_credentials(arena, url);
}

static void read_clone(struct terminal *terminal, struct strings words)
{
	struct document_reader *reader = terminal->reader;
	struct strings operands = {0};
	struct clone clone = {0};

	for (size_t i = 0; i < words.count; i++) {
		const char *word = words.items[i];

		if (text_equal(word, "-b") || text_equal(word, "--branch"))
			clone.revision = word_at(words, ++i);
		else if (scan_text(&word, "--branch="))
			clone.revision = word;
		else if (path_matches("@(--depth|--origin|--filter|--jobs|-[cjo])", word))
			i++;
		else if (*word != '-')
			VEC_PUSH(reader->arena, &operands, word);
	}
	if (!operands.count || terminal->clones->count >= MOST_CLONES)
		return;
	clone.name = repository_name(reader->arena, operands.items[0]);
	if (is_own_repository(reader, clone.name) ||
	    (terminal->clones_project && !terminal->clones->count &&
	     !document_knows(reader, clone.name))) {
		strings_add_once(reader->arena, &reader->own_names, clone.name);
		/* Its package often has the same name, so "cd NAME" alone must lead to the root. */
		terminal->folder = path_parent(reader->arena, PROJECT_PATH);
	} else {
		clone.url = public_url(reader->arena, operands.items[0]);
	}
	clone.path = terminal_path(
		terminal, operands.count > 1 ? operands.items[1]
					     : written_name(reader->arena, operands.items[0]));
	if (!path_is_within(PROJECT_PATH, clone.path))
		VEC_PUSH(reader->arena, terminal->clones, clone);
}

void terminal_git(struct terminal *terminal, struct strings words)
{
	const bool names_folder = text_equal(word_at(words, 0), "-C");
	struct clone *clone = terminal_clone_at(
		terminal, terminal_path(terminal, names_folder ? word_at(words, 1) : "."));

	words = words_after(words, names_folder ? 2 : 0);
	if (text_equal(word_at(words, 0), "clone")) {
		read_clone(terminal, words_after(words, 1));
	} else if (clone && path_matches("@(checkout|switch|reset)", word_at(words, 0))) {
		for (size_t i = 1; i < words.count && !text_equal(words.items[i], "--"); i++)
			if (path_matches("-[bBc]", words.items[i]))
				i++;
			else if (*words.items[i] != '-')
				clone->revision = words.items[i];
	}
}
