/* Starting programs, always with an argument vector and never through a shell. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "base/text.h"

/* Restricts a program, and answers for it what it may not ask of the kernel. */
struct process_guard {
	/*
	 * Runs in the child just before the program, so it may only make system calls. Returns the
	 * descriptor on which the program's requests will arrive, or -1 with errno set.
	 */
	int (*enter)(void *context);
	/* Answers one request. The program and all that it starts descend from `reaper`. */
	void (*answer)(void *context, int requests, pid_t reaper);
	void *context;
};

struct process {
	struct strings arguments;          /* the first is the program's path */
	const struct strings *environment; /* NAME=VALUE; NULL passes on this process's own */
	const char *folder;                /* NULL stays in this one */
	int timeout_seconds;               /* 0 waits for ever */
	bool discard_stderr;               /* otherwise it is merged with stdout */
	bool outlasts_cancel; /* for clean-up: it runs to its end though the job is cancelled */
	/* Gets each line of output, without its end. When NULL, output is collected instead. */
	void (*on_line)(void *context, struct slice line);
	void *context;
	const struct process_guard *guard; /* may be NULL */
};

struct process_result {
	int exit_status; /* 128 plus the number of a signal that killed it */
	bool timed_out;
	const char *output; /* the first megabyte */
};

/*
 * Runs the program in a process group of its own, with no input. Nothing that it starts outlives
 * it, or this process. Fails only if it cannot be started or the job is cancelled.
 */
int process_run(struct arena *arena, const struct process *process, struct process_result *out,
		struct error *err);

/* The first executable of that name on PATH, or NULL. */
const char *process_find(struct arena *arena, const char *name);

/* The parent of a process or thread, or -1 if it is gone. Safe in the child of a fork. */
pid_t process_parent(pid_t process);

/* For the child of a fork: closes this descriptor and all above it. */
void process_close_descriptors(int first);

/* A variable of this process's environment; NULL when it is unset or empty. */
const char *variable_value(const char *name);

/* coprocess.c: a program that envd talks to while it runs, such as ssh. */
struct coprocess {
	int channel; /* a socket, which is its input and its output */
	int errors;  /* what it writes to stderr; reading does not block */
};

/*
 * The first argument is the program's path. It gets this process's environment and a group of its
 * own, which arena_free() ends.
 */
int coprocess_start(struct arena *arena, const struct strings *arguments, struct coprocess *out,
		    struct error *err);
