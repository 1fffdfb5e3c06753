/*
 * Libraries that LD_LIBRARY_PATH or LD_PRELOAD puts in the place of the environment's own. That is
 * common and mostly harmless, so it is a finding only where the files show the harm.
 */
#include <sys/stat.h>

#include "base/file.h"
#include "doctor/exam.h"
#include "formats/python/version.h"

/* What one folder of LD_LIBRARY_PATH, or one file of LD_PRELOAD, brings in. */
struct intrusion {
	const char *variable, *element;
	struct strings names, harm;
};

struct intrusions VEC(struct intrusion);

/* The symbols that the environment's copy defines and the other does not. */
struct loss {
	struct arena *arena;
	struct map kept, lost;
	const char *wanted; /* the first of them that a loaded library needs */
};

static void note_kept(void *context, const char *name, enum elf_symbol_kind kind)
{
	struct loss *loss = context;

	if (kind == ELF_DEFINED)
		map_put(loss->arena, &loss->kept, arena_strdup(loss->arena, name), loss);
}

static void note_lost(void *context, const char *name, enum elf_symbol_kind kind)
{
	struct loss *loss = context;

	if (kind == ELF_DEFINED && !map_get(&loss->kept, name))
		map_put(loss->arena, &loss->lost, arena_strdup(loss->arena, name), loss);
}

static void note_wanted(void *context, const char *name, enum elf_symbol_kind kind)
{
	struct loss *loss = context;

	if (kind == ELF_NEEDED && !loss->wanted && map_get(&loss->lost, name))
		loss->wanted = symbol_readable(loss->arena, arena_strdup(loss->arena, name));
}

static const char *shared_name(const struct library *library)
{
	return library->elf.soname ? library->elf.soname : path_name(library->name);
}

static const char *lacks_what_is_needed(struct exam *exam, const struct library *picked,
					const char *own)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const char *name = shared_name(picked);
	struct loss loss = {.arena = scratch};

	if (own && elf_each_symbol(picked->path, note_kept, &loss, IGNORE_ERROR) == 0)
		elf_each_symbol(own, note_lost, &loss, IGNORE_ERROR);
	VEC_EACH(each, &exam->loader->libraries) {
		const struct library *asker = *each;

		if (loss.lost.count && strings_contain(&asker->elf.needed, name))
			elf_each_symbol(asker->path, note_wanted, &loss, IGNORE_ERROR);
		VEC_EACH(need, &asker->elf.version_needs)
			if (!loss.wanted && text_equal(need->library, name) &&
			    library_lacks_version(&picked->elf, need->version))
				loss.wanted = need->version;
		if (loss.wanted)
			return arena_printf(exam->arena, "its %s lacks %s, which %s needs", name,
					    loss.wanted, path_name(asker->path));
	}
	return NULL;
}

static off_t size_of(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 ? status.st_size : -1;
}

static const char *is_another_release(struct exam *exam, const struct library *picked,
				      const char *own)
{
	struct arena *arena = exam->arena;
	const char *name = shared_name(picked), *version = library_version(arena, picked->path);
	const char *own_version = own ? library_version(arena, own) : NULL;
	const char *expected = exam->environment->torch->build.cudnn;

	if (library_is_cudnn(name) && version && expected &&
	    strtol(version, NULL, 10) == strtol(expected, NULL, 10) &&
	    version_text_compare(version, version_minor(arena, expected)) < 0)
		return arena_printf(arena, "its %s is cuDNN %s, and torch expects %s", name,
				    version, expected);
	/* A part and its front come from one release. */
	if (!own || !picked->is_late || library_is_imposed(picked->asker) ||
	    (version && own_version ? text_equal(version, own_version)
				    : size_of(own) == size_of(picked->path)))
		return NULL;
	return arena_printf(arena, "its %s is of %s, and would run under the environment's %s%s%s",
			    name, version ? version : "another release", shared_name(picked->asker),
			    own_version ? " of " : "", own_version ? own_version : "");
}

/* NULL if the environment has no copy. */
static const char *own_copy(const struct exam *exam, const struct library *picked)
{
	const char *name = shared_name(picked);
	const struct surveyed_binary *surveyed = map_get(&exam->survey.by_name, name);
	const char *beside_python =
		arena_printf(exam->arena, "%s/lib/%s", exam->environment->base, name);

	if (surveyed)
		VEC_EACH(folder, &exam->environment->import_path)
			if (text_starts(surveyed->binary.path, *folder))
				return surveyed->binary.path;
	return path_exists(beside_python) ? beside_python : NULL;
}

static struct intrusion *intrusion_of(struct arena *arena, struct intrusions *all,
				      const struct library *picked)
{
	const char *element = picked->found_by == FOUND_BY_PRELOAD
				      ? picked->name
				      : path_parent(arena, picked->path);

	VEC_EACH(known, all)
		if (text_equal(known->element, element))
			return known;
	VEC_PUSH(arena, all,
		 (struct intrusion){.variable = found_by_name(picked->found_by),
				    .element = element});
	return &all->items[all->count - 1];
}

static const char *without_element(struct arena *arena, const struct intrusion *intrusion)
{
	const char *value = getenv(intrusion->variable);
	const char *unwanted = path_absolute(arena, intrusion->element);
	const struct strings elements =
		strings_split(arena, value ? value : "",
			      text_equal(intrusion->variable, "LD_PRELOAD") ? ": " : ":;");
	struct strings kept = {0};

	VEC_EACH(element, &elements)
		if (!text_equal(path_absolute(arena, *element), unwanted))
			VEC_PUSH(arena, &kept, *element);
	if (!kept.count)
		return arena_printf(arena, "unset %s", intrusion->variable);
	return arena_printf(arena, "export %s=%s", intrusion->variable,
			    text_shell_word(arena, strings_join(arena, &kept, ":")));
}

static void report(struct exam *exam, const struct intrusion *intrusion)
{
	struct finding *finding;

	if (!intrusion->harm.count) {
		report_warning(
			exam->reporter, "library-shadowed",
			"'%s' on %s replaces the environment's %s; the files show no harm in it",
			intrusion->element, intrusion->variable,
			strings_in_words(exam->arena, &intrusion->names, "and"));
		return;
	}
	finding = exam_find(exam, "library-shadowed", WEIGHT_LIBRARY,
			    "'%s' on %s supplies libraries that do not fit %s", intrusion->element,
			    intrusion->variable, exam_torch_name(exam));
	finding->evidence = intrusion->harm;
	finding->advice = "Take it off, here and in the start-up file or module that sets it:";
	finding->fix = without_element(exam->arena, intrusion);
}

void exam_shadowed_libraries(struct exam *exam)
{
	struct arena *arena = exam->arena;
	struct intrusions all = {0};

	VEC_EACH(each, &exam->loader->libraries) {
		const struct library *picked = *each;
		const char *own, *harm;
		struct intrusion *intrusion;

		if (!library_is_imposed(picked))
			continue;
		own = own_copy(exam, picked);
		if (own &&
		    text_equal(path_absolute(arena, own), path_absolute(arena, picked->path)))
			own = NULL;
		harm = is_another_release(exam, picked, own);
		if (!harm)
			harm = lacks_what_is_needed(exam, picked, own);
		if (!own && !harm)
			continue;
		intrusion = intrusion_of(arena, &all, picked);
		VEC_PUSH(arena, &intrusion->names, shared_name(picked));
		if (harm)
			exam_note(exam, &intrusion->harm, "%s", harm);
	}
	VEC_EACH(intrusion, &all)
		report(exam, intrusion);
}
