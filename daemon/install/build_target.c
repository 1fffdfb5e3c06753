#include "install/build_target.h"

#include <fnmatch.h>
#include <stdio.h>

#include "base/file.h"
#include "build/import_check.h"
#include "install/backend_questions.h"
#include "install/build_retry.h"
#include "install/fetch_list.h"
#include "install/lock_files.h"
#include "install/loop.h"
#include "install/request_reader.h"
#include "plan/explain/describe.h"
#include "store/usage.h"

enum {
	LOAD_SECONDS = 300,
	RECORD_LIMIT = 64 << 20,
};

/* pip may have put another torch into an environment of envd's, and then the lock is no guide. */
static bool lock_is_true(const struct locked_set *set, const struct environment *environment)
{
	const struct locked_package *locked = locked_find(&set->packages, TORCH, LOCKED_PYTHON);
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
	const char *record = torch ? path_join(arena, torch->info, "RECORD") : "";
	struct strings lines =
		strings_split(arena, file_read_or_empty(arena, record, RECORD_LIMIT).data, "\r\n");
	struct buffer own = {.arena = arena};

	strings_sort(&lines);
	VEC_EACH(line, &lines)
		if (text_starts(*line, TORCH "/") && !strstr(*line, "/__pycache__/"))
			buffer_add(&own, *line, strlen(*line) + 1);
	return sha256_of(arena, buffer_slice(&own));
}

static const char *torch_identity(struct arena *arena, const struct context *context,
				  const struct environment *environment)
{
	const struct torch_build *build = &environment->torch->build;
	const char *conda_build = "";

	VEC_EACH(package, &environment->conda_packages) {
		const struct conda_name *row = matrix_conda_name(context->matrix, package->name);

		if (row && text_equal(row->distribution, TORCH) && environment->torch->from_conda)
			conda_build = package->build;
	}
	return arena_printf(arena, "%s %s %s cxx11=%d %s %s", build->version, build->origin,
			    build->variant, build->cxx11_abi, conda_build,
			    recorded_content(arena, environment_distribution(environment, TORCH)));
}

static void add_foreign(struct arena *arena, struct locked_set *set, const char *name,
			const char *version, enum locked_kind kind, const char *identity)
{
	if (!locked_find(&set->packages, name, kind))
		VEC_PUSH(arena, &set->packages,
			 (struct locked_package){
				 .name = name,
				 .version = version,
				 .kind = kind,
				 .artifact = {.source = SOURCE_SYSTEM, .path = identity}});
}

/* What $PYTHONPATH or an editable install adds to the import path is left out. */
static const struct foreign_packages *foreign_packages_of(struct arena *arena,
							  const struct environment *environment)
{
	struct foreign_packages *foreign = NEW(arena, struct foreign_packages);

	*foreign =
		(struct foreign_packages){.prefix = environment->prefix, .base = environment->base};
	VEC_EACH(folder, &environment->import_path)
		if (fnmatch("*/@(site|dist)-packages", *folder, FNM_EXTMATCH) == 0 ||
		    (environment->torch && text_equal(*folder, environment->torch->folder)))
			VEC_PUSH(arena, &foreign->folders, *folder);
	return foreign;
}

static const struct locked_set *set_of_foreign(struct context *context,
					       const struct environment *environment,
					       const struct existing *existing)
{
	const struct interpreter *python = &existing->python;
	struct arena *arena = context->arena;
	struct locked_set *set = NEW(arena, struct locked_set);

	*set = (struct locked_set){.request.python = python->path,
				   .python = version_minor(arena, python->version)};
	add_foreign(arena, set, PYTHON, python->version, LOCKED_NATIVE, python->abi);
	if (environment->torch) {
		const struct torch_build *build = &environment->torch->build;

		set->stack = stack_of_build(build);
		add_foreign(arena, set, TORCH, build->version, LOCKED_PYTHON,
			    torch_identity(arena, context, environment));
	}
	VEC_EACH(distribution, &environment->distributions)
		if (strings_contain(&existing->foreign->folders, distribution->folder))
			add_foreign(arena, set, distribution->name, distribution->version,
				    LOCKED_PYTHON, distribution->version);
	return set;
}

/* `own` is the prefix's lock, or NULL. */
static int describe_existing(struct context *context, const struct locked_set *own,
			     struct build_target *out, struct error *err)
{
	const struct environment *environment = &out->environment;
	struct existing *existing = &out->existing;

	if (interpreter_probe(context->catalog, base_interpreter(context->arena, environment),
			      &existing->python, err) < 0)
		return -1;
	if (own && lock_is_true(own, environment)) {
		existing->set = own;
		existing->torch = plan_torch_build(context->arena, context->matrix, own);
	} else {
		existing->foreign = foreign_packages_of(context->arena, environment);
		existing->set = set_of_foreign(context, environment, existing);
		existing->torch = environment->torch ? &environment->torch->build : NULL;
	}
	return 0;
}

int build_target_of_prefix(struct context *context, struct build_target *out, struct error *err)
{
	const struct locked_set *own;

	out->existing = (struct existing){.prefix = context_prefix(context)};
	if (environment_read(context->arena, context->matrix, context_prefix(context),
			     &out->environment, err) < 0 ||
	    require_prefix_lock(context, &own, err) < 0)
		return -1;
	return describe_existing(context, own, out, err);
}

