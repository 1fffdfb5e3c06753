#include "db/tables.h"

// clang-format off
#define FIELD(row, field, kind, need) {#field, COLUMN_##kind, need, .offset = offsetof(struct row, field)}
#define TEXT(row, field, shape, need) {#field, COLUMN_TEXT, need, offsetof(struct row, field), .form = &form_##shape}
#define LIST(row, field, shape, need) {#field, COLUMN_STRINGS, need, offsetof(struct row, field), .form = &form_##shape}
#define CHOICE(row, field, kind, among, need) {#field, COLUMN_##kind, need, offsetof(struct row, field), .choices = (among)}
/* Of an object that is kept as JSON, and so has no struct. */
#define MEMBER(field, kind, need, ...) {#field, COLUMN_##kind, need, .offset = 0, __VA_ARGS__}
#define PROVENANCE MEMBER(source, UNREAD, OPTIONAL, ), MEMBER(confidence, UNREAD, OPTIONAL, .choices = confidences)
#define RANGE(field) MEMBER(field, TEXT, OPTIONAL, .form = &form_range)
#define RECIPE_RANGES RANGE(releases), RANGE(torch), RANGE(cuda), RANGE(capability), RANGE(python)
/* What a recipe says for all its sources, and a source may add to. */
#define RECIPE_ADDITIONS MEMBER(imports, STRINGS, OPTIONAL, .form = &form_words), MEMBER(requires, STRINGS, OPTIONAL, .form = &form_requirement), \
	MEMBER(build_requires, STRINGS, OPTIONAL, .form = &form_requirement), MEMBER(variables, VARIABLES, OPTIONAL, ), \
	MEMBER(headers, STRINGS, OPTIONAL, .form = &form_path), MEMBER(compiles_at_import, FLAG, OPTIONAL, )
#define TABLE(name, row, ...) {#name, row##_columns, sizeof(struct row), offsetof(struct matrix, name), __VA_ARGS__}
#define NAMES_TABLE(name, field, row, ...) {#name, row##_columns, sizeof(struct row), offsetof(struct matrix, names.field), __VA_ARGS__}
// clang-format on

static const char *const confidences[] = {"measured", "read", "inferred", "recalled", NULL};
static const char *const machines[] = {"x86_64", "aarch64", NULL};
static const char *const torch_origins[] = {"pypi", "pytorch", "conda-forge", NULL};
static const char *const gpu_package_names[] = {FRAMEWORK_NAME, NULL};
static const char *const own_indexes[] = {"pytorch", NULL};
static const char *const build_tables[] = {"torch_builds", NULL};
static const char *const nvcc_origins[] = {"debian", "conda-forge", "nvidia", NULL};
static const char *const whens[] = {"always", "required", "build", NULL};
static const char *const severities[] = {"fatal", "partial", NULL};
static const char *const api_kinds[] = {"identifier", "header", "expression",
					"python",     "flag",   NULL};
static const char *const api_ports[] = {"none", "headers", "rewrite", "flags", NULL};
static const char *const roles[] = {"none",          "ignored", "cuda_runtime", "cudnn", "cpu_only",
				    "part_of_torch", NULL};
static const char *const name_kinds[] = {"mistaken", "git",      "namesake", "windows",
					 "conda",    "standard", NULL};
static const char *const native_kinds[] = {"program", "base", "managed", NULL};
static const char *const trusts[] = {"implied", "said", "listed", "printed", NULL};
static const char *const report_kinds[] = {"term",
					   "version",
					   "package",
					   "cuda_package",
					   "cudnn_package",
					   "loose_version",
					   "gpu",
					   "capability",
					   "gpu_series",
					   "before_other_gpu",
					   "after_other_gpu",
					   "negation",
					   "not_error",
					   "no_gpu",
					   "torch_works",
					   "user_site_torch",
					   "environment_path",
					   "pypi_install",
					   "not_pypi",
					   "missing_header",
					   "missing_name",
					   "missing_python_name",
					   "missing_member",
					   "missing_part",
					   "missing_library",
					   "stated_requirement",
					   "frame",
					   "packages_folder",
					   "setup_failure",
					   "failed_source",
					   "started_source",
					   "downloaded_source",
					   "project_requirements",
					   "extension_name",
					   "import_time_build",
					   "gpu_package",
					   "gpu_package_failure",
					   NULL};
