#include "ops/stock.h"

#include "store/repacked.h"

void stock_add(struct arena *arena, struct stock *stock, const struct locked_packages *packages)
{
	VEC_EACH(package, packages)
		if (!text_equal(package->artifact.source, SOURCE_SYSTEM))
			VEC_PUSH(arena, stock, (struct stocked){.package = package});
}

void stock_want(struct arena *arena, struct stocked *item, struct wanted_artifacts *wanted)
{
	struct locked_package *package = item->package;

	if (!item->entry && !package->build)
		VEC_PUSH(arena, wanted,
			 (struct wanted_artifact){
				 arena_printf(arena, "%s %s", package->name, package->version),
				 &package->artifact, &item->entry});
}

int stock_fetch(struct job *job, const struct stock *stock, struct error *err)
{
	struct wanted_artifacts wanted = {0};

	VEC_EACH(item, stock)
		stock_want(job->arena, item, &wanted);
	return artifacts_fetch(job->catalog, &wanted, err);
}

static void warn_of_library_path(struct job *job, const struct interpreter *python)
{
	if (python->library_path)
		report_warning(job->reporter, "python-library-path",
			       "%s works only with %s in LD_LIBRARY_PATH, and so will this "
			       "environment; load its module first, or have envd supply a Python "
			       "with --python VERSION",
			       python->path, python->library_path);
}

int find_base_python(struct job *job, const struct lock *lock, const struct interpreter **out,
		     struct error *err)
{
	const struct locked_package *python = locked_find(&lock->packages, PYTHON, LOCKED_NATIVE);
	const char *asked = lock->request.python, *abi = python->artifact.path;
	struct interpreter *named = NEW(job->arena, struct interpreter);

	*out = NULL;
	if (!text_equal(python->artifact.source, SOURCE_SYSTEM))
		return 0;
	if (asked && interpreter_probe(job->catalog, asked, named, err) == 0 &&
	    text_equal(named->abi, abi)) {
		*out = named;
		warn_of_library_path(job, named);
		return 0;
	}
	VEC_EACH(found, interpreters_find(job->catalog))
		if (text_equal(found->abi, abi) &&
		    (!*out || (text_equal(found->version, python->version) &&
			       !text_equal((*out)->version, python->version))))
			*out = found;
	if (*out) {
		warn_of_library_path(job, *out);
		return 0;
	}
	error_set(err, STATUS_PROBLEM, CAUSE_PYTHON_UNSUPPORTED,
		  "the lock uses the machine's own Python %s, and there is none on PATH",
		  lock->python);
	error_advice(err, "To have envd supply one:");
	return error_fix(err, "envd install --refresh --python %s", lock->python);
}

struct env_package stocked_for_env(const struct stocked *item)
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

int stock_spec(struct job *job, const struct lock *lock, const struct stock *stock,
	       struct env_spec *out, struct error *err)
{
	const struct interpreter *base;

	if (find_base_python(job, lock, &base, err) < 0)
		return -1;
	*out = (struct env_spec){.python_version = lock->python,
				 .base_python = base ? base->path : NULL,
				 .base_version = base ? base->version : NULL};
	VEC_EACH(item, stock) {
		struct env_package package = stocked_for_env(item);

		if (package.kind == ENV_WHEEL && package.id)
			package.doubted_until = repacked_until(&job->catalog->store, package.id);
		VEC_PUSH(job->arena, &out->packages, package);
	}
	return 0;
}
