#include "project/manifests/find.h"

#include "base/file.h"
#include "formats/text/scan.h"
#include "project/readers/linux_targets.h"

/* The patterns are for one word of a name, in lower case. */
#define REQUIREMENTS_WORD "@(req|reqs|requi*|*requirements)"
#define ENVIRONMENT_WORD "@(env|envs|environ*|conda*|mamba)"
#define MANIFEST_WORD "@(" REQUIREMENTS_WORD "|" ENVIRONMENT_WORD ")"
#define LIST_WORD "@(pip|deps|dependencies|packages)"
#define PLAIN_WORD                                                                                 \
	"@(txt|in|yml|yaml|base|basic|main|core|common|runtime|default|prod|production|linux|"     \
	"linux64|ubuntu*|x86|64|python|py|install|setup|spec|file|list|lock|constraints|pylock|"   \
	"toml|torch|pytorch)"
/* Folders in which a project keeps its own manifests. */
#define AUXILIARY_FOLDER                                                                           \
	"@(docker|dockerfiles|containers|config|configs|etc|scripts|tools|misc|installation)"
#define FOREIGN_FOLDER                                                                             \
	"@(example*|sample*|demo*|tutorial*|notebook*|benchmark*|third?(_|-)party|3rdparty|"       \
	"extern*|vendor*|submodules)"

enum {
	MAX_FILE_BYTES = 64 << 20,
	MAX_DEPTH = 8, /* of the folder that is taken for the project's own */
};

static const struct purpose {
	const char *words, *reason;
	enum manifest_use use;
} purposes[] = {
	{"@(doc|docs|documentation|readthedocs|rtd|sphinx)", "for the docs", USE_OTHER},
	{"@(mac|macos|macosx|osx|darwin|apple|m1|mps)", "for macOS", USE_OTHER},
	{"@(win|win32|win64|windows)", "for Windows", USE_OTHER},
	{"@(rocm*|amd|hip|xpu|intel|npu|ascend|tpu|hpu|gaudi|neuron|directml|jetson)",
	 "for other hardware", USE_OTHER},
	{"@(apt|deb|system|yum|brew)", "for the system's packages", USE_OTHER},
	{"@(lint|linting|style|format|formatting|typing|mypy|ci|release)", "for development",
	 USE_OTHER},
	{"@(dev|devel|develop|development)", "for development", USE_OPTIONAL},
	{"@(test|tests|testing)", "for the tests", USE_OPTIONAL},
	{"build", "for building", USE_OPTIONAL},
	{"@(optional|extra|extras)", "for optional features", USE_OPTIONAL},
	{"@(demo|demos|example|examples|app|gradio|colab|kaggle|binder|notebook|notebooks)",
	 "for a demonstration", USE_OPTIONAL},
};

struct search {
	struct arena *arena;
	const struct project_tree *tree;
	struct strings documented, own_words;
};

static struct strings words_of(struct arena *arena, const char *text)
{
	return strings_split(arena, text_lower(arena, text), "/-_.+ ");
}

static bool has_word(const struct strings *words, const char *pattern)
{
	VEC_EACH(word, words)
		if (path_matches(pattern, *word))
			return true;
	return false;
}

static bool has_line(const char *text, const char *start)
{
	for (const char *at = text; (at = strstr(at, start)); at++)
		if (at == text || at[-1] == '\n')
			return true;
	return false;
}

/* A file such as envs.txt may list anything, so it counts only if most lines pin a version. */
static bool lists_pins(const char *text)
{
	struct slice rest = slice_of(text), line;
	size_t lines = 0, pins = 0;

	while (slice_next(&rest, '\n', &line)) {
		const char *at = line.data;

		if (!slice_trim(line).length || *at == '#')
			continue;
		lines++;
		pins += scan_while(&at, "abcdefghijklmnopqrstuvwxyz" DIGITS "._-").length &&
			scan_while(&at, "<>=~").length && is_digit(*at);
	}
	return pins * 2 > lines;
}

static bool detect_yaml(const char *path, bool is_named, enum manifest_kind *kind)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const char *text = project_text(scratch, path, MAX_FILE_BYTES);

	if (text && is_conda_lock(text)) {
		*kind = MANIFEST_LOCK;
		return true;
	}
	*kind = MANIFEST_CONDA;
	return text && has_line(text, "dependencies:") && (is_named || has_line(text, "channels:"));
}