static const char *const dated_packages[] = {FRAMEWORK_NAME, "python", NULL};

static const struct column gpu_model_columns[] = {
	TEXT(gpu_model, name, words, REQUIRED),
	FIELD(gpu_model, capability, CAPABILITY, REQUIRED),
	LIST(gpu_model, pci_ids, pci_id, OPTIONAL),
	PROVENANCE,
	{0},
};

static const struct column architecture_columns[] = {
	FIELD(architecture, capability, CAPABILITY, REQUIRED),
	TEXT(architecture, name, words, REQUIRED),
	FIELD(architecture, first_driver, INTEGER, OPTIONAL),
	FIELD(architecture, last_driver, INTEGER, OPTIONAL),
	FIELD(architecture, tegra, FLAG, OPTIONAL),
	TEXT(architecture, generic_from_cuda, minor, OPTIONAL),
	FIELD(architecture, same_as, CAPABILITY, OPTIONAL),
	PROVENANCE,
	{0},
};

static const struct column driver_branch_columns[] = {
	FIELD(driver_branch, branch, INTEGER, REQUIRED),
	TEXT(driver_branch, cuda, minor, REQUIRED),
	PROVENANCE,
	{0},
};

static const struct column toolkit_columns[] = {
	TEXT(toolkit, cuda, minor, REQUIRED),
	TEXT(toolkit, driver, dotted, REQUIRED),
	TEXT(toolkit, lowest_driver, dotted, REQUIRED),
	FIELD(toolkit, targets, CAPABILITIES, REQUIRED),
	FIELD(toolkit, highest_gcc, INTEGER, REQUIRED),
	PROVENANCE,
	{0},
};

static const struct column cudnn_series_columns[] = {
	TEXT(cudnn_series, cudnn, minor, REQUIRED),
	FIELD(cudnn_series, cuda_major, INTEGER, REQUIRED),
	FIELD(cudnn_series, lowest, CAPABILITY, REQUIRED),
	FIELD(cudnn_series, highest, CAPABILITY, REQUIRED),
	FIELD(cudnn_series, jit, FLAG, OPTIONAL),
	PROVENANCE,
	{0},
};

static const struct column compiler_limit_columns[] = {
	TEXT(compiler_limit, torch, range, OPTIONAL),
	TEXT(compiler_limit, nvcc, range, OPTIONAL),
	FIELD(compiler_limit, highest_gcc, INTEGER, REQUIRED),
	PROVENANCE,
	{0},
};

static const struct column gpu_package_columns[] = {
	CHOICE(gpu_package, name, TEXT, gpu_package_names, REQUIRED),
	CHOICE(gpu_package, builds, TEXT, build_tables, REQUIRED),
	CHOICE(gpu_package, origins, STRINGS, torch_origins, REQUIRED),
	CHOICE(gpu_package, own_index, TEXT, own_indexes, REQUIRED),
	PROVENANCE,
	{0},
};

static const struct column torch_build_columns[] = {
	TEXT(torch_build, version, release, REQUIRED),
	CHOICE(torch_build, machine, TEXT, machines, REQUIRED),
	CHOICE(torch_build, origin, TEXT, torch_origins, REQUIRED),
	TEXT(torch_build, variant, words, REQUIRED),
	TEXT(torch_build, cuda, minor, OPTIONAL),
	FIELD(torch_build, cubins, CAPABILITIES, OPTIONAL),
	FIELD(torch_build, ptx, CAPABILITIES, OPTIONAL),
	TEXT(torch_build, cudnn, dotted, OPTIONAL),
	LIST(torch_build, pythons, python, REQUIRED),
	TEXT(torch_build, glibc_min, minor, REQUIRED),
	FIELD(torch_build, cxx11_abi, FLAG, OPTIONAL),
	CHOICE(torch_build, confidence, TEXT, confidences, OPTIONAL),
	MEMBER(source, UNREAD, OPTIONAL, ),
	{0},
};

