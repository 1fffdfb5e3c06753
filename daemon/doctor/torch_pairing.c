/*
 * Packages that were made for another torch, by what they declare and by what their binaries ask
 * for. A symbol that nothing defines proves a mismatch; when all are there, that proves nothing.
 * Also the packages that are too new for this torch, by the matrix's bounds.
 */
#include "base/file.h"
#include "doctor/doctor.h"
#include "formats/python/requirement.h"
#include "lock/lock.h"

static void note_definitions(const char *path, const struct map *wanted)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct elf_symbols symbols;

	elf_read_symbols(scratch, path, &symbols, IGNORE_ERROR);
	VEC_EACH(symbol, &symbols)
		if (symbol->is_defined && map_get(wanted, symbol->name))
			*(bool *)map_get(wanted, symbol->name) = true;
}

/* Besides torch/, conda keeps torch's libraries in lib/, and extensions define such symbols too. */
static bool may_define(const struct scanned_package *package, const struct scanned_binary *each)
{
	return each->role == BINARY_TORCH || package->is_extension ||
	       (!package->folder && torch_files_is_own(each->label));
}

/* Maps each symbol that extensions expect of torch to a bool: whether something defines it. */
static struct map resolve_symbols(struct doctor *doctor)
{
	struct map wanted = {0};

	VEC_EACH(package, &doctor->scan.packages)
		VEC_EACH(each, &(*package)->binaries)
			if ((*each)->role == BINARY_EXTENSION)
				VEC_EACH(name, &(*each)->binary.torch_symbols)
					map_put(doctor->arena, &wanted, *name,
						NEW(doctor->arena, bool));
	VEC_EACH(package, &doctor->scan.packages)
		VEC_EACH(each, &(*package)->binaries)
			if (wanted.count && may_define(*package, *each))
				note_definitions((*each)->binary.path, &wanted);
	return wanted;
}

static void note_symbols(struct doctor *doctor, const struct scanned_binary *extension,
			 const struct map *symbols, struct strings *evidence)
{
	const enum cxx_abi abi =
		doctor->environment->torch->build.cxx11_abi ? CXX_ABI_11 : CXX_ABI_OLD;
	enum cxx_abi used = CXX_ABI_NONE;
	struct strings missing = {0};

	VEC_EACH(name, &extension->binary.torch_symbols) {
		if (*(const bool *)map_get(symbols, *name))
			continue;
		VEC_PUSH(doctor->arena, &missing, *name);
		used |= symbol_cxx_abi(*name);
	}
	if (!missing.count)
		return;
	add_evidence(doctor, evidence, "%s needs %zu %s that this torch lacks, such as %s (%s)",
		     extension->label, missing.count, missing.count == 1 ? "symbol" : "symbols",
		     symbol_readable(doctor->arena, missing.items[0]), missing.items[0]);
	if (used && !(used & abi))
		add_evidence(doctor, evidence, "it uses the %s C++ ABI, and torch the %s one",
			     cxx_abi_name(used), cxx_abi_name(abi));
}

/* Only a missing library of torch's or CUDA's shows that the extension is for another torch. */
static void note_libraries(struct doctor *doctor, const struct scanned_binary *extension,
			   struct strings *evidence)
{
	const char *cuda = doctor->environment->torch->build.cuda;

	VEC_EACH(name, &extension->binary.elf.needed) {
		const char *runtime = library_cuda_runtime(doctor->arena, *name);

		if (!doctor->loader || loader_find(doctor->loader, *name) ||
		    map_get(&doctor->scan.by_name, *name))
			continue;
		if (path_matches("lib@(torch|c10|caffe2)?(_*).so*", *name))
			add_evidence(doctor, evidence,
				     "%s needs %s, which this torch does not have",
				     extension->label, *name);
		else if (runtime && !(cuda && text_starts(cuda, runtime)))
			add_evidence(doctor, evidence,
				     "%s needs %s, of CUDA %s, which is not there",
				     extension->label, *name, runtime);
	}
}

