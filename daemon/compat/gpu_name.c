/*
 * What was typed fits a product if, without its spaces and punctuation, it can be spelled by
 * joining some of the product's words in any order. So "RTX3090Ti" and "a100 80gb" fit, while "A10"
 * does not fit the A100.
 */
#include "compat/host.h"

#include <fnmatch.h>
#include <strings.h>

#define SEPARATORS " \t-_/(),:"

enum {
	LONGEST_NAME = 128,
	MOST_WORDS = 16,
	MOST_NAMES_SHOWN = 4,
	NEAR_DISTANCE = 2,
};

/* Globs over lower-case words. */
static const char *const makers[] = {"nvidia", "geforce", "tesla", NULL};
static const char *const series[] = {"rtx", "gtx", "gt", NULL};
/* Words that people add and that never decide the capability. */
static const char *const ignored_words[] = {
	"quadro", "gpu",    "[0-9]*g", "[0-9]*gb", "[0-9]*gib", "sxm*",   "pcie", "hbm*",
	"mig",    "laptop", "mobile",  "max",      "q",         "design", "with", NULL,
};

struct match {
	const struct gpu_model *model;
	struct strings words;
	unsigned used; /* a bit for each word that was typed */
	bool exact;    /* nothing that tells products apart was left out */
};

struct matches VEC(struct match);

static bool is_among(const char *word, const char *const *patterns)
{
	for (; *patterns; patterns++)
		if (fnmatch(*patterns, word, FNM_CASEFOLD) == 0)
			return true;
	return false;
}

static const char *plain_name(const char *name)
{
	if (text_starts(name, "NVIDIA "))
		name += strlen("NVIDIA ");
	if (text_starts(name, "GeForce RTX ") || text_starts(name, "GeForce GT"))
		name += strlen("GeForce ");
	return name;
}

const char *gpu_label(struct arena *arena, const struct gpu *gpu)
{
	if (gpu->name)
		return plain_name(gpu->name);
	if (!gpu->capability && gpu->pci_id)
		return arena_printf(arena, "NVIDIA card with the PCI id %s", gpu->pci_id);
	return arena_printf(arena, "%s GPU", capability_sm(arena, gpu->capability));
}

static const char *join_words(struct arena *arena, const char *text)
{
	const struct strings words = strings_split(arena, text, SEPARATORS);

	return text_lower(arena, strings_join(arena, &words, ""));
}

static const char *join_essential_words(struct arena *arena, const char *text)
{
	const struct strings words = strings_split(arena, text, SEPARATORS);
	struct buffer kept = {.arena = arena};

	VEC_EACH(word, &words)
		if (!is_among(*word, makers) && !is_among(*word, series) &&
		    !is_among(*word, ignored_words))
			buffer_puts(&kept, *word);
	return text_lower(arena, buffer_text(&kept));
}

static bool spell(const char *rest, const struct strings *words, unsigned *used)
{
	for (size_t i = 0; *rest && i < words->count && i < MOST_WORDS; i++) {
		const size_t length = strlen(words->items[i]);

		if (*used & 1U << i || strncasecmp(rest, words->items[i], length) != 0)
			continue;
		*used |= 1U << i;
		if (spell(rest + length, words, used))
			return true;
		*used &= ~(1U << i);
	}
	return !*rest;
}

static bool was_typed(const struct match *match, size_t word)
{
	return word < MOST_WORDS && match->used & 1U << word;
}

/* "3050" means the RTX 3050, but "TITAN X" need not mean the GTX TITAN X. */
static bool is_exact(const struct match *match, const char *joined)
{
	const bool bare_number = strchr("123456789", *joined);

	for (size_t i = 0; i < match->words.count; i++) {
		const char *word = match->words.items[i];

		if (!was_typed(match, i) && !is_among(word, makers) &&
		    !(bare_number && is_among(word, series)))
			return false;
	}
	return true;
}

/* The exact ones alone, if there are any. */
static struct matches find_matches(struct arena *arena, const struct gpu_models *models,
				   const char *joined)
{
	struct matches all = {0}, exact = {0};

	VEC_EACH(model, models) {
		struct match match = {model, strings_split(arena, model->name, SEPARATORS), 0,
				      false};

		if (!*joined || !spell(joined, &match.words, &match.used))
			continue;
		match.exact = is_exact(&match, joined);
		VEC_PUSH(arena, match.exact ? &exact : &all, match);
	}
	return exact.count ? exact : all;
}