static const struct column torch_compile_columns[] = {
	TEXT(torch_compile, torch, range, OPTIONAL),
	FIELD(torch_compile, targets, CAPABILITIES, REQUIRED),
	FIELD(torch_compile, preferred_gcc, INTEGER, REQUIRED),
	FIELD(torch_compile, lowest_gcc, INTEGER, REQUIRED),
	TEXT(torch_compile, nvcc, range, OPTIONAL),
	PROVENANCE,
	{0},
};

static const struct column companion_columns[] = {
	TEXT(companion, torch, release, REQUIRED),
	TEXT(companion, package, normal_name, REQUIRED),
	TEXT(companion, specifier, range, REQUIRED),
	FIELD(companion, same_build, FLAG, OPTIONAL),
	CHOICE(companion, confidence, TEXT, confidences, OPTIONAL),
	MEMBER(source, UNREAD, OPTIONAL, ),
	{0},
};

static const struct column bound_columns[] = {
	TEXT(bound, torch, range, OPTIONAL),
	TEXT(bound, package, normal_name, REQUIRED),
	TEXT(bound, specifier, range, REQUIRED),
	CHOICE(bound, when, CHOICE, whens, REQUIRED),
	TEXT(bound, reason, words, REQUIRED),
	PROVENANCE,
	{0},
};

static const struct column defect_columns[] = {
	TEXT(defect, torch, range, OPTIONAL),
	TEXT(defect, cuda, range, OPTIONAL),
	TEXT(defect, capability, range, OPTIONAL),
	TEXT(defect, glibc, range, OPTIONAL),
	CHOICE(defect, origins, STRINGS, torch_origins, OPTIONAL),
	CHOICE(defect, severity, CHOICE, severities, REQUIRED),
	TEXT(defect, text, words, REQUIRED),
	PROVENANCE,
	{0},
};

static const struct column python_minor_columns[] = {
	TEXT(python_minor, version, minor, REQUIRED),
	PROVENANCE,
	{0},
};

static const struct column conda_name_columns[] = {
	TEXT(conda_name, name, words, REQUIRED),
	TEXT(conda_name, distribution, normal_name, OPTIONAL),
	CHOICE(conda_name, role, CHOICE, roles, OPTIONAL),
	FIELD(conda_name, supplies, FLAG, OPTIONAL),
	PROVENANCE,
	{0},
};

static const struct column wheel_role_columns[] = {
	TEXT(wheel_role, pattern, words, REQUIRED),
	CHOICE(wheel_role, role, CHOICE, roles, REQUIRED),
	PROVENANCE,
	{0},
};

static const struct column gpu_wheel_columns[] = {
	TEXT(gpu_wheel, pattern, words, REQUIRED),
	TEXT(gpu_wheel, versions, range, OPTIONAL),
	TEXT(gpu_wheel, cuda, cuda_of_wheel, OPTIONAL),
	LIST(gpu_wheel, cubins, gpu_target, OPTIONAL),
	LIST(gpu_wheel, ptx, gpu_target, OPTIONAL),
	LIST(gpu_wheel, libraries, soname, OPTIONAL),
	TEXT(gpu_wheel, torch_cuda, range, OPTIONAL),
	TEXT(gpu_wheel, defect, words, OPTIONAL),
	FIELD(gpu_wheel, is_library, FLAG, OPTIONAL),
	FIELD(gpu_wheel, is_optional, FLAG, OPTIONAL),
	FIELD(gpu_wheel, only_if_typed, FLAG, OPTIONAL),
	FIELD(gpu_wheel, shares_files, FLAG, OPTIONAL),
	FIELD(gpu_wheel, compiles_at_import, FLAG, OPTIONAL),
	PROVENANCE,
	{0},
};

static const struct column gpu_family_columns[] = {
	TEXT(gpu_family, name, normal_name, REQUIRED),
	TEXT(gpu_family, pattern, words, REQUIRED),
	LIST(gpu_family, variants, variant, REQUIRED),
	TEXT(gpu_family, for_cpu, normal_name, OPTIONAL),
	PROVENANCE,
	{0},
};

