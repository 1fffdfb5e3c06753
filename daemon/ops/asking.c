#include "ops/asking.h"

#include "base/file.h"
#include "formats/name.h"
#include "formats/timestamp.h"
#include "formats/url.h"
#include "ops/choices.h"
#include "ops/inherited_options.h"
#include "ops/noticing.h"
#include "ops/project_files.h"
#include "project/conda_terms.h"
#include "project/locations.h"
#include "project/mend.h"

static void add_entries(struct job *job, const struct strings *texts, bool editable,
			struct project_needs *out)
{
	VEC_EACH(text, texts)
		VEC_PUSH(job->arena, &out->entries,
			 (struct project_need){
				 .text = *text, .editable = editable, .strength = STRENGTH_TYPED});
}

static int read_constraints(struct job *job, struct project_needs *out, struct error *err)
{
	const struct strings paths = json_strings(job->arena, job->options, "constraint");

	VEC_EACH(path, &paths)
		if (requirements_file_read(job->arena, *path, true, out, err) < 0)
			return -1;
	return inherited_options_read(job, out, err);
}

static void extend_option(struct job *job, const char *name, const struct strings *more)
{
	if (more->count && !json_get(job->options, name))
		cJSON_AddArrayToObject(job->options, name);
	VEC_EACH(value, more)
		cJSON_AddItemToArray(json_get(job->options, name), cJSON_CreateString(*value));
}

/* For messages, and because an index that the user names too is not only the project's. */
static void note_files(struct job *job, const char *name, const struct strings *places,
		       const struct project_needs *needs)
{
	const struct strings typed = json_strings(job->arena, job->options, name);
	const struct strings *paths = needs->paths.count ? &needs->paths : &needs->included;

	if (!json_get(job->options, OPTION_SOURCE_FILES))
		cJSON_AddObjectToObject(job->options, OPTION_SOURCE_FILES);
	VEC_EACH(place, places)
		if (!strings_contain(&typed, *place))
			json_put(json_get(job->options, OPTION_SOURCE_FILES), *place,
				 strings_in_words(job->arena, paths, "or"));
}

/* A project may vouch for its own indexes, and not for the user's. */
static struct strings own_trusted_hosts(struct job *job, const struct project_needs *needs)
{
	struct strings urls = values_of(job->arena, needs->index_url, ""), hosts = {0};

	strings_extend(job->arena, &urls, &needs->extra_index_urls);
	strings_extend(job->arena, &urls, &needs->find_links);
	VEC_EACH(host, &needs->trusted_hosts) {
		const char *name =
			url_host(job->arena, arena_printf(job->arena, "https://%s", *host));

		VEC_EACH(url, &urls)
			if (name && text_equal(url_host(job->arena, *url), name))
				strings_add_once(job->arena, &hosts, *host);
		if (!strings_contain(&hosts, *host))
			report_warning(job->reporter, "option-ignored",
				       "--trusted-host %s has no effect, since the file names no "
				       "index there",
				       *host);
	}
	return hosts;
}

bool asking_adopt_sources(struct job *job, const struct project_needs *needs)
{
	const struct strings trusted = own_trusted_hosts(job, needs);

	VEC_EACH(ignored, &needs->ignored)
		report_warning(job->reporter, "option-ignored", "%s has no effect in envd",
			       *ignored);
	note_files(job, "extra-index-url", &needs->extra_index_urls, needs);
	note_files(job, "find-links", &needs->find_links, needs);
	if (needs->index_url && !json_get(job->options, "index-url")) {
		const struct strings only = values_of(job->arena, needs->index_url, "");

		note_files(job, "index-url", &only, needs);
		json_put(job->options, "index-url", needs->index_url);
	}
	if (needs->no_index && !json_get(job->options, "no-index"))
		cJSON_AddTrueToObject(job->options, "no-index");
	VEC_EACH(use, &needs->index_uses)
		VEC_PUSH(job->arena, &job->index_uses, *use);
	extend_option(job, "extra-index-url", &needs->extra_index_urls);
	extend_option(job, "find-links", &needs->find_links);
	extend_option(job, "trusted-host", &trusted);
	return needs->index_url || needs->no_index || needs->extra_index_urls.count ||
	       needs->find_links.count;
}

int asking_read(struct job *job, struct project_needs *out, struct error *err)
{
	const struct strings editable = json_strings(job->arena, job->options, "editable");

	*out = (struct project_needs){0};
	add_entries(job, &job->operands, false, out);
	add_entries(job, &editable, true, out);
	if (project_files_read(job, out, err) < 0 || read_constraints(job, out, err) < 0)
		return -1;
	return asking_adopt_sources(job, out) && job->matrix ? job_configure(job, err) : 0;
}

static int add_editable(struct job *job, const struct requirement *requirement, struct request *out,
			struct error *err)
{
	struct arena *arena = job->arena;
	const char *location = requirement->url ? requirement->url : "";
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

	if (need_parse(job->catalog, entry, &requirement, err) < 0)
		return -1;
	if (entry->kind == NEED_OVERRIDE)
		strings_add_once(arena, &out->overrides, requirement.name);
	if (entry->editable && add_editable(job, &requirement, out, err) < 0)
		return -1;
	VEC_PUSH(arena, entry->kind == NEED_PACKAGE ? &out->requirements : &out->constraints,
		 requirement.text);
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
				      location_lasting(job->arena, *entry + length + 1)));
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

