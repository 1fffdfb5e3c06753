#include "doctor/remedy.h"

#include "base/file.h"
#include "base/process.h"
#include "compat/rules.h"
#include "formats/python/version.h"
#include "formats/web/url.h"
#include "lock/lock.h"

/* For the person to replace. */
#define UNKNOWN_SOURCE "./FOLDER-OF-ITS-SOURCE"

static const char *quoted(const struct exam *exam, const char *text)
{
	return text_shell_word(exam->arena, text);
}

static bool is_envd(const struct exam *exam)
{
	return exam->environment->kind == ENVIRONMENT_ENVD;
}

static const char *envd(const struct exam *exam, const char *words)
{
	return arena_printf(exam->arena, "envd %s --prefix %s%s", words,
			    quoted(exam, exam->environment->prefix), exam->host_options);
}

/* An environment that uv made has no pip. */
static const char *pip_install(const struct exam *exam, const char *words)
{
	const char *python = quoted(exam, exam->environment->python);

	if (!environment_distribution(exam->environment, "pip") && process_find(exam->arena, "uv"))
		return arena_printf(exam->arena, "uv pip install --python %s %s", python, words);
	return arena_printf(exam->arena, "%s -m pip install %s", python, words);
}

static const char *conda(const struct exam *exam, const char *verb, const char *words)
{
	static const char *const programs[] = {"conda", "mamba", "micromamba"};
	const char *program = NULL;

	for (size_t i = 0; !program && i < COUNT_OF(programs); i++)
		if (process_find(exam->arena, programs[i]))
			program = programs[i];
	return arena_printf(exam->arena, "%s %s -p %s -c " SOURCE_CONDA " %s",
			    program ? program : programs[0], verb,
			    quoted(exam, exam->environment->prefix), words);
}

static const char *conda_name_of(const struct exam *exam, const char *distribution)
{
	VEC_EACH(row, &exam->matrix->conda_names)
		if (row->role == ROLE_NONE && text_equal(row->distribution, distribution))
			return row->name;
	return distribution;
}

static const char *spec(const struct exam *exam, const char *name, const char *specifier)
{
	return quoted(exam, arena_printf(exam->arena, "%s%s", name, specifier));
}

const char *remedy_require(const struct exam *exam, const char *name, const char *specifier)
{
	const struct distribution *installed = environment_distribution(exam->environment, name);

	if (is_envd(exam))
		return envd(exam,
			    arena_printf(exam->arena, "install %s", spec(exam, name, specifier)));
	if (installed && installed->from_conda)
		return conda(exam, "install", spec(exam, conda_name_of(exam, name), specifier));
	return pip_install(exam, spec(exam, name, specifier));
}

const char *remedy_conda_update(const struct exam *exam, const char *name)
{
	return conda(exam, "update", quoted(exam, name));
}

/* The option that brings in PyTorch's index for a variant; "" while that index is turned off. */
static const char *index_option(const struct exam *exam, const char *variant)
{
	const char *root = exam->settings->torch_index.url;

	if (!root || !variant)
		return "";
	return arena_printf(
		exam->arena, " --extra-index-url %s",
		quoted(exam, path_join(exam->arena, url_without_credentials(exam->arena, root),
				       variant)));
}

static const char *pip_replace(const struct exam *exam, const char *what, const char *variant)
{
	return pip_install(exam, arena_printf(exam->arena, "--force-reinstall --no-deps %s%s", what,
					      index_option(exam, variant)));
}

const char *remedy_restore(const struct exam *exam, const char *name, const char *conda_name)
{
	const struct distribution *installed = environment_distribution(exam->environment, name);
	const char *lock = path_join(exam->arena, exam->environment->prefix, ".envd/lock.json");
	const char *source, *label;
	bool is_editable;

	if (is_envd(exam))
		return envd(exam, arena_printf(exam->arena, "sync --lock %s", quoted(exam, lock)));
	if (conda_name || (installed && installed->from_conda))
		return conda(exam, "install --force-reinstall",
			     quoted(exam, conda_name ? conda_name : conda_name_of(exam, name)));
	if (!installed)
		return pip_replace(exam, quoted(exam, name), NULL);
	source = distribution_source(exam->arena, installed, &is_editable);
	if (source)
		return pip_replace(exam,
				   arena_printf(exam->arena, "%s%s", is_editable ? "-e " : "",
						quoted(exam, source)),
				   NULL);
	label = strchr(installed->version, '+');
	return pip_replace(exam,
			   spec(exam, name, arena_printf(exam->arena, "==%s", installed->version)),
			   label ? label + 1 : NULL);
}

