#include "ops/destination.h"

#include <fnmatch.h>
#include <stdio.h>

#include "base/file.h"
#include "base/hash.h"
#include "build/import_check.h"
#include "build/import_failure.h"
#include "ops/compile.h"
#include "ops/realise.h"
#include "plan/plan.h"
#include "store/scratch.h"

enum {
	LOAD_SECONDS = 300,
	RECORD_LIMIT = 64 << 20,
};

static const char *choose_prefix(const struct job *job)
{
	if (json_get(job->options, "prefix") || path_exists(job_prefix(job)) ||
	    !environment_active())
		return job_prefix(job);
	return environment_active();
}

/* pip may have put another torch into an environment of envd's, and then the lock is no guide. */
static bool lock_holds(const struct lock *lock, const struct environment *environment)
{
	const struct locked_package *locked = locked_find(&lock->packages, TORCH, LOCKED_PYTHON);
	const struct distribution *installed = environment_distribution(environment, TORCH);

	if (!locked || !installed)
		return !locked && !installed;
	return version_text_compare(locked->version, installed->version) == 0;
}

/* A venv that was made with --copies has a Python that cannot be another venv's base. */
static const char *base_interpreter(struct arena *arena, const struct environment *environment)
{
	const char *real = path_absolute(arena, environment->python);
	const char *based = arena_printf(arena, "%s/bin/python%s", environment->base,
					 version_minor(arena, environment->version));

	if (text_equal(environment->base, environment->prefix) ||
	    !text_equal(path_parent(arena, real), path_parent(arena, environment->python)))
		return real;
	return path_exists(based) ? based : real;
}

/* The lines of a RECORD that hash torch's own files: the same build, whoever installed it where. */
static const char *recorded_content(struct arena *arena, const struct distribution *torch)
{
	struct sha256 *hash = sha256_new(arena);
	char *hex = NEW_ARRAY(arena, char, SHA256_HEX_SIZE);
	struct strings lines = {0};
	struct slice text;

	if (torch && file_read(arena, path_join(arena, torch->info, "RECORD"), RECORD_LIMIT, &text,
			       IGNORE_ERROR) == 0)
		lines = strings_split(arena, text.data, "\r\n");
	strings_sort(&lines);
	VEC_EACH(line, &lines)
		if (text_starts(*line, TORCH "/") && !strstr(*line, "/__pycache__/"))
			sha256_add(hash, *line, strlen(*line) + 1);
	sha256_finish(hash, hex);
	return hex;
}

static const char *torch_identity(struct arena *arena, const struct job *job,
				  const struct environment *environment)
{
	const struct torch_build *build = &environment->torch->build;
	const char *conda_build = "";

	VEC_EACH(package, &environment->conda_packages) {
		const struct conda_name *row = matrix_conda_name(job->matrix, package->name);

		if (row && text_equal(row->distribution, TORCH) && environment->torch->from_conda)
			conda_build = package->build;
	}
	return arena_printf(arena, "%s %s %s cxx11=%d %s %s", build->version, build->origin,
			    build->variant, build->cxx11_abi, conda_build,
			    recorded_content(arena, environment_distribution(environment, TORCH)));
}

static void add_lent(struct arena *arena, struct lock *lock, const char *name, const char *version,
		     enum locked_kind kind, const char *identity)
{
	if (!locked_find(&lock->packages, name, kind))
		VEC_PUSH(arena, &lock->packages,
			 (struct locked_package){
				 .name = name,
				 .version = version,
				 .kind = kind,
				 .artifact = {.source = SOURCE_SYSTEM, .path = identity}});
}

/* What $PYTHONPATH or an editable install adds to the import path is left out. */
static const struct lender *lender_of(struct arena *arena, const struct environment *environment)
{
	struct lender *lender = NEW(arena, struct lender);

	*lender = (struct lender){.prefix = environment->prefix, .base = environment->base};
	VEC_EACH(folder, &environment->import_path)
		if (fnmatch("*/@(site|dist)-packages", *folder, FNM_EXTMATCH) == 0 ||
		    (environment->torch && text_equal(*folder, environment->torch->folder)))
			VEC_PUSH(arena, &lender->folders, *folder);
	return lender;
}

static const struct lock *lock_of_foreign(struct job *job, const struct environment *environment,
					  const struct interpreter *python)
{
	struct arena *arena = job->arena;
	struct lock *lock = NEW(arena, struct lock);

	*lock = (struct lock){.request.python = python->path,
			      .python = version_minor(arena, python->version),
			      .lender = lender_of(arena, environment)};
	add_lent(arena, lock, PYTHON, python->version, LOCKED_NATIVE, python->abi);
	if (environment->torch) {
		const struct torch_build *build = &environment->torch->build;

		lock->stack = (struct stack){.torch = build->version,
					     .origin = build->origin,
					     .variant = build->variant,
					     .cuda = build->cuda,
					     .cuda_runtime = build->cuda,
					     .cudnn = build->cudnn,
					     .archs = build->cubins};
		add_lent(arena, lock, TORCH, build->version, LOCKED_PYTHON,
			 torch_identity(arena, job, environment));
	}
	VEC_EACH(distribution, &environment->distributions)
		if (strings_contain(&lock->lender->folders, distribution->folder))
			add_lent(arena, lock, distribution->name, distribution->version,
				 LOCKED_PYTHON, distribution->version);
	return lock;
}

/* `own` is the prefix's lock, or NULL. */
static int describe_existing(struct job *job, const struct lock *own, struct destination *out,
			     struct error *err)
{
	const struct environment *environment = &out->environment;
	struct existing *existing = &out->existing;