/* conda's packages are skipped: conda's own pins pair them, and their metadata is often stale. */
static const struct requirement *requirement_on_torch(const struct doctor *doctor,
						      const struct distribution *distribution)
{
	const struct marker_environment markers = marker_environment(
		doctor->environment->version, doctor->environment->machine, NULL);
	struct requirement *requirement = NEW(doctor->arena, struct requirement);

	VEC_EACH(text, &distribution->requires)
		if (!distribution->from_conda && strncasecmp(*text, TORCH, strlen(TORCH)) == 0 &&
		    requirement_parse(doctor->arena, *text, PARSE_LENIENT, requirement,
				      IGNORE_ERROR) == 0 &&
		    text_equal(requirement->name, TORCH) && requirement->specifiers.clauses.count &&
		    marker_evaluate(requirement->marker, &markers))
			return requirement;
	return NULL;
}

/* A build from source calls itself 0.14.1a0+5e8e2f1. */
static const char *release_of(struct arena *arena, const char *version)
{
	size_t length = strspn(version, "0123456789.");

	return arena_strndup(arena, version, length - (length && version[length - 1] == '.'));
}

static bool torch_meets(const struct doctor *doctor, const struct requirement *requirement)
{
	const struct torch_build *build = &doctor->environment->torch->build;
	const struct distribution *torch = environment_distribution(doctor->environment, TORCH);
	const char *spellings[] = {
		torch ? torch->version : build->version,
		arena_printf(doctor->arena, "%s+%s", release_of(doctor->arena, build->version),
			     build->variant),
	};
	struct version version;

	for (size_t i = 0; i < COUNT_OF(spellings); i++)
		if (version_parse(doctor->arena, spellings[i], &version, IGNORE_ERROR) == 0 &&
		    specifiers_match(&requirement->specifiers, &version))
			return true;
	return false;
}

static void note_declarations(struct doctor *doctor, const struct distribution *distribution,
			      struct strings *evidence)
{
	const struct torch_build *build = &doctor->environment->torch->build;
	const struct requirement *requirement = requirement_on_torch(doctor, distribution);
	const char *label = strchr(distribution->version, '+');

	if (requirement && !torch_meets(doctor, requirement))
		add_evidence(doctor, evidence, "its metadata requires torch%s",
			     requirement->specifiers.text);
	VEC_EACH(row, &doctor->matrix->companions)
		if (!requirement && row->same_build && text_equal(row->torch, build->version) &&
		    text_equal(row->package, distribution->name) &&
		    !version_in(release_of(doctor->arena, distribution->version), row->specifier))
			add_evidence(doctor, evidence, "torch %s pairs with %s%s", build->version,
				     row->package, row->specifier);
	/* Builds for two minors of one CUDA major go together. */
	if (label && matrix_is_companion(doctor->matrix, distribution->name) &&
	    path_matches("+cu+([0-9])", label) &&
	    (!build->cuda ||
	     strtol(label + strlen("+cu"), NULL, 10) / 10 != strtol(build->cuda, NULL, 10)))
		add_evidence(doctor, evidence, "it is the %s build, and torch the %s one",
			     label + 1, build->variant);
}

static void check_extension(struct doctor *doctor, const struct scanned_package *package,
			    const struct map *symbols)
{
	const bool is_companion = matrix_is_companion(doctor->matrix, package->name);
	struct strings evidence = {0};
	struct finding *finding;

	if (package->distribution)
		note_declarations(doctor, package->distribution, &evidence);
	VEC_EACH(each, &package->binaries) {
		if ((*each)->role != BINARY_EXTENSION || !(*each)->binary.torch_symbols.count)
			continue;
		note_symbols(doctor, *each, symbols, &evidence);
		note_libraries(doctor, *each, &evidence);
	}
	if (!evidence.count && doctor->loader)
		check_extension_libraries(doctor, package);
	if (!evidence.count)
		return;
	finding = add_finding(doctor, is_companion ? "companion-mismatch" : "extension-abi",
			      WEIGHT_PAIRING, "%s was built for another torch than %s",
			      package_title(doctor, package), torch_title(doctor));
	finding->evidence = evidence;
	finding->advice = is_companion ? "Install the one that pairs with this torch:"
				       : "Build it again, against this torch:";
	finding->fix = fix_rebuild(doctor, package);
}

