/* build: one source's wheel, for an environment that stays as it is. */
#include "base/file.h"
#include "formats/wheel.h"
#include "ops/asking.h"
#include "ops/build_in_tree.h"
#include "ops/compile.h"
#include "ops/destination.h"
#include "ops/kept_build.h"
#include "ops/settle.h"
#include "plan/describe.h"
#include "sources/source_tree.h"

enum {
	MOST_PLANS = 20
};

/* A bare name is a package's, unless a project of that name lies here. */
static const char *as_location(struct arena *arena, const char *source)
{
	if (location_is_direct(source) ||
	    !(path_exists(path_join(arena, source, "setup.py")) ||
	      path_exists(path_join(arena, source, "pyproject.toml"))))
		return source;
	return arena_printf(arena, "./%s", source);
}

static int plan_wheel(struct job *job, const struct destination *destination, const char *text,
		      struct lock *lock, struct stocked *source, struct error *err)
{
	struct request request;

	if (asking_locate(job, as_location(job->arena, text), &request, err) < 0)
		return -1;
	for (int plans = 0; plans < MOST_PLANS; plans++) {
		int news;

		if (destination_plan(job, destination, &request, lock, source, err) < 0)
			return -1;
		news = settle_inquire(job, lock, true, true, err);
		if (news <= 0)
			return news;
	}
	return error_set(err, STATUS_PROBLEM, CAUSE_VERSION_CONFLICT,
			 "after %d plans, the source still reveals new requirements", MOST_PLANS);
}

static const char *install_command(struct job *job, const struct destination *destination,
				   const char *wheel)
{
	const struct environment *environment = &destination->environment;
	const char *prefix = json_string(job->options, "prefix");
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

static int deliver_wheel(struct job *job, const struct stocked *source, const char **out,
			 struct error *err)
{
	const char *kept = kept_build_folder(job, source->package->build->key);
	const char *wheel = kept_build_wheel(job->arena, kept);

	if (!wheel)
		return error_set(err, STATUS_LOCAL, CAUSE_LOCAL_FAULT,
				 "the wheel has gone from '%s'", kept);
	*out = path_join(job->arena, json_string_or(job->options, "output", "dist"),
			 path_name(wheel));
	return destination_deliver(job->arena, wheel, *out, err);
}

static int make_wheel(struct job *job, const struct destination *destination, const char *text,
		      struct error *err)
{
	const char *output = json_string(job->options, "output"), *wheel;
	struct stocked source;
	struct lock lock;
	bool reused;

	if (output && path_exists(output) && !path_is_folder(output))
		return error_input(err, "-o takes a folder for the wheel, and '%s' is none",
				   output);
	if (plan_wheel(job, destination, text, &lock, &source, err) < 0 ||
	    destination_look_up(job, &lock, &source, err) < 0)
		return -1;
	describe_caveats(job->arena, job->matrix, &lock, job->reporter);
	reused = source.entry;
	if ((!reused && compile(job, &lock, &source, err) < 0) ||
	    destination_try(job, destination, &source, err) < 0 ||
	    deliver_wheel(job, &source, &wheel, err) < 0)
		return -1;
	destination_show(job, destination, &lock);
	json_put(job->result, "wheel", path_absolute(job->arena, wheel));
	json_put(job->result, "key", source.package->build->key);
	cJSON_AddBoolToObject(job->result, "reused", reused);
	json_put(job->result, "install", install_command(job, destination, wheel));
	return 0;
}

int op_build(struct job *job, struct error *err)
{
	const char *source = job->operands.count ? job->operands.items[0] : ".";
	const bool in_place = json_flag(job->options, "inplace");
	struct destination destination;

	if (in_place && json_get(job->options, "output"))
		return error_input(err,
				   "--inplace leaves modules among the source, so it takes no -o");
	if (destination_open(job, &destination, err) < 0)
		return -1;
	return in_place ? build_in_tree(job, &destination, source, err)
			: make_wheel(job, &destination, source, err);
}