	if (interpreter_probe(job->catalog, base_interpreter(job->arena, environment),
			      &existing->python, err) < 0)
		return -1;
	if (own && lock_holds(own, environment)) {
		existing->lock = own;
		existing->torch = plan_torch_build(job->arena, job->matrix, own);
	} else {
		existing->lock = lock_of_foreign(job, environment, &existing->python);
		existing->torch = environment->torch ? &environment->torch->build : NULL;
	}
	return 0;
}

int destination_of_prefix(struct job *job, struct destination *out, struct error *err)
{
	const struct lock *own;

	out->existing = (struct existing){.prefix = job_prefix(job)};
	if (environment_read(job->arena, job->matrix, job_prefix(job), &out->environment, err) <
		    0 ||
	    require_prefix_lock(job, &own, err) < 0)
		return -1;
	return describe_existing(job, own, out, err);
}

int destination_open(struct job *job, struct destination *out, struct error *err)
{
	const struct environment *environment = &out->environment;
	struct existing *existing = &out->existing;
	const struct lock *own = NULL;

	*existing = (struct existing){.prefix = choose_prefix(job)};
	if (!json_get(job->options, "prefix") && !text_equal(existing->prefix, job_prefix(job))) {
		report_note(job->reporter, "building for the active environment, %s",
			    existing->prefix);
		json_put(job->options, "prefix", existing->prefix);
	}
	if (job_open(job, err) < 0 ||
	    environment_read(job->arena, job->matrix, existing->prefix, &out->environment, err) <
		    0 ||
	    (environment->kind == ENVIRONMENT_ENVD && path_is_folder(existing->prefix) &&
	     read_prefix_lock(job, false, &own, err) < 0) ||
	    job_choose_host(job, own, err) < 0)
		return -1;
	return describe_existing(job, own, out, err);
}

int destination_plan(struct job *job, const struct destination *destination,
		     const struct request *request, struct lock *lock, struct stocked *source,
		     struct error *err)
{
	const char *name =
		request_entry_name(job->arena, job->matrix, request->requirements.items[0]);
	struct request from_source = *request;
	const struct problem problem = {.catalog = job->catalog,
					.matrix = job->matrix,
					.host = &job->host,
					.request = &from_source,
					.locked = destination->existing.lock,
					.existing = &destination->existing};

	from_source.no_binary = strings_split(job->arena, name, "");
	if (plan_for_existing(&problem, name, lock, err) < 0)
		return -1;
	*source = (struct stocked){.package = locked_find(&lock->packages, name, LOCKED_PYTHON)};
	return 0;
}

int destination_look_up(struct job *job, struct lock *lock, struct stocked *source,
			struct error *err)
{
	if (realise_hashes(job, lock, err) < 0 || compile_name_builds(job, lock, err) < 0)
		return -1;
	return compile_look_up(job, source, err);
}

static int load_modules(struct job *job, const struct destination *destination,
			const struct stocked *source, const struct strings *modules,
			struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct confinement confinement = {
		.prefix = path_absolute(scratch, destination->environment.prefix),
		.wish = job->settings.sandbox};

	VEC_PUSH(scratch, &confinement.readable, source->entry->tree);
	if (scratch_make(scratch, job->settings.home, "check", &confinement.scratch, err) < 0)
		return -1;
	return check_imports_confined(&confinement, modules, true, LOAD_SECONDS, err);
}

int destination_try(struct job *job, const struct destination *destination,
		    const struct stocked *source, struct error *err)
{
	const struct locked_package *package = source->package;
	struct strings modules = {0};

	VEC_EACH(file, &source->entry->files)
		if (fnmatch("*.@(cpython-*|abi3).so", file->path, FNM_EXTMATCH) == 0)
			VEC_PUSH(job->arena, &modules,
				 path_join(job->arena, source->entry->tree, file->path));
	if (!modules.count || !package->build->uses_torch)
		return 0;
	if (load_modules(job, destination, source, &modules, err) == 0) {
		report_note(job->reporter, "ran on the CPU: what %s compiled loads beside torch %s",
			    package->name, destination->existing.torch->version);
		return 0;
	}
	if (err->cause == CAUSE_NO_SANDBOX) {
		report_warning(job->reporter, cause_name(err->cause), "%s: %s", package->name,
			       err->message);
		return 0;
	}
	if (import_failure_classify(err, job->host.glibc) != IMPORT_INCONCLUSIVE)
		return error_context(err, "%s", package->name);
	report_warning(job->reporter, "unverified",
		       "%s needs something that the check does not have: %s", package->name,
		       err->message);
	return 0;
}

static bool have_same_content(const char *a, const char *b)
{
	char left[SHA256_HEX_SIZE], right[SHA256_HEX_SIZE];

	return sha256_of_file(a, left, IGNORE_ERROR) == 0 &&
	       sha256_of_file(b, right, IGNORE_ERROR) == 0 && text_equal(left, right);
}

int destination_deliver(struct arena *arena, const char *from, const char *to, struct error *err)
{
	const char *folder = path_parent(arena, to);
	const char *aside = arena_printf(arena, "%s/.%s.envd", folder, random_hex(arena));

	if (have_same_content(to, from))
		return 0;
	if (folder_make(folder, err) < 0)
		return -1;
	if (file_copy(from, aside, 0666, err) == 0) {
		if (rename(aside, to) == 0)
			return 0;
		error_errno(err, "cannot create '%s'", to);
	}
	unlink(aside);
	return -1;
}

void destination_show(struct job *job, const struct destination *destination,
		      const struct lock *lock)
{
	json_put(job->result, "prefix", destination->environment.prefix);
	json_put(job->result, "environment", environment_kind_name(destination->environment.kind));
	cJSON_AddItemToObject(job->result, "stack", lock_stack_json(job->arena, lock));
}