static bool detect_list(const char *path, bool is_named, enum manifest_kind *kind)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const char *text = project_text(scratch, path, MAX_FILE_BYTES);
	const bool is_condas =
		text && (has_line(text, "# $ conda create") || has_line(text, "@EXPLICIT") ||
			 has_line(text, "dependencies:"));

	*kind = is_condas ? MANIFEST_CONDA : MANIFEST_REQUIREMENTS;
	return is_named || is_condas || (text && lists_pins(text));
}

/* False if the file is no manifest. */
static bool detect_kind(const struct search *search, const char *path, enum manifest_kind *kind)
{
	const bool is_documented = strings_contain(&search->documented, path);
	struct arena *arena = search->arena;
	const char *name = path_name(path);
	struct strings words, folder;

	if (text_ends(name, ".py") && !text_equal(name, "setup.py"))
		return false;
	if (manifest_kind_of_name(name, kind))
		return true;
	if (!path_matches("*.@(txt|in|yml|yaml|lock)", name))
		return false;
	words = words_of(arena, name);
	folder = words_of(arena, path_name(path_parent(arena, path)));
	if (text_ends(name, "ml")) {
		const bool is_named = is_documented || has_word(&words, MANIFEST_WORD) ||
				      has_word(&folder, MANIFEST_WORD);

		return (is_named || !strchr(path, '/') ||
			has_word(&folder, "@(docker|install|setup)")) &&
		       detect_yaml(path, is_named, kind);
	}
	if (has_word(&words, "@(readme|license|manifest|cmakelists)"))
		return false;
	if (is_documented || has_word(&words, REQUIREMENTS_WORD) ||
	    has_word(&folder, REQUIREMENTS_WORD))
		return detect_list(path, true, kind);
	return has_word(&words, "@(" ENVIRONMENT_WORD "|" LIST_WORD ")") &&
	       detect_list(path, false, kind);
}

static void set_use(struct manifest_file *file, enum manifest_use use, const char *reason)
{
	if (use > file->use) {
		file->use = use;
		file->reason = reason;
	}
}

static bool detect_purpose(struct manifest_file *file, const char *word)
{
	for (size_t i = 0; i < COUNT_OF(purposes); i++) {
		if (path_matches(purposes[i].words, word)) {
			set_use(file, purposes[i].use, purposes[i].reason);
			return true;
		}
	}
	if (!path_matches("@(aarch64|arm64|arm)", word))
		return false;
	if (targets_of_this_machine() & 1)
		set_use(file, USE_OTHER, "for other hardware");
	return true;
}

/* "cu118", "cuda11.8" and "cuda_11_8" all give 118. */
static long cuda_in(const struct strings *words, size_t *at)
{
	const char *digits = words->items[*at] + strspn(words->items[*at], LETTERS);
	long number;

	if (!*digits && *at + 1 < words->count && is_digit(*words->items[*at + 1]))
		digits = words->items[++*at];
	number = strlen(digits) <= 3 ? strtol(digits, NULL, 10) : 0;
	if (number >= 20)
		return number;
	if (*at + 1 < words->count && path_matches("[0-9]", words->items[*at + 1]))
		return number * 10 + (*words->items[++*at] - '0');
	return number * 10;
}

static bool is_plain(const struct search *search, const char *word)
{
	return path_matches("@(" REQUIREMENTS_WORD "|" ENVIRONMENT_WORD "|" LIST_WORD "|" PLAIN_WORD
			    ")",
			    word) ||
	       strings_contain(&search->own_words, word);
}

static void read_words(const struct search *search, const char *text, struct manifest_file *file)
{
	const struct strings words = words_of(search->arena, text);

	for (size_t i = 0; i < words.count; i++) {
		const char *word = words.items[i];

		if (path_matches("@(cpu|cpuonly|nogpu)", word)) {
			file->hardware = HARDWARE_CPU;
		} else if (path_matches("@(gpu|nvidia|cuda|cuda[0-9]*|cu[0-9]*)", word)) {
			file->hardware = HARDWARE_GPU;
			file->cuda = cuda_in(&words, &i);
		} else if (!detect_purpose(file, word) && !is_plain(search, word)) {
			set_use(file, USE_FEATURE,
				arena_printf(search->arena, "a variant (%s)", word));
		}
	}
}

/*
 * Judges a file by the words of its path. `base` is the project's own folder: the root, unless the
 * whole project lies in a folder below it.
 */
