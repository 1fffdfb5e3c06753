#include "install/request_reader.h"

#include "base/file.h"
#include "formats/python/requirement.h"
#include "formats/text/units.h"
#include "formats/web/url.h"
#include "install/bridges.h"
#include "project/needs.h"

static int add_editable(struct context *context, const struct requirement *requirement,
			struct request *out, struct error *err)
{
	struct arena *arena = context->arena;
	const char *location = requirement->url ? requirement->url : "";
	const char *folder = url_to_path(arena, url_without_fragment(arena, location));

	if (text_starts(location, "git+"))
		report_warning(
			context->reporter, "not-editable",
			"%s is installed from git as it is; to edit it, clone it and give -e "
			"the folder",
			requirement->name);
	else if (folder && path_is_folder(folder))
		strings_add_once(arena, &out->editables,
				 request_entry_name(arena, context->matrix, requirement->name));
	else
		return error_input(err, "-e takes a project's folder, and '%s' is none",
				   folder ? folder : url_without_credentials(arena, location));
	return 0;
}

static int add_native(struct context *context, struct project_need need, struct request *out,
		      struct error *err)
{
	if (need_check_native(context->catalog, !context->options.stack_only, &need, err) < 0)
		return -1;
	need_add_native(context->arena, context->matrix, &need, out);
	return 0;
}

static int add_entry(struct context *context, const struct project_need *entry, struct request *out,
		     struct error *err)
{
	struct arena *arena = context->arena;
	struct requirement requirement;

	if (entry->kind == NEED_NATIVE)
		return add_native(context, *entry, out, err);
	if (need_parse(context->catalog, entry, &requirement, err) < 0)
		return -1;
	if (entry->kind == NEED_OVERRIDE)
		strings_add_once(arena, &out->overrides, requirement.name);
	if (entry->editable && add_editable(context, &requirement, out, err) < 0)
		return -1;
	VEC_PUSH(arena, entry->kind == NEED_PACKAGE ? &out->requirements : &out->constraints,
		 requirement.text);
	VEC_EACH(hash, &entry->hashes)
		VEC_PUSH(arena, &out->hashes,
			 arena_printf(arena, "%s=%s", requirement.name, *hash));
	return 0;
}

static int add_sources(struct context *context, struct request *out, struct error *err)
{
	VEC_EACH(entry, &context->options.sources) {
		const size_t length = strcspn(*entry, "=");
		const char *name = arena_strndup(context->arena, *entry, length);

		if (!name_is_valid(name) || !(*entry)[length] || !(*entry)[length + 1])
			return error_input(err, "--source takes NAME=PATH or NAME=URL, not '%s'",
					   url_without_credentials(context->arena, *entry));
		VEC_PUSH(context->arena, &out->sources,
			 arena_printf(context->arena, "%s=%s",
				      request_entry_name(context->arena, context->matrix, name),
				      location_as_url(context->arena, *entry + length + 1)));
	}
	return 0;
}

static struct strings add_names(struct context *context, const struct strings *given,
				struct strings names)
{
	const struct strings words =
		strings_split(context->arena, strings_join(context->arena, given, ","), ", ");

	VEC_EACH(word, &words)
		strings_add_once(context->arena, &names,
				 request_entry_name(context->arena, context->matrix, *word));
	return names;
}

int request_add_interpreter(struct context *context, struct project_needs *asked,
			    struct request *out, struct error *err)
{
	struct strings ranges = {0};
	struct specifiers range;

	VEC_EACH(need, &asked->entries) {
		if (need->kind == NEED_CUDA && !out->cuda)
			out->cuda = need->text;
		if (need->kind != NEED_PYTHON_RANGE && need->kind != NEED_PYTHON_VERSION)
			continue;
		if (need->written && out->python)
			VEC_PUSH(context->arena, &asked->unmet,
				 arena_printf(context->arena, "%s (another Python is asked for)",
					      need->written));
		else if (need->kind == NEED_PYTHON_RANGE)
			VEC_PUSH(context->arena, &ranges, need->text);
		else if (!out->python)
			out->python = need->text;
	}
	if (specifiers_parse(context->arena, strings_join(context->arena, &ranges, ","),
			     PARSE_LENIENT, &range, err) < 0)
		return error_context(err, "the project's range of Python versions");
	out->python_range = *range.text ? range.text : NULL;
	return 0;
}

static int add_compilers(struct context *context, struct request *out, struct error *err)
{
	const char *wish = context->options.compilers;

	out->compilers = wish;
	if (wish && !text_equal(wish, COMPILERS_AUTO) && !text_equal(wish, COMPILERS_ALWAYS) &&
	    !text_equal(wish, COMPILERS_NEVER))
		return error_input(err, "--compilers takes auto, always or never, not '%s'", wish);
	return 0;
}

int request_add_build_variables(struct context *context, struct request *out, struct error *err)
{
	VEC_EACH(entry, &context->options.build_variables) {
		const size_t length = strcspn(*entry, ":=");
		const bool is_for_one = (*entry)[length] == ':';
		const char *variable = is_for_one ? *entry + length + 1 : *entry;
		const char *package = arena_strndup(context->arena, *entry, length);

		if (!path_matches("[A-Za-z_]*([A-Za-z0-9_])=*", variable) ||
		    (is_for_one && !name_is_valid(package)))
			return error_input(
				err, "--build-env takes NAME=VALUE or PACKAGE:NAME=VALUE, not '%s'",
				*entry);
		VEC_PUSH(context->arena, &out->build_variables,
			 is_for_one ? arena_printf(context->arena, "%s:%s",
						   request_entry_name(context->arena,
								      context->matrix, package),
						   variable)
				    : variable);
	}
	return 0;
}

