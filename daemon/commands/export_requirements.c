/* A requirements.txt with a hash for every file. */
#include "base/file.h"
#include "commands/export.h"
#include "formats/web/url.h"
#include "sources/locate.h"

static const char *location_of(struct arena *arena, const struct locked_package *package)
{
	const struct artifact *artifact = &package->artifact;
	const char *url = artifact->path;

	if (text_equal(artifact->source, SOURCE_GIT))
		url = arena_printf(arena, "git+%s@%s", url, artifact->commit);
	else if (text_equal(artifact->source, SOURCE_PATH))
		url = url_from_path(arena, url);
	if (package->build && package->build->subdirectory)
		return arena_printf(arena, "%s#subdirectory=%s", url, package->build->subdirectory);
	return url;
}

static void put_package(struct buffer *out, const struct locked_package *package)
{
	if (package->artifact.is_editable)
		buffer_printf(out, "-e %s", location_of(out->arena, package));
	else if (export_is_direct(package))
		buffer_printf(out, "%s @ %s", package->name, location_of(out->arena, package));
	else
		buffer_printf(out, "%s==%s", package->name, package->version);
	if (!export_is_tree(package))
		buffer_printf(out, " \\\n    --hash=sha256:%s", package->artifact.sha256);
	buffer_puts(out, "\n");
}

/* The project's own page on PyTorch's index, so that no other package is looked for there. */
static bool put_torch_page(const struct export *export, struct buffer *out,
			   const struct artifact *artifact)
{
	const struct address *index = &export->job->context->settings.torch_index;

	if (index->url)
		buffer_printf(
			out, "--find-links %s/\n",
			url_without_credentials(
				out->arena, address_url(out->arena, index,
							path_parent(out->arena, artifact->path))));
	return index->url;
}

int export_requirements(struct export *export, struct buffer *out, struct error *err)
{
	struct strings trees = {0}, elsewhere = {0};
	struct arena *arena = out->arena;

	VEC_EACH(package, &export->packages) {
		const char *source = package->artifact.source;

		/* Wheels for different builds of torch share a name, so only the URL tells. */
		if (text_equal(source, SOURCE_PREBUILT)) {
			if (artifact_locate(export->job->context->catalog, &package->artifact,
					    err) < 0)
				return -1;
			package->artifact.source = SOURCE_URL;
			package->artifact.path =
				url_without_credentials(arena, package->artifact.url);
		}
		if (export_is_tree(package))
			VEC_PUSH(arena, &trees, package->name);
		if (text_equal(source, SOURCE_PYTORCH)
			    ? !put_torch_page(export, out, &package->artifact)
			    : !export_is_direct(package) && !text_equal(source, SOURCE_INDEX))
			VEC_PUSH(arena, &elsewhere, package->name);
	}
	/* Otherwise pip would prefer a wheel, whose hash is not here. */
	VEC_EACH(package, &export->packages)
		if (package->build && !export_is_direct(package))
			buffer_printf(out, "--no-binary %s\n", package->name);
	VEC_EACH(package, &export->packages)
		put_package(out, package);
	export_add_caveat(export,
			  "hashes of folders and commits; pip wants these installed separately",
			  &trees);
	export_add_caveat(export, "the --extra-index-url or --find-links that these came from",
			  &elsewhere);
	return 0;
}