/* One of a build's own packages, as its source spells it. */
static const char *spec_within(const struct exam *exam, const struct torch_build *build,
			       const char *name, const char *specifier)
{
	struct arena *arena = exam->arena;

	if (is_envd(exam) || text_equal(build->origin, SOURCE_INDEX))
		return spec(exam, name, specifier);
	if (text_equal(build->origin, SOURCE_PYTORCH))
		return spec(exam, name,
			    text_starts(specifier, "==") && !strchr(specifier, '*')
				    ? arena_printf(arena, "%s+%s", specifier, build->variant)
				    : specifier);
	return spec(exam, conda_name_of(exam, name),
		    arena_printf(arena, "%s=%s*", text_replace(arena, specifier, "==", "="),
				 text_replace(arena, build->variant, "cu", "cuda")));
}

static const char *install_within(const struct exam *exam, const struct torch_build *build,
				  const char *specs, bool keeps_version)
{
	const char *variant = text_equal(build->origin, SOURCE_PYTORCH) ? build->variant : NULL;

	if (is_envd(exam))
		return envd(exam, arena_printf(exam->arena, "install %s", specs));
	if (text_equal(build->origin, SOURCE_CONDA))
		return conda(exam, "install", specs);
	/* To pip, any build of a version satisfies that version's plain pin. */
	return pip_install(exam, arena_printf(exam->arena, "%s%s%s",
					      keeps_version && !variant ? "--force-reinstall " : "",
					      specs, index_option(exam, variant)));
}

static const struct companion *companion_of(const struct exam *exam, const char *torch,
					    const char *name)
{
	VEC_EACH(row, &exam->matrix->companions)
		if (row->same_build && text_equal(row->torch, torch) &&
		    text_equal(row->package, name))
			return row;
	return NULL;
}

const char *remedy_companion(const struct exam *exam, const char *name)
{
	const struct torch_build *build = &exam->environment->torch->build;
	const struct companion *row = companion_of(exam, build->version, name);
	const char *wanted = row ? spec_within(exam, build, name, row->specifier) : NULL;

	if (!row)
		return NULL;
	if (is_envd(exam) || text_equal(build->origin, SOURCE_CONDA))
		return install_within(exam, build, wanted, false);
	return pip_replace(exam, wanted,
			   text_equal(build->origin, SOURCE_PYTORCH) ? build->variant : NULL);
}

static const char *build_in_place(const struct exam *exam, const char *folder)
{
	return envd(exam, arena_printf(exam->arena, "build --inplace %s", quoted(exam, folder)));
}

/* pip compiles with the machine's own toolkit, and most setup scripts read these two variables. */
static const char *pip_compile(const struct exam *exam, const char *name)
{
	struct arena *arena = exam->arena;
	const struct capabilities gpus = host_capabilities(arena, exam->host);
	const struct strings targets = capabilities_texts(arena, &gpus);
	const char *command = pip_replace(
		exam,
		arena_printf(arena, "--no-cache-dir --no-build-isolation --no-binary %s %s",
			     quoted(exam, name), quoted(exam, name)),
		NULL);

	if (!gpus.count)
		return command;
	return arena_printf(arena, "FORCE_CUDA=1 TORCH_CUDA_ARCH_LIST=%s %s",
			    quoted(exam, strings_join(arena, &targets, ";")), command);
}

/* Anyone may have published under the name of a package that did not come from an index. */
static bool came_from_index(const struct exam *exam, const struct distribution *installed)
{
	return installed && !installed->from_conda && text_ends(installed->info, ".dist-info") &&
	       !path_exists(path_join(exam->arena, installed->info, "direct_url.json"));
}

