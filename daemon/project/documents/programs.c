/* Tells programs apart, and lists the commands that build the project and those that start it. */
#include "base/file.h"
#include "formats/python/requirement.h"
#include "formats/python/version.h"
#include "formats/text/scan.h"
#include "formats/web/url.h"
#include "project/documents/reader.h"

#define PYTHON "@(?(i)python?([23]*)|" SHELL_UNKNOWN "PYTHON*" SHELL_UNKNOWN ")"
#define LAUNCHER_MODULE                                                                            \
	"@(torch.distributed.@(launch|run)|accelerate.commands.launch|deepspeed*|?(i)pdb|"         \
	"cProfile)"
/* These describe the author's machine, or would change where packages come from. */
#define MACHINE_VARIABLE                                                                           \
	"@(*PATH|*HOME|LD_*|PIP_*|UV_*|CONDA*|CC|CXX|CUDA_VISIBLE_DEVICES|*CUDA_ARCH*|MAX_JOBS|"   \
	"*_@(proxy|PROXY))=*"

static struct strings build_variables(const struct terminal *terminal)
{
	struct arena *arena = terminal->reader->arena;
	struct strings all = {0}, kept = {0};

	VEC_EACH(name, &terminal->exported) {
		const char *value = map_get(&terminal->variables, *name);

		if (value && document_spend(terminal->reader, strlen(*name) + strlen(value)))
			VEC_PUSH(arena, &all, arena_printf(arena, "%s=%s", *name, value));
	}
	strings_extend(arena, &all, &terminal->assigned);
	VEC_EACH(variable, &all)
		if (!path_matches(MACHINE_VARIABLE, *variable) && !strpbrk(*variable, "/~") &&
		    !text_has_control(*variable))
			strings_add_once(arena, &kept, *variable);
	return kept;
}

static void install_clone(struct terminal *terminal, struct clone *clone, const char *path)
{
	struct document_reader *reader = terminal->reader;
	const char *name = matrix_canonical_name(reader->matrix, clone->name);
	const char *below = path + strlen(clone->path);
	struct buffer text = {.arena = reader->arena};

	clone->is_installed = true;
	if (!*below && matrix_find_recipe(reader->matrix, name)) {
		buffer_puts(&text, name);
	} else if (path_matches("http?(s)://*", clone->url) && !strpbrk(clone->url, "{} ") &&
		   url_check(clone->url, IGNORE_ERROR) >= 0) {
		buffer_printf(&text, "git+%s", clone->url);
		if (clone->revision && is_one_of(*clone->revision, LETTERS DIGITS) &&
		    !clone->revision[strspn(clone->revision, LETTERS DIGITS "-._/")])
			buffer_printf(&text, "@%s",
				      clone->revision + (text_starts(clone->revision, "tags/")
								 ? strlen("tags/")
								 : 0));
		if (*below)
			buffer_printf(&text, "#subdirectory=%s",
				      url_encode(reader->arena, below + 1));
	}
	if (text.length && shell_is_known(below))
		terminal_need(terminal, NEED_PACKAGE, buffer_text(&text));
}

/* A submodule is assumed to have the file, since it may not have been cloned yet. */
static bool has_file(const struct terminal *terminal, const char *folder, const char *name)
{
	return map_get(&terminal->reader->submodules, folder) ||
	       project_tree_has(terminal->reader->tree,
				path_join(terminal->reader->arena, folder, name));
}

static bool same_strings(const struct strings *a, const struct strings *b)
{
	for (size_t i = 0; i < a->count && a->count == b->count; i++)
		if (!text_equal(a->items[i], b->items[i]))
			return false;
	return a->count == b->count;
}

void terminal_build(struct terminal *terminal, const char *word, bool in_place,
		    struct strings extras)
{
	struct document_reader *reader = terminal->reader;
	const char *path = terminal_path(terminal, word);
	struct clone *clone = terminal_clone_at(terminal, path);
	struct documented_build build = {.folder = terminal_find_folder(terminal, word),
					 .in_place = in_place,
					 .is_optional = terminal->passage.is_optional ||
							reader->has_instructions};

	if (clone && !in_place)
		install_clone(terminal, clone, path);
	if (!build.folder || terminal->passage.is_for_other_platform ||
	    reader->out->builds.count >= DOCUMENTS_MAX_RESULTS ||
	    !(in_place || has_file(terminal, build.folder, "setup.py") ||
	      has_file(terminal, build.folder, "pyproject.toml")))
		return;
	build.variables = build_variables(terminal);
	VEC_EACH(extra, &extras)
		if (name_is_valid(*extra))
			strings_add_once(reader->arena, &build.extras,
					 name_normalise(reader->arena, *extra));
	build.is_optional |= build.extras.count == 1 &&
			     path_matches("@(dev*|test*|doc?(s)|lint)", build.extras.items[0]);
	VEC_EACH(other, &reader->out->builds) {
		if (text_equal(other->folder, build.folder) && other->in_place == in_place &&
		    same_strings(&other->variables, &build.variables) &&
		    same_strings(&other->extras, &build.extras)) {
			other->is_optional &= build.is_optional;
			return;
		}
	}
	build.origin = document_origin(reader, &terminal->passage);
	VEC_PUSH(reader->arena, &reader->out->builds, build);
}

