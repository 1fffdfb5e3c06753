/* What the command line's files share: one invocation, and the table of commands. */
#pragma once

#include "service/service.h"

struct invocation {
	struct arena *arena;
	const struct command *command; /* NULL for a bare --help or --version */
	cJSON *options;                /* keyed by long name; a repeatable option is an array */
	struct strings operands;
};

enum {
	ANY_NUMBER = 1 << 30
};

struct command {
	const char *name;
	const char *operands; /* as the usage line shows them */
	const char *summary, *example;
	size_t fewest_operands, most_operands;
	unsigned option_groups;
	bool ends_options; /* whatever follows the first operand belongs to another program */
	bool lists_causes; /* the problems that it finds are its result, which show() prints */
	/* Adds to the options what only the client can read, such as its standard input. */
	int (*prepare)(const struct invocation *invocation, struct error *err);
	/* For work that the client does itself; the others go to the daemon. */
	int (*run)(const struct invocation *invocation, cJSON *result, struct error *err);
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
};

extern const struct command build_command, bundle_command, cache_command, daemon_command,
	detect_command, diagnose_command, doctor_command, export_command, inspect_command,
	install_command, jobs_command, list_command, matrix_command, remove_command,
	resolve_command, rollback_command, run_command, serve_command, sync_command, why_command;

/* In the order of --help, and ending with NULL. */
extern const struct command *const commands[];
