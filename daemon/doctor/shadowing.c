/*
 * What takes the place of the environment's own: libraries, through LD_LIBRARY_PATH or LD_PRELOAD,
 * and packages, through the import path. A replaced library is common and mostly harmless, so it is
 * a finding only where the files show the harm.
 */
#include <sys/stat.h>

#include "base/file.h"
#include "base/process.h"
#include "doctor/doctor.h"
#include "formats/python/version.h"
#include "lock/lock.h"

/* What one folder of LD_LIBRARY_PATH, or one file of LD_PRELOAD, brings in. */
struct override {
	const char *variable, *element;
	struct strings names, harm;
};

struct overrides VEC(struct override);

/* The names that the environment's copy defines and the picked library does not. */
static struct map lost_symbols(struct arena *arena, const char *own, const char *picked)
{
	struct map kept = {0}, lost = {0};
	struct elf_symbols symbols;

	if (!own || elf_read_symbols(arena, picked, &symbols, IGNORE_ERROR) < 0)
		return lost;
	VEC_EACH(symbol, &symbols)
		if (symbol->is_defined)
			map_add_key(arena, &kept, symbol->name);
	elf_read_symbols(arena, own, &symbols, IGNORE_ERROR);
	VEC_EACH(symbol, &symbols)
		if (symbol->is_defined && !map_get(&kept, symbol->name))
			map_add_key(arena, &lost, symbol->name);
	return lost;
}

static const char *shared_name(const struct library *library)
{
	return library->elf.soname ? library->elf.soname : path_name(library->name);
}

static const char *lacks_what_is_needed(struct doctor *doctor, const struct library *picked,
					const char *own)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const char *name = shared_name(picked);
	const struct map lost = lost_symbols(scratch, own, picked->path);

	VEC_EACH(each, &doctor->loader->libraries) {
		AUTO_ARENA struct arena *for_asker = arena_new();
		const struct library *asker = *each;
		struct elf_symbols symbols = {0};
		const char *wanted = NULL;

		if (lost.count && strings_contain(&asker->elf.needed, name))
			elf_read_symbols(for_asker, asker->path, &symbols, IGNORE_ERROR);
		VEC_EACH(symbol, &symbols)
			if (!wanted && symbol->is_needed && map_get(&lost, symbol->name))
				wanted = symbol_readable(scratch, symbol->name);
		VEC_EACH(need, &asker->elf.version_needs)
			if (!wanted && text_equal(need->library, name) &&
			    library_lacks_version(&picked->elf, need->version))
				wanted = need->version;
		if (wanted)
			return arena_printf(doctor->arena, "its %s lacks %s, which %s needs", name,
					    wanted, path_name(asker->path));
	}
	return NULL;
}

static off_t size_of(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 ? status.st_size : -1;
}

static const char *is_another_release(struct doctor *doctor, const struct library *picked,
				      const char *own)
{
	struct arena *arena = doctor->arena;
	const char *name = shared_name(picked), *version = library_version(arena, picked->path);
	const char *own_version = own ? library_version(arena, own) : NULL;
	const char *expected = doctor->environment->torch->build.cudnn;

	if (library_is_cudnn(name) && version && expected &&
	    strtol(version, NULL, 10) == strtol(expected, NULL, 10) &&
	    version_text_compare(version, version_minor(arena, expected)) < 0)
		return arena_printf(arena, "its %s is cuDNN %s, and torch expects %s", name,
				    version, expected);
	/* A part that a library opens with dlopen() has to be of that library's release. */
	if (!own || !picked->is_late || library_is_override(picked->asker) ||
	    (version && own_version ? text_equal(version, own_version)
				    : size_of(own) == size_of(picked->path)))
		return NULL;
	return arena_printf(arena, "its %s is of %s, and would run under the environment's %s%s%s",
			    name, version ? version : "another release", shared_name(picked->asker),
			    own_version ? " of " : "", own_version ? own_version : "");
}

/* NULL if the environment has no copy. */
static const char *own_copy(const struct doctor *doctor, const struct library *picked)
{
	const char *name = shared_name(picked);
	const struct scanned_binary *scanned = map_get(&doctor->scan.by_name, name);
	const char *beside_python =
		arena_printf(doctor->arena, "%s/lib/%s", doctor->environment->base, name);

	if (scanned)
		VEC_EACH(folder, &doctor->environment->import_path)
			if (text_starts(scanned->binary.path, *folder))
				return scanned->binary.path;
	return path_exists(beside_python) ? beside_python : NULL;
}

static struct override *override_of(struct arena *arena, struct overrides *all,
				    const struct library *picked)
{
	const char *element = picked->found_by == FOUND_BY_PRELOAD
				      ? picked->name
				      : path_parent(arena, picked->path);

	VEC_EACH(known, all)
		if (text_equal(known->element, element))
			return known;
	VEC_PUSH(
		arena, all,
		(struct override){.variable = found_by_name(picked->found_by), .element = element});
	return &all->items[all->count - 1];
}

