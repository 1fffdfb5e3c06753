#include "ops/asking.h"

#include "base/file.h"
#include "formats/name.h"
#include "formats/url.h"
#include "formats/wheel.h"
#include "ops/frozen.h"
#include "ops/noticing.h"
#include "ops/project_files.h"
#include "project/conda_terms.h"
#include "project/package_info.h"
#include "sources/source_tree.h"

static void add_entries(struct job *job, const struct strings *texts, const char *origin,
			bool editable, struct project_needs *out)
{
	VEC_EACH(text, texts)
		VEC_PUSH(job->arena, &out->entries,
			 (struct project_need){.text = *text,
					       .editable = editable,
					       .origin = origin,
					       .strength = STRENGTH_TYPED});
}

static int read_constraints(struct job *job, struct project_needs *out, struct error *err)
{
	const struct strings paths = json_strings(job->arena, job->options, "constraint");

	VEC_EACH(path, &paths)
		if (requirements_file_read(job->arena, *path, true, out, err) < 0)
			return -1;
	return 0;
}

static void extend_option(struct job *job, const char *name, const struct strings *more)
{
	if (more->count && !json_get(job->options, name))
		cJSON_AddArrayToObject(job->options, name);
	VEC_EACH(value, more)
		cJSON_AddItemToArray(json_get(job->options, name), cJSON_CreateString(*value));
}

int asking_read(struct job *job, struct project_needs *out, struct error *err)
{
	const struct strings editable = json_strings(job->arena, job->options, "editable");

	*out = (struct project_needs){0};
	add_entries(job, &job->operands, NULL, false, out);
	add_entries(job, &editable, NULL, true, out);
	if (project_files_read(job, out, err) < 0 || read_constraints(job, out, err) < 0)
		return -1;
	VEC_EACH(ignored, &out->ignored)
		report_warning(job->reporter, "option-ignored", "%s has no effect in envd",
			       *ignored);
	if (!json_get(job->options, "index-url"))
		json_put(job->options, "index-url", out->index_url);
	if (out->no_index && !json_get(job->options, "no-index"))
		cJSON_AddTrueToObject(job->options, "no-index");
	extend_option(job, "extra-index-url", &out->extra_index_urls);
	extend_option(job, "find-links", &out->find_links);
	return 0;
}

/* A lock is used from other folders, so a path in it is absolute. */
static const char *lasting_location(struct arena *arena, const char *location)
{
	return url_scheme(arena, location) ? location : url_from_path(arena, location);
}

static int find_name(struct job *job, const char *location, const char **name, struct error *err)
{
	const char *file = url_file_name(job->arena, location), *subdirectory;
	struct artifact artifact;
	struct wheel_name wheel;
	struct package_info project;

	if (text_ends(file, ".whl")) {
		if (wheel_name_parse(job->arena, file, &wheel, err) < 0)
			return -1;
		*name = wheel.name;
		return 0;
	}
	if (artifact_of_location(job->catalog, location, &artifact, &subdirectory, err) < 0)
		return -1;
	if (source_read(job->catalog, &artifact, subdirectory, &project, err) < 0)
		return error_context(err, "cannot install '%s'", artifact.path);
	*name = project.metadata.name;
	if (*name && name_is_valid(*name))
		return 0;
	error_input(err, "'%s' does not say its name without being run", artifact.path);
	return error_advice(err, "Ask for it as 'NAME @ PATH or URL'.");
}

/* "./folder[extra]" becomes "name[extra] @ file:///...". */
static int name_location(struct job *job, const char *text, const char **out, struct error *err)
{
	const char *extras = text_ends(text, "]") ? strrchr(text, '[') : NULL, *name;
	const char *location = lasting_location(
		job->arena,
		extras ? arena_strndup(job->arena, text, (size_t)(extras - text)) : text);

	if (find_name(job, location, &name, err) < 0)
		return -1;
	*out = arena_printf(job->arena, "%s%s @ %s", name, extras ? extras : "", location);
	return 0;
}

static int add_editable(struct job *job, const struct requirement *requirement, struct request *out,
			struct error *err)
{
	struct arena *arena = job->arena;
	const char *location = requirement->url ? lasting_location(arena, requirement->url) : "";
	const char *folder = url_to_path(arena, url_without_fragment(arena, location));

	if (text_starts(location, "git+"))
		report_warning(
			job->reporter, "not-editable",
			"%s is installed from git as it is; to edit it, clone it and give -e "
			"the folder",
			requirement->name);
	else if (folder && path_is_folder(folder))
		strings_add_once(arena, &out->editables,
				 request_entry_name(arena, job->matrix, requirement->name));
	else
		return error_input(err, "-e takes a project's folder, and '%s' is none",
				   folder ? folder : url_without_credentials(arena, location));
	return 0;
}

static int add_entry(struct job *job, const struct project_need *entry, struct request *out,
		     struct error *err)
{
	struct arena *arena = job->arena;
	struct requirement requirement;
	const char *text = entry->text;

	if (entry->editable && !location_is_direct(text) && !strchr(text, '@'))
		text = arena_printf(arena, "./%s", text);
	if ((location_is_direct(text) && name_location(job, text, &text, err) < 0) ||
	    requirement_parse(arena, text, PARSE_STRICT, &requirement, err) < 0)
		return -1;
	text = requirement.text;
	if (requirement.url)
		text = arena_printf(arena, "%.*s@ %s%s%s", (int)strcspn(text, "@"), text,
				    lasting_location(arena, requirement.url),
				    requirement.marker_text ? " ; " : "",
				    requirement.marker_text ? requirement.marker_text : "");
	if (entry->editable && add_editable(job, &requirement, out, err) < 0)
		return -1;
	VEC_PUSH(arena, entry->kind == NEED_CONSTRAINT ? &out->constraints : &out->requirements,
		 text);
	VEC_EACH(hash, &entry->hashes)
		VEC_PUSH(arena, &out->hashes,
			 arena_printf(arena, "%s=%s", requirement.name, *hash));
	return 0;
}