static const struct column library_wheel_columns[] = {
	TEXT(library_wheel, library, soname, REQUIRED),
	FIELD(library_wheel, cuda_major, INTEGER, REQUIRED),
	TEXT(library_wheel, package, normal_name, REQUIRED),
	TEXT(library_wheel, versions, range, OPTIONAL),
	PROVENANCE,
	{0},
};

static const struct column gpu_check_columns[] = {
	TEXT(gpu_check, pattern, words, REQUIRED),
	TEXT(gpu_check, text, words, REQUIRED),
	PROVENANCE,
	{0},
};

static const struct column toolchain_file_members[] = {
	MEMBER(path, TEXT, REQUIRED, .form = &form_deb_path),
	MEMBER(sha256, TEXT, REQUIRED, .form = &form_sha256),
	MEMBER(size, SIZE, REQUIRED, ),
	MEMBER(prefix_bytes, SIZE, OPTIONAL, ),
	{0},
};

static const struct column toolchain_offer_columns[] = {
	TEXT(toolchain_offer, nvcc, minor, REQUIRED),
	CHOICE(toolchain_offer, origin, TEXT, nvcc_origins, REQUIRED),
	CHOICE(toolchain_offer, machine, TEXT, machines, REQUIRED),
	{"files", COLUMN_FILES, OPTIONAL, offsetof(struct toolchain_offer, files),
	 .members = toolchain_file_members},
	LIST(toolchain_offer, specs, conda_spec, OPTIONAL),
	TEXT(toolchain_offer, manifest, path, OPTIONAL),
	LIST(toolchain_offer, components, words, OPTIONAL),
	FIELD(toolchain_offer, never_installed, FLAG, OPTIONAL),
	PROVENANCE,
	{0},
};

static const struct column host_compiler_columns[] = {
	FIELD(host_compiler, gcc, INTEGER, REQUIRED),
	CHOICE(host_compiler, machine, TEXT, machines, REQUIRED),
	LIST(host_compiler, specs, conda_spec, REQUIRED),
	PROVENANCE,
	{0},
};

static const struct column sysroot_columns[] = {
	TEXT(sysroot, nvcc, range, OPTIONAL),
	CHOICE(sysroot, machine, TEXT, machines, REQUIRED),
	TEXT(sysroot, glibc, minor, REQUIRED),
	LIST(sysroot, specs, conda_spec, REQUIRED),
	PROVENANCE,
	{0},
};

static const struct column torch_api_columns[] = {
	TEXT(torch_api, symbol, words, REQUIRED),
	CHOICE(torch_api, kind, CHOICE, api_kinds, REQUIRED),
	TEXT(torch_api, pattern, pattern, OPTIONAL),
	TEXT(torch_api, first, minor, OPTIONAL),
	TEXT(torch_api, gone, minor, OPTIONAL),
	CHOICE(torch_api, port, CHOICE, api_ports, OPTIONAL),
	FIELD(torch_api, rewrite, TEXT, OPTIONAL),
	TEXT(torch_api, advice, words, OPTIONAL),
	PROVENANCE,
	{0},
};

static const struct column signature_columns[] = {
	TEXT(signature, name, words, REQUIRED),
	TEXT(signature, pattern, pattern, REQUIRED),
	TEXT(signature, cause, words, OPTIONAL),
	LIST(signature, suspects, words, OPTIONAL),
	LIST(signature, needs, words, OPTIONAL),
	FIELD(signature, weight, INTEGER, OPTIONAL),
	FIELD(signature, circumstance, FLAG, OPTIONAL),
	TEXT(signature, meaning, words, REQUIRED),
	TEXT(signature, advice, words, OPTIONAL),
	TEXT(signature, fix, words, OPTIONAL),
	TEXT(signature, options, words, OPTIONAL),
	TEXT(signature, command, words, OPTIONAL),
	FIELD(signature, rebuilds, FLAG, OPTIONAL),
	FIELD(signature, is_guess, FLAG, OPTIONAL),
	LIST(signature, packages, words, OPTIONAL),
	PROVENANCE,
	{0},
};