static void read_setup(struct terminal *terminal, struct strings words)
{
	const char *folder = path_parent(terminal->reader->arena, word_at(words, 0));
	const char *inside = terminal_find_folder(terminal, folder);

	if (inside && !has_file(terminal, inside, "setup.py"))
		return;
	if (strings_contain(&words, "install") || strings_contain(&words, "develop"))
		terminal_build(terminal, folder, false, (struct strings){0});
	else if (strings_contain(&words, "build_ext") || strings_contain(&words, "build"))
		terminal_build(terminal, folder, true, (struct strings){0});
}

static void read_make(struct terminal *terminal, struct strings words)
{
	const char *word = ".", *folder;

	for (size_t i = 0; i < words.count; i++)
		if (text_equal(words.items[i], "-C"))
			word = word_at(words, ++i);
		else if (!path_matches("@(-*|[0-9]*|all|build*|install|*=*)", words.items[i]))
			return;
	folder = terminal_find_folder(terminal, word);
	if (folder &&
	    (has_file(terminal, folder, "Makefile") || has_file(terminal, folder, "makefile")))
		terminal_build(terminal, word, true, (struct strings){0});
}

static void add_run(struct terminal *terminal, const char *file, const char *folder,
		    const char *command)
{
	struct document_reader *reader = terminal->reader;

	if (!terminal->lists_runs || terminal->passage.is_for_other_platform ||
	    reader->out->runs.count >= DOCUMENTS_MAX_RESULTS)
		return;
	VEC_EACH(run, &reader->out->runs)
		if (text_equal(run->file, file))
			return;
	VEC_PUSH(reader->arena, &reader->out->runs,
		 (struct documented_run){file, command, folder,
					 document_origin(reader, &terminal->passage)});
}

/* A launcher's own options differ from one machine to the next, so plain Python is named. */
static void run_file(struct terminal *terminal, const char *word)
{
	struct arena *arena = terminal->reader->arena;
	const char *folder, *file = terminal_find_file(terminal, word, &folder);

	if (!file || text_equal(path_name(file), "setup.py"))
		return;
	if (!*folder || !path_is_within(file, folder))
		folder = "";
	add_run(terminal, file, folder,
		arena_printf(arena, "python %s",
			     text_shell_word(arena, file + strlen(folder) + (*folder != '\0'))));
}

static void run_module(struct terminal *terminal, const char *module)
{
	static const char *const endings[] = {".py", "/__main__.py"};
	struct arena *arena = terminal->reader->arena;
	const char *stem = text_replace(arena, module, ".", "/"), *folder;

	for (size_t i = 0; i < COUNT_OF(endings) && !module[strspn(module, LETTERS DIGITS "._-")];
	     i++) {
		const char *file = terminal_find_file(
			terminal, arena_printf(arena, "%s%s", stem, endings[i]), &folder);

		/* "python -m venv" does not mean a tools/venv.py. */
		if (file && (!*folder || strchr(module, '.') || text_equal(folder, "src") ||
			     text_equal(folder, terminal_find_folder(terminal, "."))))
			add_run(terminal, file, folder,
				arena_printf(arena, "python -m %s", module));
	}
}

static void read_launcher(struct terminal *terminal, struct strings words)
{
	for (size_t i = 0; i < words.count; i++) {
		if (text_equal(words.items[i], "-m") || text_equal(words.items[i], "--module")) {
			run_module(terminal, word_at(words, i + 1));
			return;
		}
		if (text_ends(words.items[i], ".py") && *words.items[i] != '-') {
			run_file(terminal, words.items[i]);
			return;
		}
	}
}

static void read_python(struct terminal *terminal, struct strings words)
{
	const char *first, *module;

	while (path_matches("-[!mc]*", word_at(words, 0)))
		words = words_after(words, path_matches("-[WX]", word_at(words, 0)) ? 2 : 1);
	first = word_at(words, 0);
	module = text_equal(first, "-m") ? word_at(words, 1) : "";
	if (text_equal(module, "pip") || text_equal(module, "mim"))
		terminal_pip(terminal, words_after(words, 2));
	else if (path_matches(LAUNCHER_MODULE, module))
		read_launcher(terminal, words_after(words, 2));
	else if (*module)
		run_module(terminal, module);
	else if (text_equal(path_name(first), "setup.py"))
		read_setup(terminal, words);
	else if (text_ends(first, ".py"))
		run_file(terminal, first);
}