static int compare_matches(const void *a, const void *b)
{
	const struct gpu_model *left = ((const struct match *)a)->model;
	const struct gpu_model *right = ((const struct match *)b)->model;
	const size_t left_length = strlen(plain_name(left->name));
	const size_t right_length = strlen(plain_name(right->name));

	if (left->capability != right->capability)
		return left->capability - right->capability;
	if (left_length != right_length)
		return left_length < right_length ? -1 : 1;
	return strcmp(left->name, right->name);
}

/* The name to show. It says no more than was typed: "Tesla V100", and not one of its variants. */
static const char *match_name(struct arena *arena, const struct match *match)
{
	struct strings kept = {0};

	if (match->exact)
		return plain_name(match->model->name);
	for (size_t i = 0; i < match->words.count; i++) {
		const char *word = match->words.items[i];

		if (was_typed(match, i) || is_among(word, makers) || is_among(word, series))
			VEC_PUSH(arena, &kept, word);
	}
	return plain_name(strings_join(arena, &kept, " "));
}

static int refuse_ambiguous(struct arena *arena, const char *typed, const struct matches *matches,
			    struct error *err)
{
	struct buffer lines = {.arena = arena};

	VEC_EACH(match, matches)
		if (match == matches->items ||
		    match->model->capability != match[-1].model->capability)
			buffer_printf(&lines, "\n%s is %s", plain_name(match->model->name),
				      capability_text(arena, match->model->capability));
	error_set(err, STATUS_USAGE, CAUSE_GPU_AMBIGUOUS,
		  "'%s' fits GPUs of different capabilities%s", typed, buffer_text(&lines));
	return error_advice(err, "Give the full name, or the compute capability: --gpu %s",
			    capability_text(arena, matches->items[0].model->capability));
}

/* Nearest first, and among equals the newer products, which lie later in the table. */
static struct strings near_names(struct arena *arena, const struct gpu_models *models,
				 const char *typed)
{
	const char *wanted = join_essential_words(arena, typed);
	size_t *distances = NEW_ARRAY(arena, size_t, models->count);
	struct strings names = {0};

	for (size_t i = 0; i < models->count; i++)
		distances[i] =
			text_distance(wanted, join_essential_words(arena, models->items[i].name));
	for (size_t limit = 0; !names.count && limit <= NEAR_DISTANCE && 2 * limit < strlen(wanted);
	     limit++)
		for (size_t i = models->count; i-- > 0 && names.count < MOST_NAMES_SHOWN;)
			if (distances[i] == limit)
				strings_add_once(arena, &names, plain_name(models->items[i].name));
	return names;
}

static int refuse_unknown(struct arena *arena, const struct gpu_models *models, const char *typed,
			  struct error *err)
{
	const struct strings near = near_names(arena, models, typed);

	error_set(err, STATUS_USAGE, CAUSE_GPU_UNKNOWN, "unknown GPU '%s'%s%s%s", typed,
		  near.count ? "\nDid you mean " : "", strings_in_words(arena, &near, "or"),
		  near.count ? "?" : "");
	return error_advice(err, "You can give its compute capability instead, as in --gpu 8.6; "
				 "`nvidia-smi --query-gpu=compute_cap --format=csv` shows it.");
}

/* Above the newest that the matrix has, any capability may exist. */
static int check_capability(struct arena *arena, const struct matrix *matrix, int capability,
			    struct error *err)
{
	bool beyond_all = true;

	VEC_EACH(toolkit, &matrix->toolkits)
		VEC_EACH(target, &toolkit->targets) {
			if (*target == capability)
				return 0;
			beyond_all = beyond_all && capability > *target;
		}
	if (beyond_all)
		return 0;
	return error_set(err, STATUS_USAGE, CAUSE_GPU_UNKNOWN,
			 "no GPU has the compute capability '%s'",
			 capability_text(arena, capability));
}

int gpu_from_name(struct arena *arena, const struct matrix *matrix, const char *typed,
		  struct gpu *out, struct error *err)
{
	const struct gpu_models *models = &matrix->gpus;
	struct matches matches;

	*out = (struct gpu){.capability = capability_parse(typed)};
	if (out->capability)
		return check_capability(arena, matrix, out->capability, err);
	if (strlen(typed) > LONGEST_NAME)
		return error_input(err, "'%.40s...' is too long to be a GPU's name", typed);
	matches = find_matches(arena, models, join_words(arena, typed));
	if (!matches.count)
		matches = find_matches(arena, models, join_essential_words(arena, typed));
	if (!matches.count)
		return refuse_unknown(arena, models, typed, err);
	VEC_SORT(&matches, compare_matches);
	if (matches.items[matches.count - 1].model->capability != matches.items->model->capability)
		return refuse_ambiguous(arena, typed, &matches, err);
	out->name = match_name(arena, matches.items);
	out->capability = matches.items->model->capability;
	return 0;
}
