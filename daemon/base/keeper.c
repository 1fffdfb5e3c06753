#include "base/keeper.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/report.h"

enum {
	GRACE_MS = 1000,
	SIGNAL_STATUS = 128,
};

void keeper_take_post(pid_t job)
{
	setpgid(0, 0);
	signal(SIGCHLD, SIG_DFL);
	/* So that `killall -9 envd` leaves it to do its work. */
	prctl(PR_SET_NAME, "keeper");
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	if (getppid() != job)
		_exit(SIGNAL_STATUS + SIGTERM);
}

/* Returns whether any child is left. */
static bool reap(pid_t program, int *program_status)
{
	int status;
	pid_t child;

	while ((child = waitpid(-1, &status, WNOHANG)) > 0)
		if (child == program)
			*program_status = WIFEXITED(status) ? WEXITSTATUS(status)
							    : SIGNAL_STATUS + WTERMSIG(status);
	return child == 0;
}

/* Returns whether it hit any. An id that is listed cannot be reused before this process reaps it.
 */
static bool kill_children(void)
{
	char path[64], text[4096];

	snprintf(path, sizeof(path), "/proc/self/task/%d/children", getpid());
	AUTO_CLOSE int list = open(path, O_RDONLY | O_CLOEXEC);
	const ssize_t length = list < 0 ? 0 : read(list, text, sizeof(text));
	bool has_hit = false;
	pid_t child = 0;

	for (ssize_t i = 0; i < length; i++) {
		if (text[i] != ' ') {
			child = child * 10 + (text[i] - '0');
		} else if (child) {
			has_hit |= kill(child, SIGKILL) == 0;
			child = 0;
		}
	}
	return has_hit;
}

void keeper_watch(pid_t program)
{
	const struct timespec tick = {.tv_nsec = 100L * 1000 * 1000};
	bool must_stop = false;
	sigset_t awaited;
	int status = -1;

	sigemptyset(&awaited);
	sigaddset(&awaited, SIGCHLD);
	sigaddset(&awaited, SIGTERM);
	while (!must_stop && reap(program, &status) && status < 0)
		must_stop = sigwaitinfo(&awaited, NULL) == SIGTERM;
	if (must_stop) {
		const int64_t deadline = clock_ms() + GRACE_MS;

		/* Compilers then remove what they have half written. */
		kill(0, SIGTERM);
		while (reap(program, &status) && clock_ms() < deadline)
			sigtimedwait(&awaited, NULL, &tick);
	}
	while (reap(program, &status) && kill_children())
		sigtimedwait(&awaited, NULL, &tick);
	/* Where /proc lists no children, the group is all that can be reached. */
	if (must_stop)
		kill(0, SIGKILL);
	_exit(status);
}
