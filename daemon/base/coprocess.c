/* A program that envd talks to while it runs. */
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/process.h"

static void end_group(void *context)
{
	const pid_t *child = context;

	kill(-*child, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(*child, NULL, 0));
}

/* Puts our end in *own, which the arena closes, and returns the program's end or -1. */
static int make_pair(struct arena *arena, int *own, struct error *err)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return error_errno(err, "cannot make a socket");
	fcntl(ends[0], F_SETFL, O_NONBLOCK);
	close_with_arena(arena, ends[0]);
	*own = ends[0];
	return ends[1];
}

/* Returns 0 or an error's number. */
static int spawn(char *const *arguments, int channel, int errors, pid_t *out)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t none, all;
	int result;

	sigemptyset(&none);
	sigfillset(&all);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK |
						      POSIX_SPAWN_SETSIGDEF);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setsigdefault(&attributes, &all);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, channel, STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&actions, channel, STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);
	result = posix_spawn(out, arguments[0], &actions, &attributes, arguments, environ);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return result;
}

int coprocess_start(struct arena *arena, const struct strings *arguments, struct coprocess *out,
		    struct error *err)
{
	AUTO_CLOSE const int channel = make_pair(arena, &out->channel, err);
	AUTO_CLOSE const int errors = channel < 0 ? -1 : make_pair(arena, &out->errors, err);
	char *const *words = strings_to_argv(arena, arguments);
	pid_t *child = NEW(arena, pid_t);

	if (errors < 0)
		return -1;
	errno = spawn(words, channel, errors, child);
	if (errno)
		return error_errno(err, "cannot run '%s'", words[0]);
	arena_defer(arena, end_group, child);
	return 0;
}
