#include "inspect/recorded_files.h"

#include "base/file.h"
#include "formats/python/record.h"

enum {
	LIST_LIMIT = 256 << 20
};

/* NULL when the list cannot be read. */
static struct recorded_package *open_list(struct arena *arena, struct arena *for_text,
					  const char *path, struct slice *text,
					  struct recorded_files *out)
{
	struct recorded_package *package = NEW(arena, struct recorded_package);
	struct stat status;

	if (stat(path, &status) < 0 ||
	    file_read(for_text, path, LIST_LIMIT, text, IGNORE_ERROR) < 0)
		return NULL;
	package->installed = mtime_of(&status);
	VEC_PUSH(arena, &out->packages, package);
	return package;
}

static void add_file(struct arena *arena, struct recorded_package *package,
		     struct recorded_file recorded, struct recorded_files *out)
{
	struct recorded_file *file = arena_memdup(arena, &recorded, sizeof(recorded));

	file->package = package;
	file->earlier = map_get(&out->files, file->path);
	map_put(arena, &out->files, file->path, file);
	VEC_PUSH(arena, &package->files, file);
}

static void add_conda_package(struct arena *arena, const char *prefix,
			      const struct conda_package *conda, struct recorded_files *out)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct slice text;
	struct recorded_package *package = open_list(arena, scratch, conda->record, &text, out);
	const cJSON *row;
	cJSON *record;

	if (!package)
		return;
	package->name = conda->name;
	if (json_parse(scratch, text, &record, IGNORE_ERROR) < 0)
		return;
	cJSON_ArrayForEach(row, json_get(json_get(record, "paths_data"), "paths")) {
		const char *path = json_string_or(row, "_path", "");
		const char *packed = json_string_or(row, "sha256", "");
		const char *hash = json_string_or(row, "sha256_in_prefix", "");

		/* conda records the size before it writes the prefix into the file. */
		if (path_stays_inside(path) &&
		    text_equal(json_string(row, "path_type"), "hardlink"))
			add_file(arena, package,
				 (struct recorded_file){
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
			     struct recorded_files *out)
{
	struct slice text;
	struct recorded_package *package =
		open_list(arena, arena, path_join(arena, distribution->info, "RECORD"), &text, out);
	struct record rows = {0};

	if (!package)
		return;
	package->name = distribution->name;
	package->distribution = distribution;
	if (record_parse(arena, text, &rows, IGNORE_ERROR) < 0)
		return;
	VEC_EACH(row, &rows)
		if (path_stays_inside(row->path))
			add_file(arena, package,
				 (struct recorded_file){
					 .path = path_join(arena, distribution->folder, row->path),
					 .hash = row->hash,
					 .size = row->size},
				 out);
}

void recorded_files_read(struct arena *arena, const struct environment *environment,
			 struct recorded_files *out)
{
	*out = (struct recorded_files){0};
	VEC_EACH(package, &environment->conda_packages)
		add_conda_package(arena, environment->prefix, package, out);
	VEC_EACH(distribution, &environment->distributions)
		add_distribution(arena, distribution, out);
}
