/* The commands that fix a finding, for the tool that manages the package. */
#include "base/file.h"
#include "base/process.h"
#include "compat/rules.h"
#include "doctor/doctor.h"
#include "formats/python/version.h"
#include "formats/web/url.h"
#include "lock/lock.h"

/* A placeholder in a command, for the user to replace. */
#define UNKNOWN_SOURCE "./FOLDER-OF-ITS-SOURCE"

static const char *quoted(const struct doctor *doctor, const char *text)
{
	return text_shell_word(doctor->arena, text);
}

static bool is_envd(const struct doctor *doctor)
{
	return doctor->environment->kind == ENVIRONMENT_ENVD;
}

static const char *envd(const struct doctor *doctor, const char *words)
{
	return arena_printf(doctor->arena, "envd %s --prefix %s%s", words,
			    quoted(doctor, doctor->environment->prefix), doctor->host_options);
}

/* An environment that uv made has no pip. */
static const char *pip(const struct doctor *doctor, const char *verb, const char *words)
{
	const char *python = quoted(doctor, doctor->environment->python);

	if (!environment_distribution(doctor->environment, "pip") &&
	    process_find(doctor->arena, "uv"))
		return arena_printf(doctor->arena, "uv pip %s --python %s %s", verb, python, words);
	return arena_printf(doctor->arena, "%s -m pip %s %s", python, verb, words);
}

static const char *pip_install(const struct doctor *doctor, const char *words)
{
	return pip(doctor, "install", words);
}

static const char *conda(const struct doctor *doctor, const char *verb, const char *words)
{
	static const char *const programs[] = {"conda", "mamba", "micromamba"};
	const char *program = NULL;

	for (size_t i = 0; !program && i < COUNT_OF(programs); i++)
		if (process_find(doctor->arena, programs[i]))
			program = programs[i];
	return arena_printf(doctor->arena, "%s %s -p %s -c " SOURCE_CONDA " %s",
			    program ? program : programs[0], verb,
			    quoted(doctor, doctor->environment->prefix), words);
}

static const char *conda_name_of(const struct doctor *doctor, const char *distribution)
{
	VEC_EACH(row, &doctor->matrix->conda_names)
		if (row->role == ROLE_NONE && text_equal(row->distribution, distribution))
			return row->name;
	return distribution;
}

static const char *spec(const struct doctor *doctor, const char *name, const char *specifier)
{
	return quoted(doctor, arena_printf(doctor->arena, "%s%s", name, specifier));
}

bool fix_is_applicable(const struct doctor *doctor, const char *fix)
{
	return fix && is_envd(doctor) && text_starts(fix, "envd ") &&
	       !text_starts(fix, "envd resolve ") && !strstr(fix, UNKNOWN_SOURCE);
}

const char *fix_require(const struct doctor *doctor, const char *name, const char *specifier)
{
	const struct distribution *installed = environment_distribution(doctor->environment, name);

	if (is_envd(doctor))
		return envd(doctor, arena_printf(doctor->arena, "install %s",
						 spec(doctor, name, specifier)));
	if (installed && installed->from_conda)
		return conda(doctor, "install",
			     spec(doctor, conda_name_of(doctor, name), specifier));
	return pip_install(doctor, spec(doctor, name, specifier));
}

const char *fix_require_all(const struct doctor *doctor, const struct strings *wanted)
{
	struct strings words = {0};

	/* A new plan supplies what the packages need. */
	if (is_envd(doctor))
		return envd(doctor, "install --refresh");
	VEC_EACH(requirement, wanted)
		VEC_PUSH(doctor->arena, &words, quoted(doctor, *requirement));
	return pip_install(doctor, strings_join(doctor->arena, &words, " "));
}

const char *fix_swap(const struct doctor *doctor, const char *name, const char *other,
		     const char *specifier)
{
	const char *install = fix_require(doctor, other, specifier);

	/* The package came with an extra, and a request for the same name replaces that. */
	if (is_envd(doctor) && strchr(other, '['))
		return install;
	return arena_printf(doctor->arena, "%s && %s",
			    is_envd(doctor) ? envd(doctor, arena_printf(doctor->arena, "remove %s",
									quoted(doctor, name)))
					    : pip(doctor, "uninstall", quoted(doctor, name)),
			    install);
}

const char *fix_conda_update(const struct doctor *doctor, const char *name)
{
	return conda(doctor, "update", quoted(doctor, name));
}

/* The option that brings in PyTorch's index for a variant; "" while that index is turned off. */
static const char *index_option(const struct doctor *doctor, const char *variant)
{
	const char *root = doctor->settings->torch_index.url;

	if (!root || !variant)
		return "";
	return arena_printf(
		doctor->arena, " --extra-index-url %s",
		quoted(doctor, path_join(doctor->arena,
					 url_without_credentials(doctor->arena, root), variant)));
}

