/*
 * The files that -r and -c name, the sources that they add, and the extras and groups that are
 * wanted.
 */
#include "base/file.h"
#include "config/entries.h"
#include "formats/python/requirement.h"
#include "formats/web/url.h"
#include "install/request_reader.h"
#include "project/manifests.h"

/* Beside a named requirement, --extra and --group are of the first of these that is here. */
static const char *const files_with_parts[] = {"pyproject.toml", "pylock.toml"};

static struct project_parts wanted_parts(struct context *context, const struct strings *given)
{
	const struct strings words =
		strings_split(context->arena, strings_join(context->arena, given, ","), ", ");
	struct project_parts parts = {0};

	VEC_EACH(word, &words)
		VEC_PUSH(context->arena, &parts.wanted, name_normalise(context->arena, *word));
	return parts;
}

static int check_parts(struct context *context, const char *kind, const struct project_parts *parts,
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
				    strings_in_words(context->arena, &parts->offered, "and"));
	}
	return 0;
}

struct project_choice project_parts_wanted(struct context *context)
{
	return (struct project_choice){wanted_parts(context, &context->options.extras),
				       wanted_parts(context, &context->options.groups)};
}

int project_parts_check(struct context *context, const struct project_choice *offered,
			struct error *err)
{
	struct project_choice choice = project_parts_wanted(context);

	choice.extras.offered = offered->extras.offered;
	choice.groups.offered = offered->groups.offered;
	if (check_parts(context, "extra", &choice.extras, err) < 0)
		return -1;
	return check_parts(context, "group", &choice.groups, err);
}

static int read_requirement_files(struct context *context, struct project_needs *out,
				  struct error *err)
{
	struct strings paths = context->options.requirement_files;
	struct project_choice choice = project_parts_wanted(context);
	const bool wants_parts = choice.extras.wanted.count || choice.groups.wanted.count;

	for (size_t i = 0; i < COUNT_OF(files_with_parts); i++)
		if (wants_parts && !paths.count && path_exists(files_with_parts[i]))
			VEC_PUSH(context->arena, &paths, files_with_parts[i]);
	VEC_EACH(path, &paths)
		if (project_file_read(context->arena, *path, &choice, out, err) < 0)
			return -1;
	return project_parts_check(context, &choice, err);
}

static bool repeats_a_lock(const struct context *context)
{
	return !context->options.requirement_files.count && !context->options.stack_only &&
	       path_exists(context->options.lock_output ? context->options.lock_output
							: context_lock_path(context));
}

int project_files_check_empty(struct context *context, const struct project_needs *asked,
			      struct error *err)
{
	if (!asked->paths.count || repeats_a_lock(context))
		return 0;
	error_input(err, "there is nothing that envd can install in %s",
		    strings_in_words(context->arena, &asked->paths, "or"));
	return error_advice(err, "Name packages, or another file with -r.");
}

/*
 * Adds addresses to a setting, and notes which files gave them: for messages, and because an index
 * that only the project names is trusted less than one that the user names.
 */
static void adopt_addresses(struct context *context, const char *setting,
			    const struct strings *addresses, const struct project_needs *needs)
{
	struct arena *arena = context->arena;
	struct strings *values = given_values(arena, &context->given, setting);
	const struct strings *paths = needs->paths.count ? &needs->paths : &needs->included;

	VEC_EACH(address, addresses) {
		if (!strings_contain(values, *address) && !map_get(&context->given.files, *address))
			map_put(arena, &context->given.files, *address,
				strings_in_words(arena, paths, "or"));
		VEC_PUSH(arena, values, *address);
	}
}

/*
 * A file's --trusted-host counts only for the indexes that the files name, and never for the
 * user's.
 */
static struct strings own_trusted_hosts(struct context *context, const struct project_needs *needs)
{
	struct strings urls = values_of(context->arena, needs->index_url, ""), hosts = {0};

	strings_extend(context->arena, &urls, &needs->extra_index_urls);
	strings_extend(context->arena, &urls, &needs->find_links);
	VEC_EACH(host, &needs->trusted_hosts) {
		const char *name =
			url_host(context->arena, arena_printf(context->arena, "https://%s", *host));

		VEC_EACH(url, &urls)
			if (name && text_equal(url_host(context->arena, *url), name))
				strings_add_once(context->arena, &hosts, *host);
		if (!strings_contain(&hosts, *host))
			report_warning(context->reporter, "option-ignored",
				       "--trusted-host %s has no effect, since the file names no "
				       "index there",
				       *host);
	}
	return hosts;
}

int request_adopt_sources(struct context *context, const struct project_needs *needs,
			  struct error *err)
{
	struct arena *arena = context->arena;
	struct given_settings *given = &context->given;
	const struct strings trusted = own_trusted_hosts(context, needs);
	const struct strings index = values_of(arena, needs->index_url, "");

	VEC_EACH(ignored, &needs->ignored)
		report_warning(context->reporter, "option-ignored", "%s has no effect in envd",
			       *ignored);
	adopt_addresses(context, "extra-index-url", &needs->extra_index_urls, needs);
	adopt_addresses(context, "find-links", &needs->find_links, needs);
	if (!given_values(arena, given, "index-url")->count)
		adopt_addresses(context, "index-url", &index, needs);
	if (needs->no_index)
		VEC_PUSH(arena, given_values(arena, given, "no-index"), "true");
	strings_extend(arena, given_values(arena, given, "trusted-host"), &trusted);
	VEC_EACH(use, &needs->index_uses)
		VEC_PUSH(arena, &given->index_uses, *use);
	if (context->matrix && (needs->index_url || needs->no_index ||
				needs->extra_index_urls.count || needs->find_links.count))
		return context_configure(context, err);
	return 0;
}

int request_read_constraints(struct context *context, struct project_needs *out, struct error *err)
{
	VEC_EACH(path, &context->options.constraint_files)
		if (requirements_file_read(context->arena, *path, true, out, err) < 0)
			return -1;
	if (inherited_options_read(context, out, err) < 0)
		return -1;
	return request_adopt_sources(context, out, err);
}

static void add_entries(struct context *context, const struct strings *texts, bool editable,
			struct project_needs *out)
{
	VEC_EACH(text, texts) {
		struct project_need need = {
			.text = *text, .editable = editable, .strength = STRENGTH_TYPED};

		need_note_native(&need);
		VEC_PUSH(context->arena, &out->entries, need);
	}
}

int request_read_files(struct context *context, struct project_needs *out, struct error *err)
{
	*out = (struct project_needs){0};
	add_entries(context, &context->options.packages, false, out);
	add_entries(context, &context->options.editables, true, out);
	if (read_requirement_files(context, out, err) < 0)
		return -1;
	return request_read_constraints(context, out, err);
}
