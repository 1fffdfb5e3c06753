#include "commands/export.h"

#include "base/file.h"
#include "formats/python/wheel.h"
#include "install/lock_files.h"
#include "sources/locate.h"

enum {
	MOST_NAMED = 6
};

static const struct format {
	const char *name, *suffix;
	/* NULL for an image, which is not a text. */
	int (*write)(struct export *export, struct buffer *out, struct error *err);
} formats[] = {
	{"pylock", ".toml", export_pylock},
	{"requirements", ".txt", export_requirements},
	{"oci", ".tar", NULL},
};

bool export_is_tree(const struct locked_package *package)
{
	const struct artifact *artifact = &package->artifact;

	if (text_equal(artifact->source, SOURCE_PATH))
		return path_is_folder(artifact->path) ||
		       !(text_ends(artifact->path, ".whl") || sdist_has_suffix(artifact->path));
	return text_equal(artifact->source, SOURCE_GIT);
}

bool export_is_direct(const struct locked_package *package)
{
	const char *source = package->artifact.source;

	return text_equal(source, SOURCE_PATH) || text_equal(source, SOURCE_GIT) ||
	       text_equal(source, SOURCE_URL);
}

static int choose_format(const struct job *job, const struct format **out, struct error *err)
{
	const char *name = json_string(job->options, "format");
	const char *output = json_string_or(job->options, "output", "");

	for (*out = formats; *out < formats + COUNT_OF(formats); ++*out)
		if (name ? text_equal(name, (*out)->name) : text_ends(output, (*out)->suffix))
			return 0;
	if (name)
		error_input(err, "there is no format '%s'", name);
	else
		error_input(err, "'envd export' needs a format");
	return error_advice(err, "Give --format pylock, --format requirements or --format oci.");
}

/* After `resolve -o`, or in a fresh clone, there is a lock but no prefix. */
static int choose_lock(struct job *job, const struct locked_set **out, struct error *err)
{
	const bool is_named = json_get(job->options, "lock");

	if (!is_named &&
	    (json_get(job->options, "prefix") || path_exists(context_prefix(job->context))))
		return require_prefix_lock(job->context, out, err);
	if (read_lock_file_set(job->context, out, err) < 0)
		return -1;
	if (*out)
		return 0;
	error_input(err, "there is no lock '%s'", context_lock_path(job->context));
	return error_advice(err, "Make one with 'envd install' or 'envd resolve -o FILE'.");
}

void export_add_caveat(struct export *export, const char *clause, const struct strings *names)
{
	struct arena *arena = export->job->arena;

	if (names->count)
		VEC_PUSH(arena, &export->caveats,
			 arena_printf(arena, "%s: %s", clause, strings_join(arena, names, ", ")));
}

static struct strings first_few(struct arena *arena, struct strings names)
{
	if (names.count > MOST_NAMED + 1) {
		names.items[MOST_NAMED] =
			arena_printf(arena, "and %zu more", names.count - MOST_NAMED);
		names.count = MOST_NAMED + 1;
	}
	return names;
}

static const char *build_remark(struct arena *arena, const struct locked_package *package)
{
	if (package->build->recipe)
		return arena_printf(arena, "%s (without its recipe's patches and settings)",
				    package->name);
	return package->name;
}

/* A recipe may take its wheel from a project of another name, which is all that others know. */
static struct locked_package as_published(struct arena *arena, struct locked_package package)
{
	struct wheel_name wheel;

	if (!package.build &&
	    wheel_name_parse(arena, path_name(package.artifact.path), &wheel, IGNORE_ERROR) == 0)
		package.name = wheel.name;
	return package;
}