static const char *pip_replace(const struct doctor *doctor, const char *what, const char *variant)
{
	return pip_install(doctor, arena_printf(doctor->arena, "--force-reinstall --no-deps %s%s",
						what, index_option(doctor, variant)));
}

const char *fix_restore(const struct doctor *doctor, const char *name, const char *conda_name)
{
	const struct distribution *installed = environment_distribution(doctor->environment, name);
	const char *lock = path_join(doctor->arena, doctor->environment->prefix, ".envd/lock.json");
	const char *source, *label;
	bool is_editable;

	if (is_envd(doctor))
		return envd(doctor,
			    arena_printf(doctor->arena, "sync --lock %s", quoted(doctor, lock)));
	if (conda_name || (installed && installed->from_conda))
		return conda(doctor, "install --force-reinstall",
			     quoted(doctor, conda_name ? conda_name : conda_name_of(doctor, name)));
	if (!installed)
		return pip_replace(doctor, quoted(doctor, name), NULL);
	source = distribution_source(doctor->arena, installed, &is_editable);
	if (source)
		return pip_replace(doctor,
				   arena_printf(doctor->arena, "%s%s", is_editable ? "-e " : "",
						quoted(doctor, source)),
				   NULL);
	label = strchr(installed->version, '+');
	return pip_replace(
		doctor, spec(doctor, name, arena_printf(doctor->arena, "==%s", installed->version)),
		label ? label + 1 : NULL);
}

/* The requirement for torch or a companion of this build, as pip or conda has to be given it. */
static const char *spec_for_build(const struct doctor *doctor, const struct torch_build *build,
				  const char *name, const char *specifier)
{
	struct arena *arena = doctor->arena;

	if (is_envd(doctor) || text_equal(build->origin, SOURCE_INDEX))
		return spec(doctor, name, specifier);
	if (text_equal(build->origin, SOURCE_PYTORCH))
		return spec(doctor, name,
			    text_starts(specifier, "==") && !strchr(specifier, '*')
				    ? arena_printf(arena, "%s+%s", specifier, build->variant)
				    : specifier);
	return spec(doctor, conda_name_of(doctor, name),
		    arena_printf(arena, "%s=%s*", text_replace(arena, specifier, "==", "="),
				 text_replace(arena, build->variant, "cu", "cuda")));
}

static const char *install_for_build(const struct doctor *doctor, const struct torch_build *build,
				     const char *specs, bool keeps_version)
{
	const char *variant = text_equal(build->origin, SOURCE_PYTORCH) ? build->variant : NULL;

	if (is_envd(doctor))
		return envd(doctor, arena_printf(doctor->arena, "install %s", specs));
	if (text_equal(build->origin, SOURCE_CONDA))
		return conda(doctor, "install", specs);
	/* To pip, any build of a version satisfies that version's plain pin. */
	return pip_install(doctor,
			   arena_printf(doctor->arena, "%s%s%s",
					keeps_version && !variant ? "--force-reinstall " : "",
					specs, index_option(doctor, variant)));
}

static const struct companion *companion_of(const struct doctor *doctor, const char *torch,
					    const char *name)
{
	VEC_EACH(row, &doctor->matrix->companions)
		if (row->same_build && text_equal(row->torch, torch) &&
		    text_equal(row->package, name))
			return row;
	return NULL;
}

const char *fix_companion(const struct doctor *doctor, const char *name)
{
	const struct torch_build *build = &doctor->environment->torch->build;
	const struct companion *row = companion_of(doctor, build->version, name);
	const char *wanted = row ? spec_for_build(doctor, build, name, row->specifier) : NULL;

	if (!row)
		return NULL;
	if (is_envd(doctor) || text_equal(build->origin, SOURCE_CONDA))
		return install_for_build(doctor, build, wanted, false);
	return pip_replace(doctor, wanted,
			   text_equal(build->origin, SOURCE_PYTORCH) ? build->variant : NULL);
}

/* pip compiles with the machine's own toolkit, and most setup scripts read these two variables. */
static const char *pip_compile(const struct doctor *doctor, const char *name)
{
	struct arena *arena = doctor->arena;
	const struct capabilities gpus = host_capabilities(arena, doctor->host);
	const struct strings targets = capabilities_texts(arena, &gpus);
	const char *command = pip_replace(
		doctor,
		arena_printf(arena, "--no-cache-dir --no-build-isolation --no-binary %s %s",
			     quoted(doctor, name), quoted(doctor, name)),
		NULL);

	if (!gpus.count)
		return command;
	return arena_printf(arena, "FORCE_CUDA=1 TORCH_CUDA_ARCH_LIST=%s %s",
			    quoted(doctor, strings_join(arena, &targets, ";")), command);
}

