/* From an installed torch's files and records to a build that the rules can judge. */
#include "base/file.h"
#include "formats/python/version.h"
#include "inspect/environment.h"

enum {
	RECORD_LIMIT = 64 << 20
};

/* conda's record stays behind when pip installs over its package. */
static const struct conda_package *conda_package_of(struct arena *arena,
						    const struct matrix *matrix,
						    const struct environment *environment,
						    const struct distribution *distribution)
{
	if (distribution && !distribution->from_conda &&
	    path_exists(path_join(arena, distribution->info, "INSTALLER")))
		return NULL;
	VEC_EACH(package, &environment->conda_packages) {
		const struct conda_name *row = matrix_conda_name(matrix, package->name);

		if (row && row->supplies && text_equal(row->distribution, "torch"))
			return package;
	}
	return NULL;
}

/* The matrix has no rows for PyTorch's conda channel, so those of its index stand in for them. */
static bool is_from_pytorch_channel(const struct conda_package *package)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const struct slice text = file_read_or_empty(scratch, package->record, RECORD_LIMIT);
	cJSON *record;

	return json_parse(scratch, text, &record, IGNORE_ERROR) == 0 &&
	       strstr(json_string_or(record, "url", ""), "/pytorch/");
}

static void identify(struct arena *arena, const struct matrix *matrix,
		     const struct environment *environment, struct installed_torch *torch)
{
	const struct distribution *distribution =
		environment_distribution_in(environment, torch->folder, "torch");
	const struct conda_package *package =
		text_equal(torch->folder, environment->site_packages)
			? conda_package_of(arena, matrix, environment, distribution)
			: NULL;
	const char *written = distribution ? distribution->version : torch->files.version;
	struct torch_build *build = &torch->build;
	struct version version;

	if (package)
		written = package->version;
	if (!written || version_parse(arena, written, &version, IGNORE_ERROR) < 0)
		version = (struct version){0};
	build->version = version.text ? version_public(arena, &version) : "0";
	build->origin = version.local ? "pytorch" : "pypi";
	torch->from_conda = package || (distribution && distribution->from_conda);
	if (torch->from_conda)
		build->origin =
			package && is_from_pytorch_channel(package) ? "pytorch" : "conda-forge";
}

static void describe(struct arena *arena, const struct matrix *matrix,
		     struct installed_torch *torch)
{
	const struct torch_files *files = &torch->files;
	struct torch_build *build = &torch->build;
	const struct torch_build *row;

	build->cuda = files->cuda ? version_minor(arena, files->cuda) : NULL;
	build->variant = cuda_variant(arena, build->cuda);
	row = matrix_torch_build(matrix, build->version, build->machine, build->origin,
				 build->variant);
	build->cudnn = files->cudnn || !row ? files->cudnn : row->cudnn;
	if (row && !files->has_libraries) {
		*build = *row;
		return;
	}
	build->cubins = files->cubins;
	build->ptx = files->ptx;
	build->glibc_min = files->glibc;
	/* Without its libraries, nothing says which GPUs a CUDA build has code for. */
	build->confidence = files->has_libraries || !build->cuda ? "measured" : NULL;
}

int installed_torch_read(struct arena *arena, const struct matrix *matrix,
			 const struct environment *environment, const char *folder,
			 const struct installed_torch **out, struct error *err)
{
	struct installed_torch *torch = NEW(arena, struct installed_torch);

	*out = NULL;
	if (!path_exists(path_join(arena, folder, "torch/__init__.py")))
		return 0;
	torch->folder = folder;
	torch->build.machine = environment->machine;
	if (torch_files_read_installed(arena, folder, &torch->files, err) < 0 ||
	    torch_files_read_abi(&torch->files, &torch->build.cxx11_abi, err) < 0)
		return -1;
	identify(arena, matrix, environment, torch);
	describe(arena, matrix, torch);
	*out = torch;
	return 0;
}
