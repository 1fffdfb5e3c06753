/* Chooses which of a project's manifests apply together, and reads them in order. */
#include "base/file.h"
#include "formats/text/scan.h"
#include "project/manifests.h"
#include "project/manifests/find.h"
#include "project/readers/reader.h"
#include "sources/source_tree.h"

enum {
	MAX_HINT_FILES = 100
};

struct reading {
	struct arena *arena;
	struct manifest_files files;
	struct discovery discovery;
	struct project_choice *choice;
	struct project_needs *needs;
	struct error *err;
};

static bool suits_machine(const struct reading *reading, const struct manifest_file *file)
{
	return file->hardware != (reading->discovery.has_gpu ? HARDWARE_CPU : HARDWARE_GPU);
}

/* Whether a is a better choice than b. The first of these criteria that differs decides. */
static bool is_better(const struct reading *reading, const struct manifest_file *a,
		      const struct manifest_file *b)
{
	const int orders[] = {
		ORDER_OF(b->use > USE_FEATURE, a->use > USE_FEATURE),
		ORDER_OF(suits_machine(reading, a), suits_machine(reading, b)),
		ORDER_OF(b->mention, a->mention),
		ORDER_OF(b->use, a->use),
		ORDER_OF(b->is_auxiliary, a->is_auxiliary),
		ORDER_OF(a->hardware != HARDWARE_ANY, b->hardware != HARDWARE_ANY),
		ORDER_OF(a->cuda, b->cuda),
		ORDER_OF(strlen(b->path), strlen(a->path)),
	};

	for (size_t i = 0; i < COUNT_OF(orders); i++)
		if (orders[i])
			return orders[i] > 0;
	return false;
}

/* NAME.txt for NAME.in, or NULL. */
static struct manifest_file *compiled_from(const struct reading *reading,
					   const struct manifest_file *file)
{
	const size_t stem = strlen(file->path) - strlen(".in");

	if (text_ends(file->path, ".in"))
		VEC_EACH(other, &reading->files)
			if (strncmp(other->path, file->path, stem) == 0 &&
			    text_equal(other->path + stem, ".txt"))
				return other;
	return NULL;
}

static struct manifest_file *best_of(const struct reading *reading, enum manifest_kind kind,
				     enum manifest_use worst)
{
	struct manifest_file *best = NULL;

	VEC_EACH(file, &reading->files)
		if (file->kind == kind && file->use <= worst &&
		    (!file->is_foreign || file->mention != SIZE_MAX) &&
		    (!best || is_better(reading, file, best)))
			best = file;
	return best;
}

/* Requirements files add up, apart from those for one kind of hardware, of which one is taken. */
static void choose_requirements(struct reading *reading, struct manifest_file *best)
{
	struct manifest_file *for_machine = NULL;

	best->is_chosen = true;
	VEC_EACH(file, &reading->files) {
		if (file->kind != best->kind || file->use != USE_MAIN ||
		    (file->is_auxiliary && !best->is_auxiliary) || !suits_machine(reading, file))
			continue;
		if (file->hardware == HARDWARE_ANY)
			file->is_chosen = true;
		else if (!for_machine || is_better(reading, file, for_machine))
			for_machine = file;
	}
	if (for_machine && best->hardware == HARDWARE_ANY)
		for_machine->is_chosen = true;
	/* pip-compile makes NAME.txt of NAME.in, so the one is the lock of the other. */
	VEC_EACH(file, &reading->files) {
		struct manifest_file *compiled = compiled_from(reading, file);

		if (compiled && (file->is_chosen || compiled->is_chosen)) {
			file->is_chosen = compiled->is_chosen = true;
			file->mention = compiled->mention;
			compiled->kind = MANIFEST_LOCK;
		}
	}
}