int build_target_open(struct context *context, struct build_target *out, struct error *err)
{
	const struct environment *environment = &out->environment;
	struct existing *existing = &out->existing;
	const struct locked_set *own = NULL;

	*existing = (struct existing){.prefix = context_prefix(context)};
	if (context_open(context, err) < 0 ||
	    environment_read(context->arena, context->matrix, existing->prefix, &out->environment,
			     err) < 0 ||
	    (environment->kind == ENVIRONMENT_ENVD && path_is_folder(existing->prefix) &&
	     read_prefix_lock(context->arena, context_prefix(context), ENV_LOCK_CURRENT, &own,
			      err) < 0) ||
	    context_choose_host(context, own, err) < 0)
		return -1;
	return describe_existing(context, own, out, err);
}

int build_target_plan(struct context *context, const struct build_target *target,
		      const struct request *request, struct target_build *out, struct error *err)
{
	struct locked_set *set = &out->plan.set;
	const char *name =
		request_entry_name(context->arena, context->matrix, request->requirements.items[0]);
	struct request from_source = *request;
	const struct problem problem = {.catalog = context->catalog,
					.host = &context->host,
					.request = &from_source,
					.locked = target->existing.set,
					.is_portable = context_is_portable(context),
					.existing = &target->existing};

	from_source.no_binary = strings_split(context->arena, name, "");
	if (plan_for_existing(&problem, name, &out->plan, err) < 0)
		return -1;
	out->source =
		(struct source_build){.set = set,
				      .package = locked_find(&set->packages, name, LOCKED_PYTHON),
				      .foreign = target->existing.foreign};
	return 0;
}

int build_target_look_up(struct catalog *catalog, struct target_build *build, struct error *err)
{
	build->entry = NULL;
	if (fetch_missing_hashes(catalog, &build->plan.set, err) < 0 ||
	    build_keys_assign(catalog, &build->plan.set, build->source.foreign, err) < 0 ||
	    build_look_up(catalog, build->source.package, &build->entry, err) < 0)
		return -1;
	build->reused = build->entry;
	return 0;
}

int build_target_check(struct context *context, const struct build_target *target,
		       const struct target_build *build, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const struct locked_package *package = build->source.package;
	struct import_check check = {
		.confinement = {.prefix = path_absolute(scratch, target->environment.prefix),
				.wish = context->settings.sandbox},
		.torch_first = true,
		.timeout_seconds = LOAD_SECONDS,
		.glibc = context->host.glibc,
		.subject = package->name,
		.reporter = context->reporter};
	struct import_result result;

	VEC_EACH(file, &build->entry->files)
		if (path_matches("*.@(cpython-*|abi3).so", file->path))
			VEC_PUSH(scratch, &check.modules,
				 path_join(scratch, build->entry->tree, file->path));
	if (!check.modules.count || !package->build->uses_torch)
		return 0;
	VEC_PUSH(scratch, &check.confinement.readable, build->entry->tree);
	if (scratch_make(scratch, context->settings.home, "check", &check.confinement.scratch,
			 err) < 0 ||
	    import_check_run(&check, &result, err) < 0)
		return error_context(err, "%s", package->name);
	if (result.outcome == IMPORT_WORKS)
		report_note(context->reporter,
			    "ran on the CPU: what %s compiled loads beside torch %s", package->name,
			    target->existing.torch->version);
	return 0;
}

struct wheel_planning {
	struct context *context;
	const struct build_target *target;
	struct request request;
	struct target_build *out;
};

static int attempt_wheel(void *state, struct error *err)
{
	struct wheel_planning *planning = state;
	struct context *context = planning->context;
	struct target_build *out = planning->out;
	struct build_fault fault = {0};
	struct source_build source;
	int next;

	if (build_target_plan(context, planning->target, &planning->request, out, err) < 0)
		return -1;
	next = backends_ask(context->catalog, &out->plan, planning->target->existing.foreign,
			    BACKENDS_TO_BUILD, err);
	if (next)
		return next;
	if (build_target_look_up(context->catalog, out, err) < 0)
		return -1;
	describe_caveats(context->arena, context->matrix, &out->plan.set, context->reporter);
	source = out->source;
	source.fault = &fault;
	if (out->reused || build_run(context->catalog, &source, &out->entry, err) == 0)
		return REPLAN_NONE;
	return build_retry(context->catalog, &source, err);
}

int build_target_wheel(struct context *context, const struct build_target *target,
		       const char *source, struct target_build *out, struct error *err)
{
	struct wheel_planning planning = {.context = context, .target = target, .out = out};

	if (request_for_source(context, source, &planning.request, err) < 0 ||
	    replan_until_done(attempt_wheel, &planning, err) < 0)
		return -1;
	return build_target_check(context, target, out, err);
}

int build_deliver(struct arena *arena, const char *from, const char *to, struct error *err)
{
	const char *folder = path_parent(arena, to);
	const char *aside = arena_printf(arena, "%s/.%s.envd", folder, random_hex(arena));
	char present[SHA256_HEX_SIZE];
	int result;

	if (sha256_of_file(to, present, IGNORE_ERROR) == 0 && file_has_sha256(from, present))
		return 0;
	if (folder_make(folder, err) < 0)
		return -1;
	result = file_copy(from, aside, 0666, err);
	if (result == 0 && rename(aside, to) < 0)
		result = error_errno(err, "cannot create '%s'", to);
	unlink(aside);
	return result;
}
