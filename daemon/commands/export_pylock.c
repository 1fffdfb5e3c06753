/* pylock.toml (PEP 751). It must give each file's address, so the sources are asked for those. */
#include <inttypes.h>

#include "base/file.h"
#include "commands/export.h"
#include "formats/web/url.h"
#include "sources/index/python_index.h"
#include "sources/locate.h"

/* Adds nothing for NULL. Every string of JSON is one of TOML too. */
static void put(struct buffer *out, const char *key, const char *value)
{
	cJSON *holder = json_new(out->arena);

	json_put(holder, key, value);
	if (value)
		buffer_printf(out, "%s = %s\n", key, json_compact(out->arena, holder->child));
}

static void put_tree(struct buffer *out, const struct artifact *artifact)
{
	if (text_equal(artifact->source, SOURCE_GIT)) {
		buffer_puts(out, "[packages.vcs]\n");
		put(out, "type", "git");
		put(out, "url", artifact->path);
		put(out, "commit-id", artifact->commit);
		return;
	}
	buffer_puts(out, "[packages.directory]\n");
	put(out, "path", artifact->path);
	if (artifact->is_editable)
		buffer_puts(out, "editable = true\n");
}

static void put_file(struct buffer *out, const struct locked_package *package)
{
	const struct artifact *artifact = &package->artifact;
	const char *url = text_equal(artifact->source, SOURCE_URL)
				  ? artifact->path
				  : url_without_credentials(out->arena, artifact->url);
	const char *path = url_to_path(out->arena, url);

	if (export_is_direct(package)) {
		buffer_puts(out, "[packages.archive]\n");
	} else {
		buffer_puts(out, package->build ? "[packages.sdist]\n" : "[[packages.wheels]]\n");
		put(out, "name", path_name(artifact->path));
	}
	put(out, path ? "path" : "url", path ? path : url);
	if (artifact->size)
		buffer_printf(out, "size = %" PRId64 "\n", artifact->size);
	buffer_printf(out, "hashes = { sha256 = \"%s\" }\n", artifact->sha256);
}

static int put_package(struct catalog *catalog, struct buffer *out, struct locked_package *package,
		       struct error *err)
{
	buffer_puts(out, "\n[[packages]]\n");
	put(out, "name", package->name);
	/* The standard forbids a version beside a source tree. */
	if (export_is_tree(package)) {
		put_tree(out, &package->artifact);
	} else {
		if (!text_equal(package->artifact.source, SOURCE_URL) &&
		    artifact_locate(catalog, &package->artifact, err) < 0)
			return -1;
		put(out, "version", package->version);
		put_file(out, package);
	}
	if (package->build && export_is_direct(package))
		put(out, "subdirectory", package->build->subdirectory);
	return 0;
}

static void check_file_name(const struct job *job)
{
	const char *name = path_name(json_string_or(job->options, "output", "pylock.toml"));

	if (!text_starts(name, "pylock.") || !text_ends(name, ".toml"))
		report_warning(job->reporter, "export-name",
			       "other installers take only the names pylock.toml and "
			       "pylock.NAME.toml, not '%s'",
			       name);
}

int export_pylock(struct export *export, struct buffer *out, struct error *err)
{
	struct catalog *catalog = export->job->context->catalog;
	const struct locked_set *set = export->set;
	struct strings projects = {0};

	check_file_name(export->job);
	put(out, "lock-version", "1.0");
	put(out, "created-by", "envd");
	put(out, "requires-python", arena_printf(out->arena, "==%s.*", set->python));
	buffer_printf(out,
		      "environments = [\"sys_platform == 'linux' and platform_machine == '%s'\"]\n",
		      set->host.machine);
	if (!export->packages.count)
		buffer_puts(out, "packages = []\n");
	VEC_EACH(package, &export->packages)
		if (source_is_pooled(package->artifact.source))
			VEC_PUSH(out->arena, &projects, package->name);
	python_index_prefetch(catalog, &projects);
	VEC_EACH(package, &export->packages)
		if (put_package(catalog, out, package, err) < 0)
			return -1;
	return 0;
}