static const struct column report_form_members[] = {
	MEMBER(name, TEXT, REQUIRED, .form = &form_words),
	MEMBER(kind, TEXT, REQUIRED, .choices = report_kinds),
	MEMBER(trust, TEXT, OPTIONAL, .choices = trusts),
	MEMBER(pattern, TEXT, REQUIRED, .form = &form_pattern),
	PROVENANCE,
	{0},
};

static const struct column wheel_site_columns[] = {
	TEXT(wheel_site, name, normal_name, REQUIRED),
	TEXT(wheel_site, url, site, REQUIRED),
	PROVENANCE,
	{0},
};

static const struct column import_name_columns[] = {
	TEXT(import_name, module, module, REQUIRED),
	LIST(import_name, distributions, normal_name, OPTIONAL),
	FIELD(import_name, shares_files, FLAG, OPTIONAL),
	FIELD(import_name, is_large, FLAG, OPTIONAL),
	TEXT(import_name, advice, words, OPTIONAL),
	PROVENANCE,
	{0},
};

static const struct column package_name_columns[] = {
	TEXT(package_name, name, normal_name, REQUIRED),
	CHOICE(package_name, kind, CHOICE, name_kinds, REQUIRED),
	TEXT(package_name, versions, range, OPTIONAL),
	TEXT(package_name, means, normal_name, OPTIONAL),
	FIELD(package_name, keeps_version, FLAG, OPTIONAL),
	TEXT(package_name, git, url, OPTIONAL),
	TEXT(package_name, advice, words, OPTIONAL),
	PROVENANCE,
	{0},
};

static const struct column used_name_columns[] = {
	TEXT(used_name, name, used_name, REQUIRED),
	TEXT(used_name, package, normal_name, REQUIRED),
	TEXT(used_name, first, version, OPTIONAL),
	TEXT(used_name, gone, version, OPTIONAL),
	TEXT(used_name, advice, words, OPTIONAL),
	PROVENANCE,
	{0},
};

static const struct column bridge_members[] = {
	MEMBER(name, TEXT, REQUIRED, .form = &form_bridge_name),
	MEMBER(package, TEXT, REQUIRED, .form = &form_normal_name),
	RANGE(versions),
	MEMBER(date, TEXT, OPTIONAL, .form = &form_date),
	MEMBER(summary, TEXT, REQUIRED, .form = &form_words),
	MEMBER(uses, STRINGS, OPTIONAL, .form = &form_used_name),
	MEMBER(aliases, VARIABLES, OPTIONAL, ),
	MEMBER(modules, STRINGS, OPTIONAL, .form = &form_module),
	MEMBER(text, TEXT, OPTIONAL, .form = &form_words),
	MEMBER(requires, STRINGS, OPTIONAL, .form = &form_requirement),

	PROVENANCE,
	{0},
};

static const struct column dependency_bound_columns[] = {
	TEXT(dependency_bound, package, normal_name, REQUIRED),
	TEXT(dependency_bound, versions, range, OPTIONAL),
	TEXT(dependency_bound, dependency, normal_name, REQUIRED),
	TEXT(dependency_bound, specifier, range, REQUIRED),
	FIELD(dependency_bound, is_required, FLAG, OPTIONAL),
	TEXT(dependency_bound, reason, words, REQUIRED),
	PROVENANCE,
	{0},
};

static const struct column header_package_columns[] = {
	TEXT(header_package, header, words, REQUIRED),
	TEXT(header_package, package, name, REQUIRED),
	TEXT(header_package, versions, range, OPTIONAL),
	TEXT(header_package, folder, path, OPTIONAL),
	PROVENANCE,
	{0},
};

static const struct column native_package_columns[] = {
	TEXT(native_package, pattern, words, REQUIRED),
	CHOICE(native_package, kind, CHOICE, native_kinds, REQUIRED),
	PROVENANCE,
	{0},
};

static const struct column native_need_columns[] = {
	TEXT(native_need, package, normal_name, REQUIRED),
	TEXT(native_need, versions, range, OPTIONAL),
	TEXT(native_need, program, words, OPTIONAL),
	TEXT(native_need, library, words, OPTIONAL),
	LIST(native_need, suppliers, name, REQUIRED),
	TEXT(native_need, supplier_versions, range, OPTIONAL),
	FIELD(native_need, only_if_asked, FLAG, OPTIONAL),
	PROVENANCE,
	{0},
};

