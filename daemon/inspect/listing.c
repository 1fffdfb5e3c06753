#include "inspect/listing.h"

#include "base/file.h"
#include "formats/python/record.h"

enum {
	LIST_LIMIT = 256 << 20
};

/* NULL when the list cannot be read. */
static struct listed_package *open_list(struct arena *arena, struct arena *for_text,
					const char *path, struct slice *text, struct listing *out)
{
	struct listed_package *package = NEW(arena, struct listed_package);
	struct stat status;

	if (stat(path, &status) < 0 ||
	    file_read(for_text, path, LIST_LIMIT, text, IGNORE_ERROR) < 0)
		return NULL;
	package->installed = listing_time(&status);
	VEC_PUSH(arena, &out->packages, package);
	return package;
}

static void add_file(struct arena *arena, struct listed_package *package, struct listed_file listed,
		     struct listing *out)
{
	struct listed_file *file = arena_memdup(arena, &listed, sizeof(listed));

	file->package = package;
	file->rival = map_get(&out->files, file->path);
	map_put(arena, &out->files, file->path, file);
	VEC_PUSH(arena, &package->files, file);
}

static void add_conda_package(struct arena *arena, const char *prefix,
			      const struct conda_package *conda, struct listing *out)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct slice text;
	struct listed_package *package = open_list(arena, scratch, conda->record, &text, out);
	const cJSON *row;
	cJSON *record;

	if (!package)
		return;
	package->name = conda->name;
	package->version = conda->version;
	if (json_parse(scratch, text, &record, IGNORE_ERROR) < 0)
		return;
	cJSON_ArrayForEach(row, json_get(json_get(record, "paths_data"), "paths")) {
		const char *path = json_string_or(row, "_path", "");
		const char *packed = json_string_or(row, "sha256", "");
		const char *hash = json_string_or(row, "sha256_in_prefix", "");

		/* The size is the one before the prefix was written into the file. */
		if (path_stays_inside(path) &&
		    text_equal(json_string(row, "path_type"), "hardlink"))
			add_file(arena, package,
				 (struct listed_file){
					 .path = path_join(arena, prefix, path),
					 .hash = arena_strdup(arena, hash),
					 .size = *hash && text_equal(hash, packed)
							 ? json_integer(row, "size_in_bytes")
							 : -1},
				 out);
	}
}

/* Scripts and data outside the folder are left out: installers rewrite and move those. */
static void add_distribution(struct arena *arena, const struct distribution *distribution,
			     struct listing *out)
{
	struct slice text;
	struct listed_package *package =
		open_list(arena, arena, path_join(arena, distribution->info, "RECORD"), &text, out);
	struct record rows = {0};

	if (!package)
		return;
	package->name = distribution->name;
	package->version = distribution->version;
	package->distribution = distribution;
	if (record_parse(arena, text, &rows, IGNORE_ERROR) < 0)
		return;
	VEC_EACH(row, &rows)
		if (path_stays_inside(row->path))
			add_file(arena, package,
				 (struct listed_file){
					 .path = path_join(arena, distribution->folder, row->path),
					 .hash = row->hash,
					 .size = row->size},
				 out);
}

void listing_read(struct arena *arena, const struct environment *environment, struct listing *out)
{
	*out = (struct listing){0};
	VEC_EACH(package, &environment->conda_packages)
		add_conda_package(arena, environment->prefix, package, out);
	VEC_EACH(distribution, &environment->distributions)
		add_distribution(arena, distribution, out);
}
