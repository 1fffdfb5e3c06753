#include "ops/project_files.h"

#include "base/file.h"
#include "formats/name.h"
#include "project/project_file.h"

/* Beside a named requirement, --extra and --group are of the first of these that is here. */
static const char *const files_with_parts[] = {"pyproject.toml", "pylock.toml"};

static struct project_parts wanted_parts(struct job *job, const char *option)
{
	const struct strings given = json_strings(job->arena, job->options, option);
	const struct strings words =
		strings_split(job->arena, strings_join(job->arena, &given, ","), ", ");
	struct project_parts parts = {0};

	VEC_EACH(word, &words)
		VEC_PUSH(job->arena, &parts.wanted, name_normalise(job->arena, *word));
	return parts;
}

static int check_parts(struct job *job, const char *kind, const struct project_parts *parts,
		       struct error *err)
{
	VEC_EACH(name, &parts->wanted) {
		if (strings_contain(&parts->offered, *name))
			continue;
		error_input(err, "the project has no %s '%s'", kind, *name);
		if (!parts->offered.count)
			return error_advice(err, "--%s is for a project whose files have some.",
					    kind);
		return error_advice(err, "It has %s.",
				    strings_in_words(job->arena, &parts->offered, "and"));
	}
	return 0;
}

struct project_choice project_parts_wanted(struct job *job)
{
	return (struct project_choice){wanted_parts(job, "extra"), wanted_parts(job, "group")};
}

int project_parts_check(struct job *job, const struct project_choice *offered, struct error *err)
{
	struct project_choice choice = project_parts_wanted(job);

	choice.extras.offered = offered->extras.offered;
	choice.groups.offered = offered->groups.offered;
	if (check_parts(job, "extra", &choice.extras, err) < 0)
		return -1;
	return check_parts(job, "group", &choice.groups, err);
}

int project_files_read(struct job *job, struct project_needs *out, struct error *err)
{
	struct strings paths = json_strings(job->arena, job->options, "requirement");
	struct project_choice choice = project_parts_wanted(job);
	const bool wants_parts = choice.extras.wanted.count || choice.groups.wanted.count;

	for (size_t i = 0; i < COUNT_OF(files_with_parts); i++)
		if (wants_parts && !paths.count && path_exists(files_with_parts[i]))
			VEC_PUSH(job->arena, &paths, files_with_parts[i]);
	VEC_EACH(path, &paths)
		if (project_file_read(job->arena, *path, &choice, out, err) < 0)
			return -1;
	return project_parts_check(job, &choice, err);
}

static bool repeats_a_lock(const struct job *job)
{
	return !json_get(job->options, "requirement") && !json_flag(job->options, "stack") &&
	       path_exists(json_string_or(job->options, "output", job_lock_path(job)));
}

int project_files_check_empty(struct job *job, const struct project_needs *asked, struct error *err)
{
	if (!asked->paths.count || repeats_a_lock(job))
		return 0;
	error_input(err, "there is nothing that envd can install in %s",
		    strings_in_words(job->arena, &asked->paths, "or"));
	return error_advice(err, "Name packages, or another file with -r.");
}
