/*
 * Packages that were made for another torch, by what they declare and by what their binaries ask
 * for. A symbol that nothing defines proves a mismatch; when all are there, that proves nothing.
 */
#include <fnmatch.h>

#include "doctor/remedy.h"
#include "formats/python/requirement.h"
#include "lock/lock.h"

struct wanted_symbol {
	bool is_defined;
};

static void note_definition(void *context, const char *name, enum elf_symbol_kind kind)
{
	struct wanted_symbol *symbol = kind == ELF_DEFINED ? map_get(context, name) : NULL;

	if (symbol)
		symbol->is_defined = true;
}

/* conda keeps torch's libraries in the prefix, and an extension's may add to its namespaces. */
static bool may_define(const struct surveyed_package *package, const struct surveyed_binary *each)
{
	return each->role == BINARY_TORCH || package->is_extension ||
	       (!package->folder && torch_files_is_own(each->label));
}

static struct map resolve_symbols(struct exam *exam)
{
	struct map wanted = {0};

	VEC_EACH(package, &exam->survey.packages)
		VEC_EACH(each, &(*package)->binaries)
			if ((*each)->role == BINARY_EXTENSION)
				VEC_EACH(name, &(*each)->binary.torch_symbols)
					map_put(exam->arena, &wanted, *name,
						NEW(exam->arena, struct wanted_symbol));
	VEC_EACH(package, &exam->survey.packages)
		VEC_EACH(each, &(*package)->binaries)
			if (wanted.count && may_define(*package, *each))
				elf_each_symbol((*each)->binary.path, note_definition, &wanted,
						IGNORE_ERROR);
	return wanted;
}

static void note_symbols(struct exam *exam, const struct surveyed_binary *extension,
			 const struct map *symbols, struct strings *evidence)
{
	const enum cxx_abi abi =
		exam->environment->torch->build.cxx11_abi ? CXX_ABI_11 : CXX_ABI_OLD;
	enum cxx_abi used = CXX_ABI_NONE;
	struct strings missing = {0};

	VEC_EACH(name, &extension->binary.torch_symbols) {
		if (((const struct wanted_symbol *)map_get(symbols, *name))->is_defined)
			continue;
		VEC_PUSH(exam->arena, &missing, *name);
		used |= symbol_cxx_abi(*name);
	}
	if (!missing.count)
		return;
	exam_note(exam, evidence, "%s needs %zu %s that this torch lacks, such as %s (%s)",
		  extension->label, missing.count, missing.count == 1 ? "symbol" : "symbols",
		  symbol_readable(exam->arena, missing.items[0]), missing.items[0]);
	if (used && !(used & abi))
		exam_note(exam, evidence, "it uses the %s C++ ABI, and torch the %s one",
			  cxx_abi_name(used), cxx_abi_name(abi));
}

/* Any other library may be optional, or be loaded by the package before it is needed. */
static void note_libraries(struct exam *exam, const struct surveyed_binary *extension,
			   struct strings *evidence)
{
	const char *cuda = exam->environment->torch->build.cuda;

	VEC_EACH(name, &extension->binary.elf.needed) {
		const char *runtime = library_cuda_runtime(exam->arena, *name);

		if (!exam->loader || loader_find(exam->loader, *name) ||
		    map_get(&exam->survey.by_name, *name))
			continue;
		if (fnmatch("lib@(torch|c10|caffe2)?(_*).so*", *name, FNM_EXTMATCH) == 0)
			exam_note(exam, evidence, "%s needs %s, which this torch does not have",
				  extension->label, *name);
		else if (runtime && !(cuda && text_starts(cuda, runtime)))
			exam_note(exam, evidence, "%s needs %s, of CUDA %s, which is not there",
				  extension->label, *name, runtime);
	}
}