static const struct column binary_interface_columns[] = {
	TEXT(binary_interface, package, normal_name, REQUIRED),
	TEXT(binary_interface, versions, range, REQUIRED),
	TEXT(binary_interface, built_with, range, REQUIRED),
	PROVENANCE,
	{0},
};

static const struct column release_date_columns[] = {
	CHOICE(release_date, package, TEXT, dated_packages, REQUIRED),
	TEXT(release_date, version, dotted, REQUIRED),
	TEXT(release_date, date, date, REQUIRED),
	PROVENANCE,
	{0},
};

static const struct column recipe_name_columns[] = {
	TEXT(recipe_name, name, name, REQUIRED),
	LIST(recipe_name, aliases, name, OPTIONAL),
	FIELD(recipe_name, document, DOCUMENT, REQUIRED),
	{0},
};

static const struct column recipe_module_members[] = {
	MEMBER(name, TEXT, REQUIRED, .form = &form_path),
	MEMBER(text, TEXT, OPTIONAL, ),
	{0},
};

static const struct column recipe_patch_members[] = {
	MEMBER(file, TEXT, REQUIRED, .form = &form_path),
	MEMBER(find, TEXT, REQUIRED, ),
	MEMBER(replace, TEXT, OPTIONAL, ),
	MEMBER(torch, TEXT, OPTIONAL, .form = &form_range),
	MEMBER(reason, TEXT, REQUIRED, .form = &form_words),
	{0},
};

static const struct column recipe_source_members[] = {
	MEMBER(label, TEXT, REQUIRED, .form = &form_words),
	MEMBER(version, TEXT, REQUIRED, .form = &form_version),
	RECIPE_RANGES,
	RECIPE_ADDITIONS,
	MEMBER(cpu_only, FLAG, OPTIONAL, ),
	MEMBER(built, STRINGS, OPTIONAL, .form = &form_range),
	MEMBER(unported, TEXT, OPTIONAL, .form = &form_range),
	MEMBER(caveat, TEXT, OPTIONAL, .form = &form_words),
	MEMBER(git, TEXT, OPTIONAL, .form = &form_url),
	MEMBER(ref, TEXT, OPTIONAL, .form = &form_words),
	MEMBER(commit, TEXT, OPTIONAL, .form = &form_commit),
	MEMBER(pypi, TEXT, OPTIONAL, .form = &form_normal_name),
	MEMBER(file, TEXT, OPTIONAL, .form = &form_path),
	MEMBER(sha256, TEXT, OPTIONAL, .form = &form_sha256),
	MEMBER(subdirectory, TEXT, OPTIONAL, .form = &form_path),
	MEMBER(patches, OBJECTS, OPTIONAL, .members = recipe_patch_members),
	PROVENANCE,
	{0},
};

static const struct column recipe_prebuilt_members[] = {
	MEMBER(site, TEXT, OPTIONAL, .form = &form_normal_name),
	MEMBER(path, TEXT, OPTIONAL, .form = &form_path),
	MEMBER(pypi, TEXT, OPTIONAL, .form = &form_words),
	RECIPE_RANGES,
	MEMBER(requires, STRINGS, OPTIONAL, .form = &form_requirement),
	MEMBER(versions, STRINGS, OPTIONAL, .form = &form_version),
	MEMBER(variants, STRINGS, OPTIONAL, .form = &form_words),
	MEMBER(machine, TEXT, OPTIONAL, .choices = machines),
	MEMBER(glibc_min, TEXT, OPTIONAL, .form = &form_minor),
	PROVENANCE,
	{0},
};