bool came_from_index(const struct doctor *doctor, const struct distribution *installed)
{
	return installed && !installed->from_conda && text_ends(installed->info, ".dist-info") &&
	       !path_exists(path_join(doctor->arena, installed->info, "direct_url.json"));
}

static const char *source_of(const struct doctor *doctor, const struct scanned_package *package)
{
	const char *recipe = matrix_canonical_name(doctor->matrix, package->name), *source = NULL;
	bool is_editable;

	if (package->distribution)
		source = distribution_source(doctor->arena, package->distribution, &is_editable);
	if (source && !text_ends(source, ".whl"))
		return source;
	return matrix_find_recipe(doctor->matrix, recipe) ? recipe : NULL;
}

const char *fix_rebuild(const struct doctor *doctor, const struct scanned_package *package)
{
	struct arena *arena = doctor->arena;
	const char *paired =
		doctor->environment->torch ? fix_companion(doctor, package->name) : NULL;
	const char *source = source_of(doctor, package), *name = quoted(doctor, package->name);
	const char *folder =
		quoted(doctor, arena_printf(arena, "rebuilt-%s", path_name(package->name)));

	if (paired)
		return paired;
	if (!strstr(package->folder, "-packages"))
		return envd(doctor, arena_printf(arena, "build --inplace %s",
						 quoted(doctor, package->folder)));
	if (!source && came_from_index(doctor, package->distribution))
		return is_envd(doctor)
			       ? envd(doctor,
				      arena_printf(arena, "install %s --no-binary %s", name, name))
			       : pip_compile(doctor, package->name);
	source = source ? quoted(doctor, source) : UNKNOWN_SOURCE;
	if (is_envd(doctor))
		return envd(doctor, arena_printf(arena, "install %s", source));
	return arena_printf(arena, "%s && %s",
			    envd(doctor, arena_printf(arena, "build %s -o %s", source, folder)),
			    pip_replace(doctor, arena_printf(arena, "%s/*.whl", folder), NULL));
}

static bool can_install(const struct doctor *doctor, const struct torch_build *build)
{
	const struct environment *environment = doctor->environment;

	if (!text_equal(build->machine, doctor->host->machine) ||
	    (text_equal(build->origin, SOURCE_PYTORCH) && !doctor->settings->torch_index.url))
		return false;
	return is_envd(doctor) ||
	       (text_equal(build->origin, SOURCE_CONDA) == environment->torch->from_conda &&
		strings_contain(&build->pythons,
				version_minor(doctor->arena, environment->version)));
}

/* The installed version, else the next one up, else the next one down; then as a plan ranks. */
static bool is_nearer(const char *installed, const struct verdict *a, const struct verdict *b)
{
	const bool a_above = version_text_compare(a->build->version, installed) >= 0;
	const bool b_above = version_text_compare(b->build->version, installed) >= 0;
	const int order = version_text_compare(a->build->version, b->build->version);

	if (!a->defect != !b->defect || !order)
		return torch_build_compare(a, b) < 0;
	if (a_above != b_above)
		return a_above;
	return a_above ? order < 0 : order > 0;
}

static const struct torch_build *nearest_that_runs(const struct doctor *doctor)
{
	const struct torch_build *installed = &doctor->environment->torch->build;
	struct verdict best = {0};

	VEC_EACH(row, &doctor->matrix->torch_builds) {
		struct verdict verdict;

		if (!can_install(doctor, row) || (text_equal(row->version, installed->version) &&
						  text_equal(row->origin, installed->origin) &&
						  text_equal(row->variant, installed->variant)))
			continue;
		verdict = torch_build_judge(doctor->arena, doctor->matrix, row, doctor->host);
		if (!verdict.cause &&
		    (!best.build || is_nearer(installed->version, &verdict, &best)))
			best = verdict;
	}
	return best.build;
}

void fix_torch(const struct doctor *doctor, struct finding *finding)
{
	struct arena *arena = doctor->arena;
	const struct torch_build *build = nearest_that_runs(doctor);
	struct strings specs = {0};

	if (!build) {
		finding->advice = "No other build for this Python runs there. To see what would:";
		finding->fix =
			arena_printf(arena, "envd resolve torch --stack%s", doctor->host_options);
		return;
	}
	VEC_PUSH(arena, &specs,
		 spec_for_build(doctor, build, TORCH, arena_printf(arena, "==%s", build->version)));
	VEC_EACH(row, &doctor->matrix->companions)
		if (companion_of(doctor, build->version, row->package) == row &&
		    environment_distribution(doctor->environment, row->package))
			VEC_PUSH(arena, &specs,
				 spec_for_build(doctor, build, row->package, row->specifier));
	finding->advice =
		arena_printf(arena, "The nearest build that runs is torch %s (%s):", build->version,
			     build->variant);
	finding->fix = install_for_build(
		doctor, build, strings_join(arena, &specs, " "),
		text_equal(build->version, doctor->environment->torch->build.version));
}
