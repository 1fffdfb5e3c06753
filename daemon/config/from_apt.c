/* Debian mirrors, from both formats of sources.list(5). */

#include "base/file.h"
#include "base/map.h"
#include "config/entries.h"
#include "formats/text/encoding.h"
#include "formats/web/url.h"

static const char blanks[] = " \t\r\n";

/* A source is a stanza: a map from its fields' names, in lower case, to their lists of words. */
static const char *field(const struct map *source, const char *name)
{
	const char *words = map_get(source, name);

	return words ? words : "";
}

static bool read_text(struct arena *arena, const char *path, struct slice *out)
{
	const char *text;

	if (!config_file_read(arena, path, out) ||
	    text_from_file(arena, *out, &text, IGNORE_ERROR) < 0)
		return false;
	*out = slice_of(text_plain_settings(arena, text));
	return true;
}

static bool has_word(struct arena *arena, const char *words, const char *word)
{
	const struct strings list = values_of(arena, words, blanks);

	return strings_contain(&list, word);
}

/* Vendors' archives and Ubuntu's have the same shape, but none of Debian's own files. */
static bool is_debian(struct arena *arena, const struct map *source, const char *uri)
{
	const bool official_key = strstr(field(source, "signed-by"), "debian-archive");

	return (has_word(arena, field(source, "components"), "main") ||
		has_word(arena, field(source, "components"), "non-free")) &&
	       !strstr(uri, "-security") && !strstr(field(source, "suites"), "-security") &&
	       (official_key || strstr(uri, "debian"));
}

static void add_mirror(struct arena *arena, const char *uri, struct strings *mirrors)
{
	const char *mirror = arena_strndup(arena, uri, strlen(uri) - text_ends(uri, "/"));

	if (url_check_download(arena_printf(arena, "%s/pool", mirror), IGNORE_ERROR) == 0)
		strings_add_once(arena, mirrors, mirror);
}

/* Debian's cloud images name a file that lists the mirrors: apt-transport-mirror(1). */
static void add_listed_mirrors(struct arena *arena, const char *list_url, struct strings *mirrors)
{
	const char *path = url_to_path(arena, list_url);
	struct slice rest, line, uri;

	if (!path || !read_text(arena, system_path(arena, path), &rest))
		return;
	while (slice_next(&rest, '\n', &line))
		if (slice_next(&line, '\t', &uri))
			add_mirror(arena, slice_dup(arena, slice_trim(uri)), mirrors);
}

static void add_source(struct arena *arena, const struct map *source, struct strings *mirrors)
{
	const struct strings uris = values_of(arena, field(source, "uris"), blanks);

	if (!has_word(arena, field(source, "types"), "deb") ||
	    has_word(arena, field(source, "enabled"), "no"))
		return;
	VEC_EACH(uri, &uris) {
		if (!is_debian(arena, source, *uri))
			continue;
		if (text_starts(*uri, "mirror+"))
			add_listed_mirrors(arena, *uri + strlen("mirror+"), mirrors);
		else
			add_mirror(arena, *uri, mirrors);
	}
}

static const char *next_word(struct arena *arena, const char **cursor)
{
	const char *start = *cursor + strspn(*cursor, blanks);

	*cursor = start + strcspn(start, *start == '[' ? "]" : blanks);
	*cursor += **cursor == ']';
	return arena_strndup(arena, start, (size_t)(*cursor - start));
}

/* deb [OPTIONS] URI SUITE COMPONENT... */
static void read_lines(struct arena *arena, struct slice rest, struct strings *mirrors)
{
	for (struct slice line, entry; slice_next(&rest, '\n', &line);) {
		const char *cursor = slice_next(&line, '#', &entry) ? slice_dup(arena, entry) : "";
		struct map source = {0};

		map_put(arena, &source, "types", next_word(arena, &cursor));
		if (cursor[strspn(cursor, blanks)] == '[')
			map_put(arena, &source, "signed-by", next_word(arena, &cursor));
		map_put(arena, &source, "uris", next_word(arena, &cursor));
		map_put(arena, &source, "suites", next_word(arena, &cursor));
		map_put(arena, &source, "components", cursor);
		add_source(arena, &source, mirrors);
	}
}

static void read_stanzas(struct arena *arena, struct slice rest, struct strings *mirrors)
{
	struct map source = {0};
	const char *key = "";

	for (struct slice line, name; slice_next(&rest, '\n', &line);) {
		if (!slice_trim(line).length) {
			add_source(arena, &source, mirrors);
			source = (struct map){0};
			continue;
		}
		if (line.data[0] == '#')
			continue;
		if (line.data[0] != ' ' && line.data[0] != '\t' && slice_next(&line, ':', &name))
			key = text_lower(arena, slice_dup(arena, name));
		map_put(arena, &source, key,
			arena_printf(arena, "%s %s", field(&source, key), slice_dup(arena, line)));
	}
	add_source(arena, &source, mirrors);
}

static void read_sources(struct arena *arena, const char *path, struct strings *mirrors)
{
	struct slice text;

	if (text_ends(path, ".list") && read_text(arena, path, &text))
		read_lines(arena, text, mirrors);
	else if (text_ends(path, ".sources") && read_text(arena, path, &text))
		read_stanzas(arena, text, mirrors);
}

struct strings apt_mirrors(struct arena *arena)
{
	const char *folder = system_path(arena, "/etc/apt/sources.list.d");
	const struct strings names = folder_names(arena, folder);
	struct strings mirrors = {0};

	read_sources(arena, system_path(arena, "/etc/apt/sources.list"), &mirrors);
	VEC_EACH(name, &names)
		read_sources(arena, path_join(arena, folder, *name), &mirrors);
	return mirrors;
}