static int add_sources(struct job *job, struct request *out, struct error *err)
{
	const struct strings given = json_strings(job->arena, job->options, "source");

	VEC_EACH(entry, &given) {
		const size_t length = strcspn(*entry, "=");
		const char *name = arena_strndup(job->arena, *entry, length);

		if (!name_is_valid(name) || !(*entry)[length] || !(*entry)[length + 1])
			return error_input(err, "--source takes NAME=PATH or NAME=URL, not '%s'",
					   url_without_credentials(job->arena, *entry));
		VEC_PUSH(job->arena, &out->sources,
			 arena_printf(job->arena, "%s=%s",
				      request_entry_name(job->arena, job->matrix, name),
				      lasting_location(job->arena, *entry + length + 1)));
	}
	return 0;
}

static struct strings format_names(struct job *job, const char *option, struct strings names)
{
	const struct strings given = json_strings(job->arena, job->options, option);
	const struct strings words =
		strings_split(job->arena, strings_join(job->arena, &given, ","), ", ");

	VEC_EACH(word, &words)
		strings_add_once(job->arena, &names,
				 request_entry_name(job->arena, job->matrix, *word));
	return names;
}

static int add_python_and_cuda(struct job *job, struct project_needs *asked, struct request *out,
			       struct error *err)
{
	struct strings ranges = {0};
	struct specifiers range;

	VEC_EACH(need, &asked->entries) {
		if (need->kind == NEED_CUDA && !out->cuda)
			out->cuda = need->text;
		if (need->kind != NEED_PYTHON_RANGE && need->kind != NEED_PYTHON_VERSION)
			continue;
		if (need->written && out->python)
			VEC_PUSH(job->arena, &asked->unmet,
				 arena_printf(job->arena, "%s (another Python is asked for)",
					      need->written));
		else if (need->kind == NEED_PYTHON_RANGE)
			VEC_PUSH(job->arena, &ranges, need->text);
		else if (!out->python)
			out->python = need->text;
	}
	if (specifiers_parse(job->arena, strings_join(job->arena, &ranges, ","), PARSE_LENIENT,
			     &range, err) < 0)
		return error_context(err, "the project's range of Python versions");
	out->python_range = *range.text ? range.text : NULL;
	return 0;
}

static int add_compilers(struct job *job, const struct project_needs *asked, struct request *out,
			 struct error *err)
{
	const char *wish = json_string(job->options, "compilers");

	out->compilers = wish;
	if (wish && !text_equal(wish, COMPILERS_AUTO) && !text_equal(wish, COMPILERS_ALWAYS) &&
	    !text_equal(wish, COMPILERS_NEVER))
		return error_input(err, "--compilers takes auto, always or never, not '%s'", wish);
	return notice_project(job, &asked->paths, out, err);
}

int asking_build_variables(struct job *job, struct request *out, struct error *err)
{
	const struct strings given = json_strings(job->arena, job->options, "build-env");

	VEC_EACH(entry, &given) {
		const size_t length = strcspn(*entry, ":=");
		const bool is_for_one = (*entry)[length] == ':';
		const char *variable = is_for_one ? *entry + length + 1 : *entry;
		const char *package = arena_strndup(job->arena, *entry, length);

		if (!path_matches("[A-Za-z_]*([A-Za-z0-9_])=*", variable) ||
		    (is_for_one && !name_is_valid(package)))
			return error_input(
				err, "--build-env takes NAME=VALUE or PACKAGE:NAME=VALUE, not '%s'",
				*entry);
		VEC_PUSH(job->arena, &out->build_variables,
			 is_for_one ? arena_printf(
					      job->arena, "%s:%s",
					      request_entry_name(job->arena, job->matrix, package),
					      variable)
				    : variable);
	}
	return 0;
}

int asking_locate(struct job *job, const char *text, struct request *out, struct error *err)
{
	*out = (struct request){0};
	if (asking_build_variables(job, out, err) < 0)
		return -1;
	return add_entry(job, &(struct project_need){.text = text}, out, err);
}

int asking_to_request(struct job *job, struct project_needs *asked, struct request *out,
		      struct error *err)
{
	const char *python = json_string(job->options, "python");

	*out = (struct request){
		.python =
			python && strchr(python, '/') ? path_absolute(job->arena, python) : python,
		.pre = asked->pre || json_flag(job->options, "pre"),
		.no_binary = format_names(job, "no-binary", asked->no_binary),
		.only_binary = format_names(job, "only-binary", asked->only_binary),
	};
	frozen_mend(job, asked);
	if (conda_terms_translate(job->arena, job->matrix,
				  json_flag(job->options, "stack") ? NULL : job->catalog, asked,
				  err) < 0)
		return -1;
	VEC_EACH(entry, &asked->entries)
		if (entry->kind <= NEED_CONSTRAINT && add_entry(job, entry, out, err) < 0)
			return entry->origin ? error_context(err, "%s", entry->origin) : -1;
	if (add_python_and_cuda(job, asked, out, err) < 0)
		return -1;
	if (asked->unmet.count)
		report_warning(job->reporter, "not-honoured",
			       "envd cannot honour all of %s; it leaves out:\n%s",
			       strings_in_words(job->arena, &asked->paths, "and"),
			       strings_join(job->arena, &asked->unmet, "\n"));
	if (project_files_check(job, asked, out, err) < 0 ||
	    add_compilers(job, asked, out, err) < 0 || asking_build_variables(job, out, err) < 0)
		return -1;
	return add_sources(job, out, err);
}
