#include "env/parcel.h"

#include "base/file.h"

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
	const struct strings parts = strings_split(arena, path_join(arena, folder, path), "/");
	struct strings kept = {0};

	if (*path == '/')
		return NULL;
	VEC_EACH(part, &parts) {
		if (text_equal(*part, "..")) {
			if (!kept.count)
				return NULL;
			kept.count--;
		} else if (!text_equal(*part, ".")) {
			VEC_PUSH(arena, &kept, *part);
		}
	}
	return strings_join(arena, &kept, "/");
}

void parcel_add_text(struct arena *arena, struct parcel *parcel, const char *path, const char *text)
{
	VEC_PUSH(arena, &parcel->items,
		 (struct item){.kind = ITEM_TEXT, .path = path, .content = slice_of(text)});
}

int parcel_plan(const struct target *target, const struct env_package *package, struct parcel **out,
		struct error *err)
{
	const bool is_wheel = package->kind == ENV_WHEEL;
	struct parcel *parcel = NEW(target->arena, struct parcel);

	*parcel = (struct parcel){.name = package->name,
				  .version = package->version,
				  .id = package->id,
				  .rank = is_wheel ? RANK_WHEEL : RANK_CONDA,
				  .entry = package->entry};
	*out = parcel;
	if (!package->entry)
		return error_set(err, STATUS_LOCAL, CAUSE_LOCAL_FAULT, "%s %s has not been fetched",
				 package->name, package->version);
	if ((is_wheel ? wheel_plan : conda_plan)(target, parcel, err) < 0)
		return error_context(err, "cannot install %s %s", package->name, package->version);
	return 0;
}
