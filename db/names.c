/* The tables on names, and the indexes that their look-ups use. */
#include <stdio.h>

#include "base/file.h"
#include "base/map.h"
#include "db/tables.h"
#include "formats/python/version.h"

struct name_index {
	struct map imports, packages; /* to a row */
	struct map used, bounds;      /* to a vector of rows */
	struct map releases;          /* from a package to a vector of rows, which ascend */
};

/* Adds a copy of the row to the vector that the map holds under the key. */
#define ADD_TO_GROUP(arena, map, key, vector_type, row)                                            \
	do {                                                                                       \
		struct vector_type *group_ = map_entry(arena, map, key, sizeof(*group_));          \
                                                                                                   \
		VEC_PUSH(arena, group_, row);                                                      \
	} while (0)

void names_make_index(struct arena *arena, struct name_tables *names)
{
	struct name_index *index = NEW(arena, struct name_index);

	VEC_EACH(row, &names->imports)
		map_put(arena, &index->imports, row->module, row);
	VEC_EACH(row, &names->packages)
		map_put(arena, &index->packages, row->name, row);
	VEC_EACH(row, &names->used)
		ADD_TO_GROUP(arena, &index->used, row->name, used_names, *row);
	VEC_EACH(row, &names->bounds)
		ADD_TO_GROUP(arena, &index->bounds, row->package, dependency_bounds, *row);
	VEC_EACH(row, &names->releases)
		ADD_TO_GROUP(arena, &index->releases, row->package, release_dates, *row);
	names->index = index;
}

/* Shortens "a.b()/1" to "a.b", and "a.b" to "a". False if there is no name above this one. */
static bool go_to_parent(char *name)
{
	char *end = strchr(name, '(');

	if (!end)
		end = strrchr(name, '.');
	if (end)
		*end = '\0';
	return end != NULL;
}

/* A name that is cut short here is still longer than any row's, so only its parents match. */
static void copy_name(const char *name, char copy[static LONGEST_DOTTED_NAME + 2])
{
	snprintf(copy, LONGEST_DOTTED_NAME + 2, "%s", name);
}

const struct import_name *names_import(const struct name_tables *names, const char *module)
{
	char name[LONGEST_DOTTED_NAME + 2];
	const struct import_name *row;

	copy_name(module, name);
	do
		row = map_get(&names->index->imports, name);
	while (!row && go_to_parent(name));
	return row;
}

const struct package_name *names_package(const struct name_tables *names, const char *name)
{
	return map_get(&names->index->packages, name);
}

const struct header_package *names_header(const struct name_tables *names, const char *header)
{
	VEC_EACH(row, &names->headers)
		if (path_matches(row->header, header))
			return row;
	return NULL;
}

struct used_names names_used(struct arena *arena, const struct name_tables *names, const char *name)
{
	char prefix[LONGEST_DOTTED_NAME + 2];
	struct used_names found = {0};

	copy_name(name, prefix);
	do {
		const struct used_names *rows = map_get(&names->index->used, prefix);

		for (size_t i = 0; rows && i < rows->count; i++)
			VEC_PUSH(arena, &found, rows->items[i]);
	} while (go_to_parent(prefix));
	return found;
}

struct dependency_bounds names_bounds(const struct name_tables *names, const char *package)
{
	const struct dependency_bounds *rows = map_get(&names->index->bounds, package);

	return rows ? *rows : (struct dependency_bounds){0};
}

static int compare_to_release(const void *version, const void *row)
{
	return version_text_compare(version, ((const struct release_date *)row)->version);
}

const char *names_release_date(const struct name_tables *names, const char *package,
			       const char *version)
{
	const struct release_dates *rows = map_get(&names->index->releases, package);
	const struct release_date *row =
		rows ? bsearch(version, rows->items, rows->count, sizeof(*row), compare_to_release)
		     : NULL;

	return row ? row->date : NULL;
}

const struct native_package *names_native(const struct name_tables *names, const char *name)
{
	VEC_EACH(row, &names->natives)
		if (path_matches(row->pattern, name))
			return row;
	return NULL;
}
