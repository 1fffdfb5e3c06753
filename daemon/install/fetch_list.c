#include "install/fetch_list.h"

#include "store/integrity.h"

void fetch_list_add(struct arena *arena, struct fetch_list *list,
		    const struct locked_packages *packages)
{
	VEC_EACH(package, packages)
		if (!text_equal(package->artifact.source, SOURCE_SYSTEM))
			VEC_PUSH(arena, list, (struct fetch_item){.package = package});
}

void fetch_item_want(struct arena *arena, struct fetch_item *item, struct wanted_artifacts *wanted)
{
	struct locked_package *package = item->package;

	if (!item->entry && !package->build)
		VEC_PUSH(arena, wanted,
			 (struct wanted_artifact){
				 arena_printf(arena, "%s %s", package->name, package->version),
				 &package->artifact, &item->entry});
}

int fetch_list_download(struct catalog *catalog, const struct fetch_list *list, struct error *err)
{
	struct wanted_artifacts wanted = {0};

	VEC_EACH(item, list)
		fetch_item_want(catalog->arena, item, &wanted);
	return artifacts_fetch(catalog, &wanted, err);
}

int find_base_python(struct catalog *catalog, const struct locked_set *set,
		     const struct interpreter **out, struct error *err)
{
	const struct locked_package *python = locked_find(&set->packages, PYTHON, LOCKED_NATIVE);
	const char *asked = set->request.python, *abi = python->artifact.path;
	struct interpreter *named = NEW(catalog->arena, struct interpreter);

	*out = NULL;
	if (!text_equal(python->artifact.source, SOURCE_SYSTEM))
		return 0;
	if (asked && interpreter_probe(catalog, asked, named, err) == 0 &&
	    text_equal(named->abi, abi))
		*out = named;
	else
		VEC_EACH(found, interpreters_find(catalog))
			if (text_equal(found->abi, abi) &&
			    (!*out || (text_equal(found->version, python->version) &&
				       !text_equal((*out)->version, python->version))))
				*out = found;
	if (*out && (*out)->library_path)
		report_warning(catalog->reporter, "python-library-path",
			       "%s works only with %s in LD_LIBRARY_PATH, and so will this "
			       "environment; load its module first, or have envd supply a Python "
			       "with --python VERSION",
			       (*out)->path, (*out)->library_path);
	if (*out)
		return 0;
	error_set(err, STATUS_PROBLEM, CAUSE_PYTHON_UNSUPPORTED,
		  "the lock uses the machine's own Python %s, and there is none on PATH",
		  set->python);
	return error_advice(err, "'envd sync' supplies one.");
}

struct env_package fetch_item_for_env(const struct fetch_item *item)
{
	const struct locked_package *package = item->package;

	return (struct env_package){
		.name = package->name,
		.version = package->version,
		.id = item->entry ? item->entry->sha256 : package->artifact.sha256,
		.kind = text_equal(package->artifact.source, SOURCE_CONDA) ? ENV_CONDA : ENV_WHEEL,
		.entry = item->entry,
	};
}

int fetch_list_env_spec(struct catalog *catalog, const struct locked_set *set,
			const struct fetch_list *list, struct env_spec *out, struct error *err)
{
	const struct interpreter *base;

	if (find_base_python(catalog, set, &base, err) < 0)
		return -1;
	*out = (struct env_spec){.python_version = set->python,
				 .base_python = base ? base->path : NULL,
				 .base_version = base ? base->version : NULL};
	VEC_EACH(item, list) {
		struct env_package package = fetch_item_for_env(item);

		if (package.kind == ENV_WHEEL && package.id)
			package.repacked_until = repacked_until(&catalog->store, package.id);
		VEC_PUSH(catalog->arena, &out->packages, package);
	}
	return 0;
}

struct fetch_list fetch_list_for_sync(struct arena *arena, const struct locked_set *set)
{
	bool needs_toolchain = set->toolchain.is_installed;
	struct fetch_list all = {0}, ready = {0};

	fetch_list_add(arena, &all, &set->packages);
	VEC_EACH(package, &set->packages) {
		if (!package->artifact.is_editable)
			continue;
		fetch_list_add(arena, &all, &package->build->requires);
		fetch_list_add(arena, &all, &package->build->libraries);
		needs_toolchain |= package->build->uses_toolchain;
	}
	if (needs_toolchain)
		fetch_list_add(arena, &all, &set->toolchain.packages);
	VEC_EACH(item, &all)
		if (!item->package->build)
			VEC_PUSH(arena, &ready, *item);
	return ready;
}

void fetch_list_add_build_inputs(struct arena *arena, struct fetch_list *list,
				 const struct locked_set *set, const struct locked_build *build)
{
	fetch_list_add(arena, list, &build->requires);
	fetch_list_add(arena, list, &build->libraries);
	if (build->uses_toolchain)
		fetch_list_add(arena, list, &set->toolchain.packages);
}

int fetch_missing_hashes(struct catalog *catalog, const struct locked_set *set, struct error *err)
{
	struct wanted_artifacts wanted = {0};
	struct fetch_list all = {0};

	fetch_list_add(catalog->arena, &all, &set->packages);
	VEC_EACH(package, &set->packages)
		if (package->build)
			fetch_list_add_build_inputs(catalog->arena, &all, set, package->build);
	if (set->toolchain.is_installed)
		fetch_list_add(catalog->arena, &all, &set->toolchain.packages);
	VEC_EACH(item, &all) {
		struct artifact *artifact = &item->package->artifact;

		if (!artifact->sha256 && !artifact->commit)
			VEC_PUSH(catalog->arena, &wanted,
				 (struct wanted_artifact){item->package->name, artifact,
							  &item->entry});
	}
	return artifacts_fetch(catalog, &wanted, err);
}