int asking_add_interpreter(struct job *job, struct project_needs *asked, struct request *out,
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

void asking_warn_of_unmet(struct job *job, const struct project_needs *needs)
{
	if (needs->unmet.count)
		report_warning(job->reporter, "not-honoured",
			       "envd cannot honour all of %s; it leaves out:\n%s",
			       strings_in_words(job->arena, &needs->paths, "and"),
			       strings_join(job->arena, &needs->unmet, "\n"));
}

static int add_era(struct job *job, struct request *out, struct error *err)
{
	const char *era = json_string(job->options, "era");

	out->era = era;
	if (!era || text_equal(era, REQUEST_NO_DATE) || timestamp_parse(era))
		return 0;
	error_input(err, "--era: '%s' is not a date", era);
	return error_advice(err, "Write it as 2021-03-31, or as none for the newest versions.");
}

static int mend_names(struct job *job, struct project_needs *asked, struct error *err)
{
	struct project_gaps refused = {0};

	if (!asked->paths.count)
		return 0;
	if (conda_terms_translate(job->arena, job->matrix,
				  json_flag(job->options, "stack") ? NULL : job->catalog, asked,
				  err) < 0 ||
	    needs_mend(job->arena, job->matrix, job->reporter, asked, &refused, err) < 0)
		return -1;
	VEC_EACH(gap, &refused)
		report_warning(job->reporter, "namesake", "%s: leaving out %s. %s", gap->origin,
			       gap->name, gap->advice);
	return 0;
}

static int to_request(struct job *job, struct project_needs *asked, struct request *out,
		      struct error *err)
{
	const char *python = json_string(job->options, "python");

	*out = (struct request){
		.python =
			python && strchr(python, '/') ? path_absolute(job->arena, python) : python,
		.pre = asked->pre || json_flag(job->options, "pre"),
		.prefer_binary = asked->prefer_binary || json_flag(job->options, "prefer-binary"),
		.require_hashes =
			asked->require_hashes || json_flag(job->options, "require-hashes"),
		.exclude_newer = asked->exclude_newer,
		.no_binary = format_names(job, "no-binary", asked->no_binary),
		.only_binary = format_names(job, "only-binary", asked->only_binary),
	};
	if (mend_names(job, asked, err) < 0)
		return -1;
	VEC_EACH(entry, &asked->entries)
		if (entry->kind <= NEED_OVERRIDE && !entry->is_optional &&
		    add_entry(job, entry, out, err) < 0)
			return entry->origin ? error_context(err, "%s", entry->origin) : -1;
	if (asking_add_interpreter(job, asked, out, err) < 0)
		return -1;
	asking_warn_of_unmet(job, asked);
	if (add_era(job, out, err) < 0 || add_compilers(job, asked, out, err) < 0 ||
	    asking_build_variables(job, out, err) < 0)
		return -1;
	return add_sources(job, out, err);
}

int asking_to_request(struct job *job, struct project_needs *asked, struct request *out,
		      struct error *err)
{
	if (to_request(job, asked, out, err) < 0)
		return -1;
	return out->requirements.count ? 0 : project_files_check_empty(job, asked, err);
}

int asking_for_options(struct job *job, struct request *out, struct error *err)
{
	struct project_needs constraints = {0};

	if (read_constraints(job, &constraints, err) < 0 ||
	    (asking_adopt_sources(job, &constraints) && job_configure(job, err) < 0))
		return -1;
	return to_request(job, &constraints, out, err);
}

void asking_add_upgrades(struct job *job, const struct lock *earlier, const struct map *known,
			 struct request *request)
{
	const struct strings names = json_strings(job->arena, job->options, "upgrade");
	struct strings asked = {0};

	VEC_EACH(text, &request->requirements)
		VEC_PUSH(job->arena, &asked, request_entry_name(job->arena, job->matrix, *text));
	VEC_EACH(written, &names) {
		const char *name = request_entry_name(job->arena, job->matrix, *written);

		if (*name && !strings_contain(&asked, name) && !map_get(known, name) &&
		    !(earlier && (locked_find(&earlier->packages, name, LOCKED_PYTHON) ||
				  locked_find(&earlier->packages, name, LOCKED_NATIVE))))
			VEC_PUSH(job->arena, &request->requirements, *written);
	}
}

void asking_note_typed(struct job *job, struct request *request)
{
	struct arena *arena = job->arena;
	struct strings names = json_strings(arena, job->options, "upgrade");

	VEC_EACH(text, &request->requirements) {
		strings_add_once(arena, &request->typed,
				 request_entry_name(arena, job->matrix, *text));
		VEC_PUSH(arena, &names, *text);
	}
	if (json_get(job->options, "python"))
		strings_add_once(arena, &request->typed, PYTHON);
	VEC_EACH(text, &names)
		if (**text && !request->era)
			strings_add_once(
				arena, &request->dates,
				arena_printf(arena, "%s=" REQUEST_NO_DATE,
					     request_entry_name(arena, job->matrix, *text)));
}