static void read_path(const struct search *search, const char *base, struct manifest_file *file)
{
	struct arena *arena = search->arena;
	const bool is_below = tree_is_within(file->path, base);
	const struct strings parts = strings_split(
		arena, text_lower(arena, file->path + (is_below ? strlen(base) : 0)), "/");
	const bool has_free_name =
		file->kind <= MANIFEST_CONDA || file->kind == MANIFEST_CONSTRAINTS;

	for (size_t i = 0; i + 1 < parts.count; i++) {
		const char *folder = parts.items[i];
		const bool is_own = path_matches("@(" REQUIREMENTS_WORD "|" ENVIRONMENT_WORD
						 "|" LIST_WORD "|install|setup)",
						 folder);

		file->is_auxiliary |= !is_own || !is_below;
		if (!has_free_name || (!is_own && !path_matches(AUXILIARY_FOLDER, folder) &&
				       !path_matches("@(cpu|gpu|cuda*|cu[0-9]*|linux)", folder)))
			file->is_foreign = true;
		if (file->is_foreign)
			detect_purpose(file, folder);
		else if (!path_matches(AUXILIARY_FOLDER, folder))
			read_words(search, folder, file);
	}
	if (has_free_name || (file->kind == MANIFEST_LOCK && !text_ends(file->path, ".lock")))
		read_words(search, path_name(file->path), file);
	if (file->is_foreign && file->use != USE_OTHER) {
		const char *folder = path_parent(arena, file->path);

		if (strchr(folder, '/') && path_matches(MANIFEST_WORD, path_name(folder)))
			folder = path_parent(arena, folder);
		file->use = USE_OPTIONAL;
		file->reason = arena_printf(arena, "only for %s", folder);
	}
}

/* The folder just below `base` that holds most of the Python files, or NULL. */
static const char *main_folder(const struct search *search, const char *base)
{
	const size_t skipped = strlen(base) + (*base != '\0');
	struct slice leader = {"", 0};
	size_t total = 0, run = 0, most = 0;
	struct slice current = leader;

	/* The files are sorted, so those of one folder stand together. */
	VEC_EACH(path, &search->tree->files) {
		size_t length;

		if (!text_ends(*path, ".py") || !tree_is_within(*path, base))
			continue;
		total++;
		length = skipped + strcspn(*path + skipped, "/");
		if (!(*path)[length])
			continue;
		run = length == current.length && strncmp(*path, current.data, length) == 0
			      ? run + 1
			      : 1;
		current = (struct slice){*path, length};
		if (run > most) {
			most = run;
			leader = current;
		}
	}
	return most * 2 > total ? slice_dup(search->arena, leader) : NULL;
}

/* False if none of the files is the project's own, with this folder as its base. */
static bool read_paths(const struct search *search, const char *base, struct manifest_files *files)
{
	bool has_own = false;

	VEC_EACH(file, files) {
		*file = (struct manifest_file){
			.path = file->path, .kind = file->kind, .mention = file->mention};
		read_path(search, base, file);
		has_own |= file->use <= USE_FEATURE && file->kind != MANIFEST_PYTHON_VERSION;
	}
	return has_own;
}

struct manifest_files manifest_files_find(struct arena *arena, const struct project_tree *tree,
					  const struct strings *documented)
{
	struct search search = {
		.arena = arena, .tree = tree, .own_words = words_of(arena, path_name(tree->root))};
	struct manifest_files files = {0};
	struct strings paths = {0};
	const char *base = "";

	strings_extend(arena, &paths, &tree->files);
	VEC_EACH(written, documented) {
		const char *path = path_tidy(arena, *written);

		if (!project_tree_has(tree, path) && !strings_contain(&search.documented, path) &&
		    path_stays_inside(path) && path_exists(path))
			VEC_PUSH(arena, &paths, path);
		VEC_PUSH(arena, &search.documented, path);
	}
	VEC_EACH(path, &paths) {
		struct manifest_file file = {.path = *path, .mention = SIZE_MAX};

		if (!detect_kind(&search, *path, &file.kind))
			continue;
		for (size_t i = search.documented.count; i--;)
			if (text_equal(search.documented.items[i], *path))
				file.mention = i;
		VEC_PUSH(arena, &files, file);
	}
	for (int depth = 0; base && depth < MAX_DEPTH; depth++) {
		if (read_paths(&search, base, &files))
			return files;
		base = main_folder(&search, base);
		if (base && path_matches(FOREIGN_FOLDER, text_lower(arena, path_name(base))))
			break;
	}
	read_paths(&search, "", &files);
	return files;
}
