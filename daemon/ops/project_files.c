#include "ops/project_files.h"

#include "base/file.h"
#include "formats/name.h"
#include "project/project_file.h"

/* The first that asks for something is the project. */
static const char *const usual_names[] = {"pyproject.toml", "requirements.txt", "environment.yml",
					  "environment.yaml", "pylock.toml"};
/* These show that there is a project, but not what it needs. */
static const char *const unread_names[] = {"setup.py", "setup.cfg", "Pipfile"};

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
			return error_advice(
				err, "--%s is for a pyproject.toml or pylock.toml that has some.",
				kind);
		return error_advice(err, "It has %s.",
				    strings_in_words(job->arena, &parts->offered, "and"));
	}
	return 0;
}

static void note_choice(struct job *job, size_t chosen)
{
	struct strings others = {0};

	for (size_t i = chosen + 1; i < COUNT_OF(usual_names); i++)
		if (path_exists(usual_names[i]))
			VEC_PUSH(job->arena, &others, usual_names[i]);
	if (others.count)
		report_note(job->reporter, "reading %s, and not %s; -r names a file",
			    usual_names[chosen], strings_in_words(job->arena, &others, "or"));
	else
		report_note(job->reporter, "reading %s", usual_names[chosen]);
}

static bool asks_for_packages(const struct project_needs *needs, size_t first)
{
	for (size_t i = first; i < needs->entries.count; i++)
		if (needs->entries.items[i].kind != NEED_PYTHON_RANGE)
			return true;
	return false;
}

static int read_folder(struct job *job, struct project_choice *choice, struct project_needs *out,
		       struct error *err)
{
	const size_t before = out->entries.count;

	for (size_t i = 0; i < COUNT_OF(usual_names); i++) {
		if (path_exists(usual_names[i]) &&
		    project_file_read(job->arena, usual_names[i], choice, out, err) < 0)
			return -1;
		if (asks_for_packages(out, before)) {
			note_choice(job, i);
			return 0;
		}
	}
	for (size_t i = 0; i < COUNT_OF(unread_names); i++) {
		if (path_exists(unread_names[i])) {
			VEC_PUSH(job->arena, &out->paths, unread_names[i]);
			VEC_PUSH(job->arena, &out->unmet,
				 arena_printf(job->arena, "what %s lists", unread_names[i]));
		}
	}
	return 0;
}

int project_files_read(struct job *job, struct project_needs *out, struct error *err)
{
	const struct strings paths = json_strings(job->arena, job->options, "requirement");
	struct project_choice choice = {wanted_parts(job, "extra"), wanted_parts(job, "group")};
	const bool wants_parts = choice.extras.wanted.count || choice.groups.wanted.count;

	if (!paths.count && (!out->entries.count || wants_parts) &&
	    read_folder(job, &choice, out, err) < 0)
		return -1;
	VEC_EACH(path, &paths)
		if (project_file_read(job->arena, *path, &choice, out, err) < 0)
			return -1;
	if (check_parts(job, "extra", &choice.extras, err) < 0)
		return -1;
	return check_parts(job, "group", &choice.groups, err);
}

static bool repeats_a_lock(const struct job *job)
{
	return !json_get(job->options, "requirement") && !json_flag(job->options, "stack") &&
	       path_exists(json_string_or(job->options, "output", job_lock_path(job)));
}

int project_files_check(struct job *job, const struct project_needs *asked,
			const struct request *request, struct error *err)
{
	if (request->requirements.count || !asked->paths.count || repeats_a_lock(job))
		return 0;
	error_input(err, "there is nothing that envd can install in %s",
		    strings_in_words(job->arena, &asked->paths, "or"));
	if (!json_get(job->options, "requirement") &&
	    (path_exists("setup.py") || path_exists("pyproject.toml")))
		return error_advice(
			err, "Name packages, a file with -r, or '.' for the project itself.");
	return error_advice(err, "Name packages, or another file with -r.");
}
