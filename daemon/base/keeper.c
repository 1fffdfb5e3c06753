#include "base/keeper.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/events.h"
#include "base/file.h"
#include "base/process.h"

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

/*
 * Returns whether it hit any. A child's id cannot be reused before this process reaps it. Not every
 * kernel lists a process's children, so all processes are asked for their parent.
 */
static bool kill_children(void)
{
	AUTO_CLOSE int processes = open("/proc", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	_Alignas(struct dirent64) char entries[4096];
	bool has_hit = false;
	long length;

	while ((length = syscall(SYS_getdents64, processes, entries, sizeof(entries))) > 0)
		for (long at = 0; at < length;) {
			const struct dirent64 *entry = (const struct dirent64 *)(entries + at);
			const pid_t process = (pid_t)strtol(entry->d_name, NULL, 10);

			/* One that leads a group of its own takes the group along. */
			if (process > 0 && process_parent(process) == getpid())
				has_hit |=
					kill(-process, SIGKILL) == 0 || kill(process, SIGKILL) == 0;
			at += entry->d_reclen;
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
		/* A confined program leads a group of its own. */
		if (status < 0)
			kill(-program, SIGTERM);
		while (reap(program, &status) && clock_ms() < deadline)
			sigtimedwait(&awaited, NULL, &tick);
	}
	while (reap(program, &status) && kill_children())
		sigtimedwait(&awaited, NULL, &tick);
	/* Where there is no /proc, the group is all that can be reached. */
	if (must_stop)
		kill(0, SIGKILL);
	_exit(status);
}