/* A conda file describes a whole environment, as a lock does, so one of each is taken. */
static void choose(struct reading *reading)
{
	struct manifest_file *lock = best_of(reading, MANIFEST_LOCK, USE_FEATURE);
	struct manifest_file *conda = best_of(reading, MANIFEST_CONDA, USE_FEATURE);
	struct manifest_file *pip = best_of(reading, MANIFEST_REQUIREMENTS, USE_FEATURE);
	bool has_main = false;

	VEC_EACH(file, &reading->files) {
		if (file->kind >= MANIFEST_PIPFILE && file->kind != MANIFEST_LOCK)
			file->is_chosen = file->use == USE_MAIN && suits_machine(reading, file);
		has_main |= file->use == USE_MAIN && file->kind <= MANIFEST_CONDA &&
			    suits_machine(reading, file);
	}
	if (lock)
		lock->is_chosen = true;
	/* A variant that no document names is taken only if there is no plain file. */
	if (conda && (!has_main || (suits_machine(reading, conda) &&
				    (conda->use == USE_MAIN || conda->mention != SIZE_MAX))))
		conda->is_chosen = true;
	/* A variant for pip waits for read_last_resort(), since setup.py may list the needs. */
	if (pip && (!has_main || suits_machine(reading, pip)) &&
	    (pip->use == USE_MAIN || pip->mention != SIZE_MAX))
		choose_requirements(reading, pip);
}

static int read_file(struct reading *reading, const struct manifest_file *file,
		     struct project_needs *needs)
{
	const size_t first = needs->entries.count, bad_lines = needs->spent.bad_lines;
	struct manifest_reader reader = {.arena = reading->arena,
					 .path = file->path,
					 .choice = reading->choice,
					 .out = needs,
					 .err = reading->err,
					 .discovery = &reading->discovery,
					 .strength = STRENGTH_MANIFEST};
	int result;

	needs->repairs_lines = true;
	result = reader_read_found(&reader, file->kind);
	needs->repairs_lines = false;
	if (result == 0 && file->kind == MANIFEST_REQUIREMENTS &&
	    needs->spent.bad_lines > bad_lines && needs->entries.count == first)
		return error_input(reading->err, "no line of %s can be read, such as %s",
				   file->path, needs->unmet.items[needs->unmet.count - 1]);
	if (result < 0)
		return -1;
	for (size_t i = first; i < needs->entries.count; i++) {
		needs->entries.items[i].manifest = file->path;
		if (file->kind == MANIFEST_LOCK)
			needs->entries.items[i].strength = STRENGTH_LOCK;
	}
	if (file->kind == MANIFEST_LOCK && text_ends(file->path, ".txt"))
		needs_limit_unasked(reading->arena, needs, first);
	return 0;
}

/* A lock comes last: the manifests say which of its extras and pins are wanted. */
static int in_order_of_reading(const void *left, const void *right)
{
	const struct manifest_file *a = left, *b = right;
	const int orders[] = {
		ORDER_OF(a->kind == MANIFEST_LOCK, b->kind == MANIFEST_LOCK),
		ORDER_OF(a->mention, b->mention),
		ORDER_OF(a->kind, b->kind),
		ORDER_OF(b->hardware, a->hardware),
	};

	for (size_t i = 0; i < COUNT_OF(orders); i++)
		if (orders[i])
			return orders[i];
	return strcmp(a->path, b->path);
}

static bool is_included(const struct reading *reading, const struct manifest_file *file)
{
	AUTO_ARENA struct arena *scratch = arena_new();

	VEC_EACH(path, &reading->needs->included)
		if (text_ends(*path, path_name(file->path)) &&
		    text_equal(path_tidy(scratch, *path), file->path))
			return true;
	return false;
}

/* A pyproject.toml or setup.cfg that holds only tools' settings is not listed as read. */
static int read_chosen(struct reading *reading, const struct manifest_file *file)
{
	struct project_needs *needs = reading->needs;
	const size_t before = needs->entries.count + needs->unmet.count;

	if (is_included(reading, file) && file->kind != MANIFEST_LOCK)
		return 0;
	if (read_file(reading, file, needs) < 0)
		return -1;
	if (file->kind != MANIFEST_PACKAGE || needs->entries.count + needs->unmet.count > before)
		strings_add_once(reading->arena, &needs->paths, file->path);
	return 0;
}

static bool asks_for_packages(const struct project_needs *needs)
{
	VEC_EACH(need, &needs->entries)
		if (need->kind == NEED_PACKAGE || need->kind == NEED_CONDA ||
		    need->kind == NEED_NATIVE)
			return true;
	return false;
}