static const char *source_of(const struct exam *exam, const struct surveyed_package *package)
{
	const char *recipe = matrix_canonical_name(exam->matrix, package->name), *source = NULL;
	bool is_editable;

	if (package->distribution)
		source = distribution_source(exam->arena, package->distribution, &is_editable);
	if (source && !text_ends(source, ".whl"))
		return source;
	return matrix_has_recipe(exam->matrix, recipe) ? recipe : NULL;
}

const char *remedy_rebuild(const struct exam *exam, const struct surveyed_package *package)
{
	struct arena *arena = exam->arena;
	const char *paired =
		exam->environment->torch ? remedy_companion(exam, package->name) : NULL;
	const char *source = source_of(exam, package), *name = quoted(exam, package->name);
	const char *folder =
		quoted(exam, arena_printf(arena, "rebuilt-%s", path_name(package->name)));

	if (paired)
		return paired;
	if (!strstr(package->folder, "-packages"))
		return build_in_place(exam, package->folder);
	if (!source && came_from_index(exam, package->distribution))
		return is_envd(exam) ? envd(exam, arena_printf(arena, "install %s --no-binary %s",
							       name, name))
				     : pip_compile(exam, package->name);
	source = source ? quoted(exam, source) : UNKNOWN_SOURCE;
	if (is_envd(exam))
		return envd(exam, arena_printf(arena, "install %s", source));
	return arena_printf(arena, "%s && %s",
			    envd(exam, arena_printf(arena, "build %s -o %s", source, folder)),
			    pip_replace(exam, arena_printf(arena, "%s/*.whl", folder), NULL));
}

static bool can_install(const struct exam *exam, const struct torch_build *build)
{
	const struct environment *environment = exam->environment;

	if (!text_equal(build->machine, exam->host->machine) ||
	    (text_equal(build->origin, SOURCE_PYTORCH) && !exam->settings->torch_index.url))
		return false;
	return is_envd(exam) ||
	       (text_equal(build->origin, SOURCE_CONDA) == environment->torch->from_conda &&
		strings_contain(&build->pythons, version_minor(exam->arena, environment->version)));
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

static const struct torch_build *nearest_that_runs(const struct exam *exam)
{
	const struct torch_build *installed = &exam->environment->torch->build;
	struct verdict best = {0};

	VEC_EACH(row, &exam->matrix->torch_builds) {
		struct verdict verdict;

		if (!can_install(exam, row) || (text_equal(row->version, installed->version) &&
						text_equal(row->origin, installed->origin) &&
						text_equal(row->variant, installed->variant)))
			continue;
		verdict = torch_build_judge(exam->arena, exam->matrix, row, exam->host);
		if (!verdict.cause &&
		    (!best.build || is_nearer(installed->version, &verdict, &best)))
			best = verdict;
	}
	return best.build;
}

void remedy_torch(const struct exam *exam, struct finding *finding)
{
	struct arena *arena = exam->arena;
	const struct torch_build *build = nearest_that_runs(exam);
	struct strings specs = {0};

	if (!build) {
		finding->advice = "No other build for this Python runs there. To see what would:";
		finding->fix =
			arena_printf(arena, "envd resolve torch --stack%s", exam->host_options);
		return;
	}
	VEC_PUSH(arena, &specs,
		 spec_within(exam, build, TORCH, arena_printf(arena, "==%s", build->version)));
	VEC_EACH(row, &exam->matrix->companions)
		if (companion_of(exam, build->version, row->package) == row &&
		    environment_distribution(exam->environment, row->package))
			VEC_PUSH(arena, &specs,
				 spec_within(exam, build, row->package, row->specifier));
	finding->advice =
		arena_printf(arena, "The nearest build that runs is torch %s (%s):", build->version,
			     build->variant);
	finding->fix =
		install_within(exam, build, strings_join(arena, &specs, " "),
			       text_equal(build->version, exam->environment->torch->build.version));
}