static void sort_packages(struct export *export)
{
	struct strings from_conda = {0}, asked = {0}, native = {0}, built = {0};
	struct arena *arena = export->job->arena;

	VEC_EACH(package, &export->set->packages) {
		if (package->kind != LOCKED_PYTHON) {
			if (request_asks_for(
				    arena, export->job->context->matrix, &export->set->request,
				    arena_printf(arena, REQUEST_NATIVE "%s", package->name)))
				VEC_PUSH(arena, &asked, package->name);
			else if (!text_equal(package->name, PYTHON))
				VEC_PUSH(arena, &native, package->name);
		} else if (text_equal(package->artifact.source, SOURCE_CONDA)) {
			VEC_PUSH(arena, &from_conda,
				 arena_printf(arena, "%s %s", package->name, package->version));
		} else {
			VEC_PUSH(arena, &export->packages, as_published(arena, *package));
			if (package->build)
				VEC_PUSH(arena, &built, build_remark(arena, package));
		}
	}
	native = first_few(arena, native);
	export_add_caveat(export, "Python packages from conda-forge, which are LEFT OUT",
			  &from_conda);
	export_add_caveat(export, "native packages that were asked for, which are LEFT OUT",
			  &asked);
	export_add_caveat(export, "native packages from conda-forge", &native);
	export_add_caveat(export,
			  "builds and their requirements; the installer builds these its own way",
			  &built);
}

static void describe_machine(struct export *export)
{
	const struct locked_set *set = export->set;
	struct strings tools = {0}, gpus = {0}, variables = {0};
	struct arena *arena = export->job->arena;

	VEC_PUSH(arena, &export->caveats,
		 arena_printf(arena, "the interpreter: bring Python %s, for Linux on %s",
			      set->python, set->host.machine));
	if (set->toolchain.nvcc)
		VEC_PUSH(arena, &tools, arena_printf(arena, "nvcc %s", set->toolchain.nvcc));
	if (set->toolchain.gcc)
		VEC_PUSH(arena, &tools, arena_printf(arena, "gcc %s", set->toolchain.gcc));
	VEC_EACH(gpu, &set->host.gpus)
		strings_add_once(arena, &gpus, capability_sm(arena, gpu->capability));
	VEC_EACH(entry, &set->request.variables)
		VEC_PUSH(arena, &variables, arena_strndup(arena, *entry, strcspn(*entry, "=")));
	export_add_caveat(export, "the variables that activation sets", &variables);
	export_add_caveat(export, "the toolchain", &tools);
	export_add_caveat(export, "the GPU targets, which no other installer checks", &gpus);
}

static int hash_files(struct export *export, struct error *err)
{
	VEC_EACH(package, &export->packages) {
		const struct store_entry *entry;

		if (!package->artifact.sha256 && !export_is_tree(package) &&
		    artifact_fetch(export->job->context->catalog, &package->artifact, &entry, err) <
			    0)
			return -1;
	}
	return 0;
}

static const char *with_header(const struct export *export, const char *body)
{
	struct arena *arena = export->job->arena;
	struct buffer text = {.arena = arena};

	buffer_puts(&text,
		    "# Exported by envd. Only 'envd sync' of the lock gives the same environment.\n"
		    "# This file cannot carry:\n");
	VEC_EACH(caveat, &export->caveats)
		buffer_printf(&text, "# - %s\n", text_replace(arena, *caveat, "\n", " "));
	buffer_printf(&text, "\n%s", body);
	return buffer_text(&text);
}

int command_export(struct job *job, struct error *err)
{
	const char *output = json_string(job->options, "output"), *text;
	struct buffer body = {.arena = job->arena};
	struct export export = {.job = job};
	const struct format *format;

	if (choose_format(job, &format, err) < 0 || context_open(job->context, err) < 0 ||
	    choose_lock(job, &export.set, err) < 0)
		return -1;
	if (output && text_equal(path_absolute(job->arena, output),
				 path_absolute(job->arena, context_lock_path(job->context))))
		return error_input(err, "'%s' is the lock itself; export to another file", output);
	context_open_sources(job->context, export.set->host.machine);
	if (!format->write)
		return export_image(job, export.set, err);
	if (json_get(job->options, "base") || json_get(job->options, "tag"))
		return error_input(err, "--base and --tag are for --format oci");
	sort_packages(&export);
	describe_machine(&export);
	if (hash_files(&export, err) < 0 || format->write(&export, &body, err) < 0)
		return -1;
	text = with_header(&export, buffer_text(&body));
	if (output && file_publish(path_absolute(job->arena, output), slice_of(text), err) < 0)
		return -1;
	report_warning(job->reporter, "export-incomplete", "the export cannot carry:\n%s",
		       strings_join(job->arena, &export.caveats, "\n"));
	json_put(job->result, output ? "file" : "text", output ? output : text);
	json_put_strings(job->result, "not_carried", &export.caveats);
	return 0;
}