static void read_script(struct terminal *terminal, struct strings words)
{
	struct arena *arena = terminal->reader->arena;
	const size_t builds = terminal->reader->out->builds.count;
	const char *before = terminal->folder, *folder, *file;

	while (*word_at(words, 0) == '-')
		words = words_after(words, 1);
	if (!path_matches("*.@(sh|bash)", word_at(words, 0)))
		return;
	file = terminal_find_file(terminal, word_at(words, 0), &folder);
	if (!file)
		return;
	terminal->folder = *folder ? path_join(arena, PROJECT_PATH, folder) : PROJECT_PATH;
	terminal_read_script(terminal, file, words_after(words, 1));
	/* A make.sh with no build that envd can see compiles its folder by nvcc or the like. */
	if (builds == terminal->reader->out->builds.count && strchr(file, '/') &&
	    path_matches("@(make|build|compile).sh", path_name(file)) &&
	    !text_mentions(file, "docker|doc*|script*|tools"))
		terminal_build(terminal, path_parent(arena, path_join(arena, PROJECT_PATH, file)),
			       true, (struct strings){0});
	terminal->folder = before;
}

/* "python3.10 -m venv", "virtualenv -p python3.6" and "uv venv --python 3.11". */
static void read_environment(struct terminal *terminal, struct strings words)
{
	VEC_EACH(word, &words) {
		const char *version = path_name(*word);

		scan_text(&version, "--python=");
		scan_text(&version, "python");
		if (path_matches("[23].[0-9]?([0-9])?(.*)", version))
			terminal_need(terminal, NEED_PYTHON_VERSION,
				      version_minor(terminal->reader->arena, version));
	}
}

/* What follows a program that only starts another, such as sudo or "conda run -n NAME". */
static struct strings unwrap(struct terminal *terminal, struct strings words)
{
	if (!path_matches(
		    "@(sudo|env|time|nohup|exec|nice|srun|mpirun|mpiexec|horovodrun|xvfb-run)",
		    word_at(words, 0)) &&
	    !(path_matches("@(uv|poetry|pdm|pipenv|conda|?(micro)mamba)", word_at(words, 0)) &&
	      text_equal(word_at(words, 1), "run")))
		return words;
	for (words = words_after(words, 1); words.count; words = words_after(words, 1)) {
		if (shell_assigned_name(word_at(words, 0)))
			VEC_PUSH(terminal->reader->arena, &terminal->assigned, word_at(words, 0));
		else if (path_matches("@(" PYTHON "|pip?(3)|conda|torchrun|accelerate|deepspeed|"
				      "?(ba)sh|make|*.py|*.sh|apt*|yum|dnf|docker)",
				      path_name(word_at(words, 0))))
			break;
	}
	return words;
}

static void note_other_program(const struct terminal *terminal, const char *program)
{
	struct documents *out = terminal->reader->out;

	if (terminal->lists_runs && !terminal->passage.is_for_other_platform && !out->runs.count &&
	    out->first_programs.count < DOCUMENTS_MAX_RESULTS)
		strings_add_once(terminal->reader->arena, &out->first_programs, program);
}

void terminal_program(struct terminal *terminal, struct strings words)
{
	const char *program;
	struct strings rest;

	words = unwrap(terminal, words);
	program = path_name(word_at(words, 0));
	rest = words_after(words, 1);
	if (text_equal(program, "virtualenv") ||
	    (text_equal(program, "uv") && text_equal(word_at(rest, 0), "venv")) ||
	    (text_equal(word_at(rest, 0), "-m") &&
	     path_matches("@(venv|virtualenv)", word_at(rest, 1))))
		read_environment(terminal, words);
	else if (path_matches("@(pip?([23]*)|mim)", program))
		terminal_pip(terminal, rest);
	else if (path_matches("@(conda|?(micro)mamba)", program))
		terminal_conda(terminal, rest);
	else if (path_matches(PYTHON, program))
		read_python(terminal, rest);
	else if (path_matches("@(torchrun|accelerate|deepspeed|streamlit)", program))
		read_launcher(terminal, rest);
	else if (path_matches("@(?(ba|z)sh|source|.|sbatch)", program))
		read_script(terminal, rest);
	else if (text_equal(program, "git"))
		terminal_git(terminal, rest);
	else if ((path_matches("@(poetry|pdm)", program) &&
		  text_equal(word_at(rest, 0), "install")) ||
		 (text_equal(program, "uv") && text_equal(word_at(rest, 0), "sync")))
		terminal_build(terminal, ".", false, (struct strings){0});
	else if (text_equal(program, "uv") && text_equal(word_at(rest, 0), "pip"))
		terminal_pip(terminal, words_after(rest, 1));
	else if (text_equal(program, "make"))
		read_make(terminal, rest);
	else if (text_ends(program, ".py") &&
		 (rest.count || text_starts(word_at(words, 0), "./")) &&
		 (strchr(word_at(words, 0), '/') || *word_at(rest, 0) == '-'))
		read_python(terminal, words);
	else if (path_matches("[!-]*.@(sh|bash)", program))
		read_script(terminal, words);
	else
		note_other_program(terminal, program);
}