static const struct column recipe_members[] = {
	MEMBER(name, TEXT, REQUIRED, .form = &form_name),
	MEMBER(aliases, STRINGS, OPTIONAL, .form = &form_name),
	MEMBER(summary, TEXT, OPTIONAL, ),
	MEMBER(cuda, FLAG, OPTIONAL, ),
	MEMBER(cpu, FLAG, OPTIONAL, ),
	RECIPE_ADDITIONS,
	MEMBER(check, TEXT, OPTIONAL, ),
	MEMBER(instead, TEXT, OPTIONAL, .form = &form_words),
	MEMBER(modules, OBJECTS, OPTIONAL, .members = recipe_module_members),
	MEMBER(constrains, STRINGS, OPTIONAL, .form = &form_requirement),
	MEMBER(wheel_label, TEXT, OPTIONAL, .form = &form_words),
	MEMBER(prebuilt, OBJECTS, OPTIONAL, .members = recipe_prebuilt_members),
	MEMBER(sources, OBJECTS, REQUIRED, .members = recipe_source_members),
	{0},
};

const struct table matrix_tables[] = {
	TABLE(gpus, gpu_model, .key = {"name"}, .repeats = true),
	TABLE(architectures, architecture, .key = {"capability"}, .sorted_by = 1),
	TABLE(drivers, driver_branch, .key = {"branch"}, .sorted_by = 1),
	TABLE(toolkits, toolkit, .key = {"cuda"}, .sorted_by = 1),
	TABLE(cudnn, cudnn_series, .key = {"cudnn", "cuda_major"}, .sorted_by = 2),
	TABLE(compilers, compiler_limit, .key = {"torch", "nvcc"}),
	TABLE(gpu_packages, gpu_package, .key = {"name"}),
	TABLE(torch_builds, torch_build, .key = {"version", "machine", "origin", "variant"},
	      .sorted_by = 1),
	TABLE(torch_compile, torch_compile, .key = {"torch"}),
	TABLE(companions, companion, .key = {"torch", "package"}, .sorted_by = 1),
	TABLE(bounds, bound, .key = {"torch", "package", "when"}),
	TABLE(defects, defect, .key = {"torch", "cuda", "capability", "glibc", "origins"}),
	TABLE(pythons, python_minor, .key = {"version"}, .sorted_by = 1),
	TABLE(conda_names, conda_name, .key = {"name"}),
	TABLE(wheel_roles, wheel_role, .key = {"pattern"}),
	TABLE(gpu_wheels, gpu_wheel, .key = {"pattern", "versions"}),
	TABLE(gpu_families, gpu_family, .key = {"name"}),
	TABLE(cuda_libraries, library_wheel, .key = {"library", "cuda_major"}),
	TABLE(gpu_checks, gpu_check, .key = {"pattern"}),
	TABLE(toolchains, toolchain_offer, .key = {"nvcc", "origin", "machine"}, .sorted_by = 1),
	TABLE(host_compilers, host_compiler, .key = {"gcc", "machine"}),
	TABLE(sysroots, sysroot, .key = {"nvcc", "machine"}),
	TABLE(torch_api, torch_api, .key = {"symbol"}),
	TABLE(signatures, signature, .key = {"name"}),
	{"report_forms", report_form_members, .key = {"name"}},
	TABLE(wheel_sites, wheel_site, .key = {"name"}),
	NAMES_TABLE(import_names, imports, import_name, .key = {"module"}),
	NAMES_TABLE(package_names, packages, package_name, .key = {"name"}),
	NAMES_TABLE(used_names, used, used_name, .key = {"name", "package"}),
	{"bridges", bridge_members, .key = {"name"}},
	NAMES_TABLE(dependency_bounds, bounds, dependency_bound,
		    .key = {"package", "versions", "dependency"}),
	NAMES_TABLE(release_dates, releases, release_date, .key = {"version", "package"},
		    .sorted_by = 1),
	NAMES_TABLE(header_packages, headers, header_package, .key = {"header"}),
	NAMES_TABLE(native_packages, natives, native_package, .key = {"pattern"}),
	NAMES_TABLE(native_needs, native_needs, native_need,
		    .key = {"package", "program", "library"}),
	NAMES_TABLE(binary_interfaces, interfaces, binary_interface,
		    .key = {"package", "versions"}),
	TABLE(recipes, recipe_name, .key = {"name"}, .members = recipe_members),
	{0},
};

const struct table *table_named(const char *name)
{
	for (const struct table *table = matrix_tables; table->name; table++)
		if (text_equal(table->name, name))
			return table;
	return NULL;
}
