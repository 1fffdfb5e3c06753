/* What the command line's files share: one invocation, and the table of commands. */
#pragma once

#include "base/embedded.h"
#include "output.h"
#include "service/service.h"

struct invocation {
	struct arena *arena;
	const struct command *command; /* NULL for a bare --help or --version */
	cJSON *options;                /* keyed by long name; a repeatable option is an array */
	struct strings operands;
	const struct reporter *reporter; /* prints on stderr; set before prepare() and run() */
};

enum {
	ANY_NUMBER = 1 << 30
};

/*
 * Operands and options' values are written as in a usage line, which completion reads too. A word
 * in lower case stands for itself; cmd_completion.c lists what FILE, GPU and the like stand for.
 */
struct verb {
	const char *name; /* one word or two; NULL ends a list */
	const char *operands, *help;
};

/* Its description and examples are in texts/help/envd-NAME.txt. */
struct command {
	const char *name;
	const char *operands;
	const struct verb *verbs;
	const char *summary;
	size_t fewest_operands, most_operands;
	unsigned option_groups;
	bool ends_options; /* whatever follows the first operand belongs to another program */
	bool skips_daemon; /* its operands may be secrets, which no record of a job should keep */
	bool lists_causes; /* the problems that it finds are its result, which show() prints */
	/* Adds to the options what only the client can read, such as its standard input. */
	int (*prepare)(const struct invocation *invocation, struct error *err);
	/*
	 * For work that the client does itself; other commands go to the daemon. *out starts as an
	 * empty success. It may change the invocation's command, to have that one show the result.
	 */
	int (*run)(struct invocation *invocation, struct outcome *out, struct error *err);
	/* Prints a result for a person. A failed one comes here too, with what it has. */
	void (*show)(struct arena *arena, const cJSON *result);
};

/* Which options a command takes. */
enum option_group {
	OPTIONS_GENERAL = 1 << 0,
	OPTIONS_PLACES = 1 << 1,
	OPTIONS_HOST = 1 << 2,
	OPTIONS_REQUEST = 1 << 3,
	OPTIONS_SOURCES = 1 << 4,
	OPTIONS_RESOLVE = 1 << 5,
	OPTIONS_EXPORT = 1 << 6,
	OPTIONS_OUTPUT = 1 << 7,
	OPTIONS_COMPILING = 1 << 8,
	OPTIONS_BUILD = 1 << 9,
	OPTIONS_RUNNING = 1 << 10,
	OPTIONS_LAB = 1 << 11,
	OPTIONS_CACHE = 1 << 12,
	OPTIONS_BUNDLE = 1 << 13,
	OPTIONS_SERVE = 1 << 14,
	OPTIONS_CONFIG = 1 << 15,
	OPTIONS_DOCTOR = 1 << 16,
	OPTIONS_EACH = 1 << 17,
	OPTIONS_MACHINE = 1 << 18,
	OPTIONS_CHANGE = 1 << 19,
};

extern const struct command build_command, bundle_command, cache_command, completion_command,
	config_command, daemon_command, detect_command, diagnose_command, doctor_command,
	export_command, inspect_command, install_command, jobs_command, list_command,
	manual_command, matrix_command, remove_command, resolve_command, rollback_command,
	run_command, serve_command, slurm_job_command, sync_command, why_command;

/* main.c: has the daemon do the invocation's work, as for a command with no run() of its own. */
int invocation_submit(struct invocation *invocation, struct outcome *out, struct error *err);

/* The files below texts/. */
extern const struct embedded_file embedded_texts[];

/* In the order of --help, and ending with NULL. */
extern const struct command *const commands[];
/* NULL when there is none. */
const struct command *command_find(const char *name);
/*
 * The words that can follow `first` in the command's verbs. With NULL, those that can come first.
 */
struct strings verb_words(struct arena *arena, const struct command *command, const char *first);

/* help.c: both are for one command, or with NULL for envd as a whole. */
void help_print(struct arena *arena, const struct command *command);
/* A page of section 1, in the macros of man(7). */
NEVER_NULL const char *manual_roff(struct arena *arena, const struct command *command);