/* For a project whose only list is one such as environment-dev.yml. */
static int read_last_resort(struct reading *reading)
{
	struct manifest_file *conda = best_of(reading, MANIFEST_CONDA, USE_OPTIONAL);
	struct manifest_file *pip = best_of(reading, MANIFEST_REQUIREMENTS, USE_OPTIONAL);
	struct manifest_file *file = !conda || (pip && pip->mention < conda->mention) ? pip : conda;

	/* A list of development tools is not what the code needs, unless a document names it. */
	if (!file || file->is_chosen ||
	    (file == pip && file->use == USE_OPTIONAL && file->mention == SIZE_MAX))
		return 0;
	file->is_chosen = true;
	return read_chosen(reading, file);
}

static const char *reason_not_chosen(const struct reading *reading,
				     const struct manifest_file *file)
{
	if (file->use >= USE_OPTIONAL)
		return file->reason;
	if (!suits_machine(reading, file))
		return file->hardware == HARDWARE_CPU ? "for machines with no GPU"
						      : "for machines with a GPU";
	if (file->reason)
		return file->reason;
	VEC_EACH(other, &reading->files)
		if (other->is_chosen && other->kind == file->kind)
			return arena_printf(reading->arena, "an alternative to %s", other->path);
	return "an alternative";
}

/*
 * A subproject's versions are for another environment, so they count only if there are no others.
 */
static bool gives_version_hints(const struct manifest_file *file, bool has_own_needs)
{
	return file->kind <= MANIFEST_CONDA && file->use != USE_OTHER &&
	       file->hardware == HARDWARE_ANY && !(file->is_foreign && has_own_needs);
}

static void list_unchosen(struct reading *reading, bool has_own_needs, struct manifests *out)
{
	struct project_choice no_choice = {0};
	struct reading for_hints = *reading;
	size_t hint_files = 0;

	for_hints.choice = &no_choice;
	for_hints.err = IGNORE_ERROR;
	VEC_EACH(file, &reading->files) {
		/* A sub-project's own description is no alternative to the project's. */
		if (file->is_chosen || (file->is_foreign && file->kind > MANIFEST_CONDA) ||
		    is_included(reading, file))
			continue;
		VEC_PUSH(reading->arena, &out->passed,
			 (struct passed_file){file->path, reason_not_chosen(reading, file)});
		if (gives_version_hints(file, has_own_needs) && hint_files++ < MAX_HINT_FILES)
			read_file(&for_hints, file, &reading->discovery.version_hints);
	}
}

/* Files include one another, so a line may have been read twice. */
static void finish_needs(struct reading *reading)
{
	struct project_needs *needs = reading->needs;
	struct strings unmet = {0};
	struct map seen = {0};
	size_t kept = 0;

	VEC_EACH(need, &reading->discovery.version_hints.entries) {
		need->is_optional = true;
		/* A path or a URL with no name could not be matched with an import. */
		if ((need->kind == NEED_PACKAGE && !location_is_direct(need->text)) ||
		    need->kind == NEED_CONDA)
			VEC_PUSH(reading->arena, &needs->entries, *need);
	}
	VEC_EACH(need, &needs->entries) {
		const char *key = arena_printf(reading->arena, "%d %d %s %s", (int)need->kind,
					       (int)need->strength, need->origin, need->text);

		if (map_add_key(reading->arena, &seen, key))
			needs->entries.items[kept++] = *need;
	}
	needs->entries.count = kept;
	VEC_EACH(text, &needs->unmet)
		if (map_add_key(reading->arena, &seen, *text))
			VEC_PUSH(reading->arena, &unmet, *text);
	needs->unmet = unmet;
}

int manifests_read(struct arena *arena, const struct project_tree *tree,
		   const struct strings *documented, bool has_gpu, struct project_choice *choice,
		   struct project_needs *needs, struct manifests *out, struct error *err)
{
	struct reading reading = {
		.arena = arena,
		.files = manifest_files_find(arena, tree, documented),
		.discovery = {.has_gpu = has_gpu, .version_hints = {.repairs_lines = true}},
		.choice = choice,
		.needs = needs,
		.err = err};

	choose(&reading);
	VEC_SORT(&reading.files, in_order_of_reading);
	VEC_EACH(file, &reading.files)
		if (file->is_chosen && read_chosen(&reading, file) < 0)
			return -1;
	if (!asks_for_packages(needs) && read_last_resort(&reading) < 0)
		return -1;
	*out = (struct manifests){.lock_date = reading.discovery.lock_date,
				  .notes = reading.discovery.notes};
	list_unchosen(&reading, asks_for_packages(needs), out);
	finish_needs(&reading);
	return 0;
}
