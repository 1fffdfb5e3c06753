#include "help.h"

#include "options.h"

static const char summary[] = "Resolve and install Python environments that fit your GPU";
static const char description[] =
	"envd solves the GPU, driver, CUDA, cuDNN, torch, Python, nvcc, compiler and extensions as "
	"one problem, supplies every part without root, and reads the installed binaries to check "
	"the answer. 'envd COMMAND --help' shows a command's own options.";
static const char examples[] = "envd install torch==1.11 dcn_v2\n"
			       "envd run python train.py\n"
			       "envd resolve torch --stack --gpu \"RTX A5000\" --driver 470.82\n"
			       "envd doctor";

/* What only envd(1) has. A row with no text is a heading. */
// clang-format off
static const char *const reference[][2] = {
	{"Exit status", NULL},
	{"0", "done, with or without warnings"},
	{"1", "no consistent set, a check found a problem, or a project lacks something"},
	{"2", "bad usage or input"},
	{"3", "a source failed, a hash differed, or no set was found while a source was skipped"},
	{"4", "a build failed"},
	{"5", "a local fault, such as a full disk"},
	{"130", "cancelled"},
	{"Environment", NULL},
	{"ENVD_HOME, ENVD_INDEX_URL, ...", "each setting that 'envd config' lists, in capitals and with underscores"},
	{"NO_COLOR", "when set and not empty, nothing is coloured"},
	{"SLURM_JOB_ID, PBS_JOBID", "when set, the work is done as with --no-daemon"},
	{"Files", NULL},
	{".venv", "the environment, unless --prefix names another"},
	{"envd.lock", "the lock, unless --lock names another"},
	{"~/.config/envd/config.toml, /etc/envd/config.toml", "your settings, and the machine's"},
	{"~/.local/share/envd", "the store and the caches, unless --home names another folder"},
};
// clang-format on

static const char *with_operands(struct arena *arena, const char *words, const char *operands)
{
	return operands && *operands ? arena_printf(arena, "%s %s", words, operands) : words;
}

static const char *option_term(struct arena *arena, const struct option *option)
{
	const char *letter = option->letter ? arena_printf(arena, "-%c, ", option->letter) : "    ";

	return with_operands(arena, arena_printf(arena, "%s--%s", letter, option->name),
			     option->value);
}

static void add_options(struct page *page, const struct command *command)
{
	static const struct {
		const char *heading;
		unsigned groups;
	} sections[] = {
		{"Options", ~(unsigned)(OPTIONS_HOST | OPTIONS_SOURCES | OPTIONS_GENERAL)},
		{"In place of this machine", OPTIONS_HOST},
		{"Sources", OPTIONS_SOURCES},
		{"General options", OPTIONS_GENERAL},
	};

	for (size_t i = 0; i < COUNT_OF(sections); i++) {
		const char *heading = sections[i].heading;

		for (const struct option *option = options; option->name; option++) {
			if (!(option->group & sections[i].groups) ||
			    !option_is_shown_for(option, command))
				continue;
			page_add(page, BLOCK_HEADING, heading);
			page_add_entry(page, option_term(page->arena, option), option->help);
			heading = NULL;
		}
	}
}

static void add_overview(struct page *page)
{
	page_add(page, BLOCK_HEADING, "Synopsis");
	page_add(page, BLOCK_COMMAND, "envd COMMAND [OPTIONS]");
	page_add(page, BLOCK_HEADING, "Description");
	page_add(page, BLOCK_PARAGRAPH, description);
	page_add(page, BLOCK_HEADING, "Commands");
	for (const struct command *const *each = commands; *each; each++)
		page_add_entry(page, (*each)->name, (*each)->summary);
}

static void add_command(struct page *page, const struct command *command)
{
	struct arena *arena = page->arena;

	page_add(page, BLOCK_HEADING, "Synopsis");
	page_add(page, BLOCK_COMMAND,
		 with_operands(arena, arena_printf(arena, "envd %s [OPTIONS]", command->name),
			       command->operands));
	page_add(page, BLOCK_HEADING, command->description ? "Description" : NULL);
	page_add(page, BLOCK_PARAGRAPH, command->description);
	page_add(page, BLOCK_HEADING, command->verbs ? "Verbs" : NULL);
	for (const struct verb *verb = command->verbs; verb && verb->name; verb++)
		page_add_entry(page, with_operands(arena, verb->name, verb->operands), verb->help);
}

struct page *help_page(struct arena *arena, const struct command *command)
{
	struct page *page = NEW(arena, struct page);

	*page = (struct page){
		.arena = arena,
		.name = command ? arena_printf(arena, "envd-%s", command->name) : "envd",
		.summary = command ? command->summary : summary,
	};
	if (command)
		add_command(page, command);
	else
		add_overview(page);
	page_add(page, BLOCK_HEADING, "Examples");
	page_add(page, BLOCK_COMMAND, command ? command->example : examples);
	add_options(page, command);
	return page;
}

struct page *manual_page(struct arena *arena, const struct command *command)
{
	struct page *page = help_page(arena, command);
	struct strings others = {0};

	for (size_t i = 0; !command && i < COUNT_OF(reference); i++) {
		if (reference[i][1])
			page_add_entry(page, reference[i][0], reference[i][1]);
		else
			page_add(page, BLOCK_HEADING, reference[i][0]);
	}
	for (const struct command *const *each = commands; *each; each++)
		VEC_PUSH(arena, &others, arena_printf(arena, "envd-%s(1)", (*each)->name));
	page_add(page, BLOCK_HEADING, "See also");
	page_add(page, BLOCK_PARAGRAPH, command ? "envd(1)" : strings_join(arena, &others, ", "));
	return page;
}
