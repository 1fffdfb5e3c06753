/* Replaces what a set takes from this machine, and drops what must not travel with an image. */
#include "base/file.h"
#include "formats/web/url.h"
#include "image/stage.h"
#include "install/supply_python.h"
#include "sources/source_tree.h"

#define SECRET_NAMES                                                                               \
	"@(?(*_)@(token|secret|pass|key|apikey|auth|credential?(s))?(_*)|*passw?(or)d*)"
#define HOME_PATHS "?(*[:=])/@(home|root)/*"

static struct locked_packages copy_packages(struct arena *arena,
					    const struct locked_packages *packages)
{
	struct locked_packages copy = {0};

	VEC_EACH(package, packages) {
		struct locked_package own = *package;

		if (own.build)
			own.build = arena_memdup(arena, own.build, sizeof(*own.build));
		locked_add(arena, &copy, own);
	}
	return copy;
}

/* An editable is a link to its folder, which the image does not have. */
static int build_editables_as_wheels(struct catalog *catalog, const struct locked_set *set,
				     struct error *err)
{
	VEC_EACH(package, &set->packages) {
		if (!package->artifact.is_editable)
			continue;
		package->artifact.is_editable = false;
		if (artifact_pin_folder(catalog, &package->artifact, err) < 0)
			return error_context(err, "the source of %s", package->name);
		report_warning(
			catalog->reporter, "editable-copied",
			"%s is editable, so the image gets a wheel of its folder as that is now",
			package->name);
	}
	return 0;
}

static int replace_own_python(const struct context *context, struct locked_set *set,
			      struct error *err)
{
	if (!text_equal(locked_find(&set->packages, PYTHON, LOCKED_NATIVE)->artifact.source,
			SOURCE_SYSTEM))
		return 0;
	if (supply_python(context, set, err) < 0)
		return error_context(err, "an image cannot hold this machine's Python");
	report_warning(
		context->reporter, "python-supplied",
		"the lock uses this machine's Python %s, so the image gets conda-forge's %s\n"
		"The lock does not pin that one, and a newer release of it will change the digest.",
		set->python, locked_find(&set->packages, PYTHON, LOCKED_NATIVE)->version);
	return 0;
}

static void drop_local_compilers(const struct context *context, struct toolchain *toolchain)
{
	const bool has_local_nvcc = text_equal(toolchain->nvcc_origin, SOURCE_SYSTEM);

	if (!toolchain->is_installed ||
	    (text_equal(toolchain->gcc_origin, SOURCE_CONDA) && !has_local_nvcc))
		return;
	toolchain->is_installed = false;
	report_warning(
		context->reporter, "compilers-left-out",
		"the environment compiles with this machine's own %s, which an image cannot hold\n"
		"Code that compiles at import needs a base that has g++%s.",
		has_local_nvcc ? "nvcc" : "gcc", toolchain->nvcc ? " and nvcc" : "");
}

/* This goes by the lock alone, so that everyone's image has the same variables. */
static void drop_private_variables(const struct context *context, struct request *request)
{
	struct strings kept = {0}, dropped = {0};
	struct arena *arena = context->arena;

	VEC_EACH(entry, &request->variables) {
		const char *name = arena_strndup(arena, *entry, strcspn(*entry, "="));

		if (path_matches(SECRET_NAMES, text_lower(arena, name)) ||
		    path_matches(HOME_PATHS, *entry) ||
		    !text_equal(text_without_credentials(arena, *entry), *entry))
			VEC_PUSH(arena, &dropped, name);
		else
			VEC_PUSH(arena, &kept, *entry);
	}
	request->variables = kept;
	if (dropped.count)
		report_warning(context->reporter, "variables-left-out",
			       "the image leaves out what may be a secret or a path in a home: "
			       "%s\nSet these when you run it.",
			       strings_in_words(arena, &dropped, "and"));
}

int set_make_portable(struct context *context, const struct locked_set *set, struct locked_set *out,
		      struct error *err)
{
	*out = *set;
	out->packages = copy_packages(context->arena, &set->packages);
	drop_local_compilers(context, &out->toolchain);
	drop_private_variables(context, &out->request);
	if (replace_own_python(context, out, err) < 0)
		return -1;
	return build_editables_as_wheels(context->catalog, out, err);
}
