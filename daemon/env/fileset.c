#include "env/fileset.h"

#include "base/file.h"
#include "formats/python/record.h"
#include "formats/python/requirement.h"

enum {
	LISTING_MAX_BYTES = 64 << 20,
};

struct target target_of(struct arena *arena, const char *prefix, const struct env_spec *spec,
			const struct reporter *reporter)
{
	struct target target = {.arena = arena, .prefix = prefix, .reporter = reporter};

	if (spec->python_version) {
		target.python_version = spec->python_version;
		target.site_packages =
			arena_printf(arena, "lib/python%s/site-packages", spec->python_version);
		target.python = path_join(arena, prefix, "bin/python");
	}
	return target;
}

const char *target_metadata_folder(const struct target *target, const char *path)
{
	struct slice rest, part;
	const char *name;

	if (!target->site_packages || !text_starts(path, target->site_packages) ||
	    !strstr(path, "-info"))
		return NULL;
	rest = slice_of(path + strlen(target->site_packages));
	if (!slice_next(&rest, '/', &part) || part.length || !slice_next(&rest, '/', &part))
		return NULL;
	name = slice_dup(target->arena, part);
	return text_ends(name, ".dist-info") || text_ends(name, ".egg-info") ? name : NULL;
}

const char *prefix_relative(struct arena *arena, const char *folder, const char *path)
{
	const char *tidy = path_tidy(arena, path_join(arena, folder, path));

	return *path == '/' || path_is_within(tidy, "..") ? NULL : tidy;
}

void fileset_add_text(struct arena *arena, struct fileset *fileset, const char *path,
		      const char *text)
{
	VEC_PUSH(arena, &fileset->items,
		 (struct item){.kind = ITEM_TEXT, .path = path, .content = slice_of(text)});
}

int fileset_plan(const struct target *target, const struct env_package *package,
		 struct fileset **out, struct error *err)
{
	const bool is_wheel = package->kind == ENV_WHEEL;
	struct fileset *fileset = NEW(target->arena, struct fileset);

	*fileset = (struct fileset){.name = package->name,
				    .version = package->version,
				    .id = package->id,
				    .rank = is_wheel ? RANK_WHEEL : RANK_CONDA,
				    .entry = package->entry};
	*out = fileset;
	if (!package->entry)
		return error_set(err, STATUS_LOCAL, CAUSE_LOCAL_FAULT, "%s %s has not been fetched",
				 package->name, package->version);
	if ((is_wheel ? wheel_plan : conda_plan)(target, fileset, err) < 0)
		return error_context(err, "cannot install %s %s", package->name, package->version);
	return 0;
}

int filesets_gather(const struct target *target, const struct env_spec *spec, struct fileset *venv,
		    const struct map *staying, struct filesets *out, struct error *err)
{
	struct fileset *fileset = map_get(staying, venv->id);

	*out = (struct filesets){0};
	VEC_PUSH(target->arena, out, fileset ? fileset : venv);
	VEC_EACH(package, &spec->packages) {
		fileset = map_get(staying, package->id);
		if (!fileset && fileset_plan(target, package, &fileset, err) < 0)
			return -1;
		VEC_PUSH(target->arena, out, fileset);
	}
	return 0;
}

const char *distribution_name(struct arena *arena, const char *name)
{
	const size_t stem = (size_t)(strrchr(name, '.') - name), dash = strcspn(name, "-");

	return name_normalise(arena, arena_strndup(arena, name, dash < stem ? dash : stem));
}

static void add_listed(const struct target *target, const char *base, const char *listing,
		       struct strings *out)
{
	struct arena *arena = target->arena;
	const char *inside = path_join(arena, target->prefix, "");
	struct record rows = {0};
	struct strings paths = {0};
	const struct slice text = file_read_or_empty(arena, listing, LISTING_MAX_BYTES);

	if (!text_ends(listing, "/RECORD"))
		paths = strings_split(arena, text.data, "\r\n");
	else if (record_parse(arena, text, &rows, IGNORE_ERROR) == 0)
		VEC_EACH(row, &rows)
			VEC_PUSH(arena, &paths, row->path);
	VEC_EACH(listed, &paths) {
		const char *path = text_starts(*listed, inside)
					   ? *listed + strlen(inside)
					   : prefix_relative(arena, base, *listed);

		if (path)
			VEC_PUSH(arena, out, path);
	}
}

struct strings distribution_files(const struct target *target, const char *root, const char *folder)
{
	struct arena *arena = target->arena;
	const char *place = path_join(arena, root, folder);
	struct strings paths = {0};

	add_listed(target, target->site_packages, path_join(arena, place, "RECORD"), &paths);
	add_listed(target, folder, path_join(arena, place, "installed-files.txt"), &paths);
	return paths;
}
