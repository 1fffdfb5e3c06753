/* build: one source's wheel, for an environment that stays as it is. */
#include "base/file.h"
#include "commands/job.h"
#include "formats/python/wheel.h"
#include "install/build_target.h"
#include "install/kept_build.h"
#include "sources/source_tree.h"

/* A bare name is a package's, unless a project of that name lies here. */
static const char *as_location(struct arena *arena, const char *source)
{
	if (location_is_direct(source) ||
	    !(path_exists(path_join(arena, source, "setup.py")) ||
	      path_exists(path_join(arena, source, "pyproject.toml"))))
		return source;
	return arena_printf(arena, "./%s", source);
}

static const char *install_command(struct job *job, const struct build_target *target,
				   const char *wheel)
{
	const struct environment *environment = &target->environment;
	const char *prefix = job->context->options.prefix;
	struct arena *arena = job->arena;
	struct wheel_name name;
	const bool replaces = wheel_name_parse(arena, path_name(wheel), &name, IGNORE_ERROR) == 0 &&
			      environment_distribution(environment, name.name);

	if (environment->kind == ENVIRONMENT_ENVD)
		return arena_printf(arena, "envd install %s%s%s", text_shell_word(arena, wheel),
				    prefix ? " --prefix " : "",
				    prefix ? text_shell_word(arena, prefix) : "");
	return arena_printf(
		arena, "%s -m pip install %s%s", text_shell_word(arena, environment->python),
		replaces ? "--force-reinstall --no-deps " : "", text_shell_word(arena, wheel));
}

static int deliver_wheel(struct job *job, const char *key, const char **out, struct error *err)
{
	const char *kept = kept_build_folder(job->context->catalog, key);
	const char *wheel = kept_build_wheel(job->arena, kept);

	if (!wheel)
		return error_set(err, STATUS_LOCAL, CAUSE_LOCAL_FAULT,
				 "the wheel has gone from '%s'", kept);
	*out = path_join(job->arena, json_string_or(job->options, "output", "dist"),
			 path_name(wheel));
	return build_deliver(job->arena, wheel, *out, err);
}

static void show_target(struct job *job, const struct build_target *target,
			const struct locked_set *set)
{
	json_put(job->result, "prefix", target->environment.prefix);
	json_put(job->result, "environment", environment_kind_name(target->environment.kind));
	cJSON_AddItemToObject(job->result, "stack", locked_stack_json(job->arena, set));
}

static int make_wheel(struct job *job, const struct build_target *target, const char *source,
		      struct error *err)
{
	const char *output = json_string(job->options, "output"), *wheel;
	struct target_build build;

	if (output && path_exists(output) && !path_is_folder(output))
		return error_input(err, "-o takes a folder for the wheel, and '%s' is none",
				   output);
	if (build_target_wheel(job->context, target, as_location(job->arena, source), &build, err) <
		    0 ||
	    deliver_wheel(job, build.source.package->build->key, &wheel, err) < 0)
		return -1;
	show_target(job, target, &build.plan.set);
	json_put(job->result, "wheel", path_absolute(job->arena, wheel));
	json_put(job->result, "key", build.source.package->build->key);
	cJSON_AddBoolToObject(job->result, "reused", build.reused);
	json_put(job->result, "install", install_command(job, target, wheel));
	return 0;
}

static int make_in_place(struct job *job, const struct build_target *target, const char *root,
			 struct error *err)
{
	struct built_extensions built = {0};
	const struct locked_set *set = NULL;
	const int result = build_all_in_place(job->context, target, root, &set, &built, err);

	if (set) {
		show_target(job, target, set);
		put_extensions(job->result, &built);
	}
	return result;
}

int command_build(struct job *job, struct error *err)
{
	const char *source = job->operands.count ? job->operands.items[0] : ".";
	const bool in_place = json_flag(job->options, "inplace");
	struct build_target target;

	if (in_place && json_get(job->options, "output"))
		return error_input(err,
				   "--inplace leaves modules among the source, so it takes no -o");
	if (!job->context->options.prefix && !path_exists(DEFAULT_PREFIX) && environment_active()) {
		job->context->options.prefix = environment_active();
		report_note(job->reporter, "building for the active environment, %s",
			    environment_active());
	}
	if (build_target_open(job->context, &target, err) < 0)
		return -1;
	return in_place ? make_in_place(job, &target, source, err)
			: make_wheel(job, &target, source, err);
}