static const char *without_element(struct arena *arena, const struct override *override)
{
	const char *value = getenv(override->variable);
	const char *unwanted = path_absolute(arena, override->element);
	const struct strings elements =
		strings_split(arena, value ? value : "",
			      text_equal(override->variable, "LD_PRELOAD") ? ": " : ":;");
	struct strings kept = {0};

	VEC_EACH(element, &elements)
		if (!text_equal(path_absolute(arena, *element), unwanted))
			VEC_PUSH(arena, &kept, *element);
	if (!kept.count)
		return arena_printf(arena, "unset %s", override->variable);
	return arena_printf(arena, "export %s=%s", override->variable,
			    text_shell_word(arena, strings_join(arena, &kept, ":")));
}

static void report_override(struct doctor *doctor, const struct override *override)
{
	struct finding *finding;

	if (!override->harm.count) {
		report_warning(
			doctor->reporter, "library-shadowed",
			"'%s' on %s replaces the environment's %s; the files show no harm in it",
			override->element, override->variable,
			strings_in_words(doctor->arena, &override->names, "and"));
		return;
	}
	finding = add_finding(doctor, "library-shadowed", WEIGHT_LIBRARY,
			      "'%s' on %s supplies libraries that do not fit %s", override->element,
			      override->variable, torch_title(doctor));
	finding->evidence = override->harm;
	finding->advice = "Take it off, here and in the start-up file or module that sets it:";
	finding->fix = without_element(doctor->arena, override);
}

void check_shadowed_libraries(struct doctor *doctor)
{
	struct arena *arena = doctor->arena;
	struct overrides all = {0};

	VEC_EACH(each, &doctor->loader->libraries) {
		const struct library *picked = *each;
		const char *own, *harm;
		struct override *override;

		if (!library_is_override(picked))
			continue;
		own = own_copy(doctor, picked);
		if (own &&
		    text_equal(path_absolute(arena, own), path_absolute(arena, picked->path)))
			own = NULL;
		harm = is_another_release(doctor, picked, own);
		if (!harm)
			harm = lacks_what_is_needed(doctor, picked, own);
		if (!own && !harm)
			continue;
		override = override_of(arena, &all, picked);
		VEC_PUSH(arena, &override->names, shared_name(picked));
		if (harm)
			add_evidence(doctor, &override->harm, "%s", harm);
	}
	VEC_EACH(override, &all)
		report_override(doctor, override);
}

static void report_hidden_torch(struct doctor *doctor)
{
	struct arena *arena = doctor->arena;
	const struct environment *environment = doctor->environment;
	const struct distribution *own =
		environment_distribution_in(environment, environment->site_packages, TORCH);
	const char *folder = environment->torch->folder, *variable = variable_value("PYTHONPATH");
	const bool is_users = text_equal(folder, environment->user_site);
	struct finding *finding =
		add_finding(doctor, "library-shadowed", WEIGHT_WRONG_TORCH,
			    "a torch in %s hides this environment's own",
			    is_users ? "the user site" : "another folder of the import path");

	add_evidence(doctor, &finding->evidence, "`import torch` finds %s in %s",
		     torch_title(doctor), folder);
	add_evidence(doctor, &finding->evidence, "the environment has torch %s%sin %s",
		     own ? own->version : "", own ? " " : "", environment->site_packages);
	if (is_users) {
		finding->advice =
			"The other checks are of the torch that is found. Turn the user site off:";
		finding->fix = "export PYTHONNOUSERSITE=1";
	} else if (variable) {
		add_evidence(doctor, &finding->evidence, "PYTHONPATH is %s", variable);
		finding->advice =
			"The other checks are of the torch that is found. Take its folder off:";
		finding->fix = "unset PYTHONPATH";
	} else {
		finding->advice = "A .pth file puts that folder first. To find it:";
		finding->fix =
			arena_printf(arena, "grep -lF %s %s/*.pth", text_shell_word(arena, folder),
				     text_shell_word(arena, environment->site_packages));
	}
}

void check_shadowed_packages(struct doctor *doctor)
{
	const struct environment *environment = doctor->environment;
	const struct installed_torch *torch = environment->torch;
	struct strings others = {0};

	if (torch && !text_equal(torch->folder, environment->site_packages) &&
	    path_exists(path_join(doctor->arena, environment->site_packages, "torch/__init__.py")))
		report_hidden_torch(doctor);
	else if (torch && text_equal(torch->folder, environment->user_site) &&
		 environment->kind != ENVIRONMENT_SYSTEM)
		report_warning(
			doctor->reporter, "library-shadowed",
			"this environment has no torch of its own, and takes the one in '%s'",
			torch->folder);
	VEC_EACH(found, &environment->distributions) {
		const struct distribution *own =
			text_equal(found->folder, environment->user_site)
				? environment_distribution_in(
					  environment, environment->site_packages, found->name)
				: NULL;

		if (own && own > found && !text_equal(own->version, found->version) &&
		    !text_equal(found->name, TORCH))
			VEC_PUSH(doctor->arena, &others, found->name);
	}
	if (others.count && environment->kind != ENVIRONMENT_SYSTEM)
		report_warning(
			doctor->reporter, "library-shadowed",
			"the user site's %s %s this environment's own; PYTHONNOUSERSITE=1 turns "
			"it off",
			strings_in_words(doctor->arena, &others, "and"),
			others.count == 1 ? "hides" : "hide");
}