int request_for_source(struct context *context, const char *text, struct request *out,
		       struct error *err)
{
	*out = (struct request){0};
	if (request_add_build_variables(context, out, err) < 0)
		return -1;
	return add_entry(context, &(struct project_need){.text = text}, out, err);
}

void request_warn_of_unmet(struct context *context, const struct project_needs *needs)
{
	if (needs->unmet.count)
		report_warning(context->reporter, "not-honoured",
			       "envd cannot honour all of %s; it leaves out:\n%s",
			       strings_in_words(context->arena, &needs->paths, "and"),
			       strings_join(context->arena, &needs->unmet, "\n"));
}

static int add_era(struct context *context, struct request *out, struct error *err)
{
	const char *era = context->options.era;

	out->era = era;
	if (!era || text_equal(era, REQUEST_NO_DATE) || timestamp_parse(era))
		return 0;
	error_input(err, "--era: '%s' is not a date", era);
	return error_advice(err, "Write it as 2021-03-31, or as none for the newest versions.");
}

static int translate_names(struct context *context, struct project_needs *asked, struct error *err)
{
	struct missing_needs refused = {0};

	if (!asked->paths.count)
		return 0;
	if (needs_translate_conda(context->arena, context->matrix,
				  context->options.stack_only ? NULL : context->catalog, asked,
				  err) < 0)
		return -1;
	needs_correct(context->arena, context->matrix, context->reporter, asked, &refused);
	VEC_EACH(gap, &refused)
		report_warning(context->reporter, "namesake", "%s: leaving out %s. %s", gap->origin,
			       gap->name, gap->advice);
	return 0;
}

static int to_request(struct context *context, struct project_needs *asked, struct request *out,
		      struct nearby_code *nearby, struct error *err)
{
	const char *python = context->options.python;

	*out = (struct request){
		.python = python && strchr(python, '/') ? path_absolute(context->arena, python)
							: python,
		.pre = asked->pre || context->options.pre,
		.prefer_binary = asked->prefer_binary || context->options.prefer_binary,
		.require_hashes = asked->require_hashes || context->options.require_hashes,
		.exclude_newer = asked->exclude_newer,
		.variables = asked->variables,
		.no_binary = add_names(context, &context->options.no_binary, asked->no_binary),
		.only_binary =
			add_names(context, &context->options.only_binary, asked->only_binary),
	};
	if (translate_names(context, asked, err) < 0)
		return -1;
	VEC_EACH(entry, &asked->entries)
		if ((entry->kind <= NEED_OVERRIDE || entry->kind == NEED_NATIVE) &&
		    !entry->is_optional && add_entry(context, entry, out, err) < 0)
			return entry->origin ? error_context(err, "%s", entry->origin) : -1;
	if (request_add_interpreter(context, asked, out, err) < 0)
		return -1;
	request_warn_of_unmet(context, asked);
	if (add_era(context, out, err) < 0 || add_compilers(context, out, err) < 0 ||
	    request_add_bridges(context, out, err) < 0 ||
	    nearby_code_find(context->arena, &asked->paths, out, nearby, err) < 0 ||
	    request_add_build_variables(context, out, err) < 0)
		return -1;
	return add_sources(context, out, err);
}

int request_from_needs(struct context *context, struct project_needs *asked, struct request *out,
		       struct nearby_code *nearby, struct error *err)
{
	if (to_request(context, asked, out, nearby, err) < 0)
		return -1;
	return out->requirements.count ? 0 : project_files_check_empty(context, asked, err);
}

int request_from_options(struct context *context, struct request *out, struct nearby_code *nearby,
			 struct error *err)
{
	struct project_needs constraints = {0};

	if (request_read_constraints(context, &constraints, err) < 0)
		return -1;
	return to_request(context, &constraints, out, nearby, err);
}

void request_add_upgrades(struct context *context, const struct locked_set *earlier,
			  const struct map *known, struct request *request)
{
	const struct request before = *request;

	VEC_EACH(written, &context->options.upgrades) {
		const char *name = request_entry_name(context->arena, context->matrix, *written);
		const char *native = request_native_spec(name);

		if (*name && !request_asks_for(context->arena, context->matrix, &before, name) &&
		    !map_get(known, name) &&
		    !(earlier &&
		      (locked_find(&earlier->packages, name, LOCKED_PYTHON) ||
		       locked_find(&earlier->packages, native ? native : name, LOCKED_NATIVE))))
			VEC_PUSH(context->arena, &request->requirements, *written);
	}
}

void request_note_typed(struct context *context, struct request *request)
{
	struct arena *arena = context->arena;
	struct strings names = {0};

	strings_extend(arena, &names, &context->options.upgrades);
	VEC_EACH(text, &request->requirements) {
		strings_add_once(arena, &request->typed,
				 request_entry_name(arena, context->matrix, *text));
		VEC_PUSH(arena, &names, *text);
	}
	if (context->options.python)
		strings_add_once(arena, &request->typed, PYTHON);
	VEC_EACH(text, &names)
		if (**text && !request->era && !request_native_spec(*text))
			strings_add_once(
				arena, &request->dates,
				arena_printf(arena, "%s=" REQUEST_NO_DATE,
					     request_entry_name(arena, context->matrix, *text)));
}