/* conda's packages are held together by their own pins, and their metadata is the builder's. */
static const struct requirement *requirement_on_torch(const struct exam *exam,
						      const struct distribution *distribution)
{
	const struct marker_environment markers =
		marker_environment(exam->environment->version, exam->environment->machine, NULL);
	struct requirement *requirement = NEW(exam->arena, struct requirement);

	VEC_EACH(text, &distribution->requires)
		if (!distribution->from_conda && strncasecmp(*text, TORCH, strlen(TORCH)) == 0 &&
		    requirement_parse(exam->arena, *text, PARSE_LENIENT, requirement,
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

static bool torch_meets(const struct exam *exam, const struct requirement *requirement)
{
	const struct torch_build *build = &exam->environment->torch->build;
	const struct distribution *torch = environment_distribution(exam->environment, TORCH);
	const char *spellings[] = {
		torch ? torch->version : build->version,
		arena_printf(exam->arena, "%s+%s", release_of(exam->arena, build->version),
			     build->variant),
	};
	struct version version;

	for (size_t i = 0; i < COUNT_OF(spellings); i++)
		if (version_parse(exam->arena, spellings[i], &version, IGNORE_ERROR) == 0 &&
		    specifiers_match(&requirement->specifiers, &version))
			return true;
	return false;
}

static void note_declarations(struct exam *exam, const struct distribution *distribution,
			      struct strings *evidence)
{
	const struct torch_build *build = &exam->environment->torch->build;
	const struct requirement *requirement = requirement_on_torch(exam, distribution);
	const char *label = strchr(distribution->version, '+');

	if (requirement && !torch_meets(exam, requirement))
		exam_note(exam, evidence, "its metadata requires torch%s",
			  requirement->specifiers.text);
	VEC_EACH(row, &exam->matrix->companions)
		if (!requirement && row->same_build && text_equal(row->torch, build->version) &&
		    text_equal(row->package, distribution->name) &&
		    !version_in(release_of(exam->arena, distribution->version), row->specifier))
			exam_note(exam, evidence, "torch %s pairs with %s%s", build->version,
				  row->package, row->specifier);
	/* Builds for two minors of one CUDA major go together. */
	if (label && matrix_is_companion(exam->matrix, distribution->name) &&
	    fnmatch("+cu+([0-9])", label, FNM_EXTMATCH) == 0 &&
	    (!build->cuda ||
	     strtol(label + strlen("+cu"), NULL, 10) / 10 != strtol(build->cuda, NULL, 10)))
		exam_note(exam, evidence, "it is the %s build, and torch the %s one", label + 1,
			  build->variant);
}

static void check_extension(struct exam *exam, const struct surveyed_package *package,
			    const struct map *symbols)
{
	const bool is_companion = matrix_is_companion(exam->matrix, package->name);
	struct strings evidence = {0};
	struct finding *finding;

	if (package->distribution)
		note_declarations(exam, package->distribution, &evidence);
	VEC_EACH(each, &package->binaries) {
		if ((*each)->role != BINARY_EXTENSION || !(*each)->binary.torch_symbols.count)
			continue;
		note_symbols(exam, *each, symbols, &evidence);
		note_libraries(exam, *each, &evidence);
	}
	if (!evidence.count && exam->loader)
		exam_extension_libraries(exam, package);
	if (!evidence.count)
		return;
	finding = exam_find(exam, is_companion ? "companion-mismatch" : "extension-abi",
			    WEIGHT_PAIRING, "%s was built for another torch than %s",
			    exam_package_name(exam, package), exam_torch_name(exam));
	finding->evidence = evidence;
	finding->advice = is_companion ? "Install the one that pairs with this torch:"
				       : "Build it again, against this torch:";
	finding->fix = remedy_rebuild(exam, package);
}

static bool has_extension(const struct exam *exam, const struct distribution *distribution)
{
	VEC_EACH(package, &exam->survey.packages)
		if ((*package)->distribution == distribution && (*package)->is_extension)
			return true;
	return false;
}

static void check_declared_only(struct exam *exam, const struct distribution *distribution)
{
	const char *name = distribution->name;
	struct strings evidence = {0};
	struct finding *finding;

	note_declarations(exam, distribution, &evidence);
	if (!evidence.count)
		return;
	finding = exam_find(exam,
			    matrix_is_companion(exam->matrix, name) ? "companion-mismatch"
								    : "version-conflict",
			    WEIGHT_DEPENDENCY, "%s %s is not made for %s", name,
			    distribution->version, exam_torch_name(exam));
	finding->evidence = evidence;
	finding->advice = "Install a release that accepts this torch:";
	finding->fix = remedy_companion(exam, name);
	if (!finding->fix)
		finding->fix = arena_printf(
			exam->arena, "%s torch==%s", remedy_require(exam, name, ""),
			text_shell_word(exam->arena, exam->environment->torch->build.version));
}

void exam_pairing(struct exam *exam)
{
	const struct map symbols = resolve_symbols(exam);

	/* Without torch's libraries, every symbol would seem to be missing. */
	VEC_EACH(package, &exam->survey.packages)
		if ((*package)->is_extension && exam->environment->torch->files.has_libraries)
			check_extension(exam, *package, &symbols);
	VEC_EACH(distribution, &exam->environment->distributions)
		if (environment_distribution(exam->environment, distribution->name) ==
			    distribution &&
		    !has_extension(exam, distribution))
			check_declared_only(exam, distribution);
}