static bool has_extension(const struct doctor *doctor, const struct distribution *distribution)
{
	VEC_EACH(package, &doctor->scan.packages)
		if ((*package)->distribution == distribution && (*package)->is_extension)
			return true;
	return false;
}

static void check_declared_only(struct doctor *doctor, const struct distribution *distribution)
{
	const char *name = distribution->name;
	struct strings evidence = {0};
	struct finding *finding;

	note_declarations(doctor, distribution, &evidence);
	if (!evidence.count)
		return;
	finding = add_finding(doctor,
			      matrix_is_companion(doctor->matrix, name) ? "companion-mismatch"
									: "version-conflict",
			      WEIGHT_DEPENDENCY, "%s %s is not made for %s", name,
			      distribution->version, torch_title(doctor));
	finding->evidence = evidence;
	finding->advice = "Install a release that accepts this torch:";
	finding->fix = fix_companion(doctor, name);
	if (!finding->fix && (distribution->from_conda || came_from_index(doctor, distribution)))
		finding->fix = arena_printf(
			doctor->arena, "%s torch==%s", fix_require(doctor, name, ""),
			text_shell_word(doctor->arena, doctor->environment->torch->build.version));
}

void check_torch_pairing(struct doctor *doctor)
{
	const struct map symbols = resolve_symbols(doctor);

	/* Without torch's libraries, every symbol would seem to be missing. */
	VEC_EACH(package, &doctor->scan.packages)
		if ((*package)->is_extension && doctor->environment->torch->files.has_libraries)
			check_extension(doctor, *package, &symbols);
	VEC_EACH(distribution, &doctor->environment->distributions)
		if (environment_distribution(doctor->environment, distribution->name) ==
			    distribution &&
		    !has_extension(doctor, distribution))
			check_declared_only(doctor, distribution);
}

/* A line of evidence if torch's bindings import a compiled module of the package; else NULL. */
static const char *compiled_against(struct doctor *doctor, const char *package)
{
	const struct scanned_binary *bindings =
		map_get(&doctor->scan.by_name, "libtorch_python.so");
	const struct pattern *module = pattern_compile(
		doctor->arena, arena_printf(doctor->arena, "^%s(\\.\\w+)*\\._\\w+$", package),
		false);
	const char *name = bindings && module
				   ? binary_find_text(doctor->arena, &bindings->binary, module)
				   : NULL;

	return name ? arena_printf(doctor->arena, "%s imports %s", bindings->label, name) : NULL;
}

/*
 * A plan keeps to every bound, since that costs nothing. Most concern a corner of torch that a
 * working project never reaches, so here only a broken binary interface is a finding.
 */
static void check_bound(struct doctor *doctor, const struct bound *bound)
{
	const struct distribution *installed =
		environment_distribution(doctor->environment, bound->package);
	const char *fix = fix_require(doctor, bound->package, bound->specifier), *interface;
	struct finding *finding;

	if (!installed && bound->when == BOUND_REQUIRED)
		report_warning(doctor->reporter, "not-found", "%s is missing: %s\nTo mend it: %s",
			       bound->package, bound->reason, fix);
	if (!installed || bound->when != BOUND_ALWAYS ||
	    version_in(installed->version, bound->specifier))
		return;
	interface = compiled_against(doctor, bound->package);
	if (!interface) {
		report_warning(doctor->reporter, "dependency-too-new",
			       "%s %s is outside %s: %s\nIf you meet that: %s", bound->package,
			       installed->version, bound->specifier, bound->reason, fix);
		return;
	}
	finding = add_finding(doctor, "dependency-too-new", WEIGHT_DEPENDENCY,
			      "%s %s is too new for %s", bound->package, installed->version,
			      torch_title(doctor));
	add_evidence(doctor, &finding->evidence, "%s", bound->reason);
	add_evidence(doctor, &finding->evidence, "%s", interface);
	add_evidence(doctor, &finding->evidence, "this %s is in %s", bound->package,
		     installed->folder);
	finding->advice = "Install an older one:";
	finding->fix = fix;
}

void check_torch_bounds(struct doctor *doctor)
{
	VEC_EACH(bound, &doctor->matrix->bounds)
		if (range_holds(bound->torch, doctor->environment->torch->build.version))
			check_bound(doctor, bound);
}
