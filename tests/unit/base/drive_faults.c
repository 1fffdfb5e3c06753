/*
 * Runs a program, and disturbs its file-changing system calls from outside:
 *
 *	drive_faults LOG FAULT STEP QUIRKS PROGRAM [ARGUMENT...]
 *
 * The kernel holds each such call of every thread and child until this program has answered
 * (seccomp's user notification, Linux 5.5), so it also sees those inside libc and SQLite, and
 * leaves ptrace to the sanitizers. Each is a step, and gets a line in LOG. At STEP, counted from 1:
 *
 *	kill	SIGKILL, before the call
 *	fail	the call fails with EIO
 *	full	it and all later ones that take space fail with ENOSPC
 *	none	nothing happens
 *
 * QUIRKS may hold "no-exchange", "no-links" and "no-locks", as some filesystems have them.
 * The exit status is the program's, 128 plus its signal, or 77 where the kernel will not do this.
 */
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/fs.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/file.h"

enum {
	UNAVAILABLE = 77,
};

enum call_kind {
	FREES,
	TAKES_SPACE,
	WRITES, /* `argument` is a descriptor, which may be a pipe's or a socket's */
	OPENS,  /* `argument` holds the flags */
	LOCKS,  /* no step */
};

struct call {
	const char *name;
	unsigned number;
	enum call_kind kind;
	int argument;
};

// clang-format off
#define CALL(name, kind, argument) {#name, SYS_##name, kind, argument}

static const struct call calls[] = {
	CALL(openat, OPENS, 2), CALL(write, WRITES, 0), CALL(writev, WRITES, 0),
	CALL(pwrite64, WRITES, 0), CALL(pwritev, WRITES, 0), CALL(pwritev2, WRITES, 0),
	CALL(sendfile, WRITES, 0), CALL(copy_file_range, WRITES, 2), CALL(splice, WRITES, 2),
	CALL(fallocate, WRITES, 0), CALL(ftruncate, WRITES, 0), CALL(fsync, WRITES, 0),
	CALL(fdatasync, WRITES, 0), CALL(syncfs, TAKES_SPACE, 0), CALL(ioctl, WRITES, 0),
	CALL(mkdirat, TAKES_SPACE, 0), CALL(mknodat, TAKES_SPACE, 0), CALL(linkat, TAKES_SPACE, 0),
	CALL(symlinkat, TAKES_SPACE, 0), CALL(renameat, TAKES_SPACE, 0),
	CALL(renameat2, TAKES_SPACE, 0), CALL(unlinkat, FREES, 0), CALL(truncate, FREES, 0),
	CALL(fchmod, FREES, 0), CALL(fchmodat, FREES, 0), CALL(fchown, FREES, 0),
	CALL(fchownat, FREES, 0), CALL(utimensat, FREES, 0), CALL(flock, LOCKS, 0),
	CALL(fcntl, LOCKS, 0),
#ifdef SYS_open
	CALL(open, OPENS, 1), CALL(creat, TAKES_SPACE, 0), CALL(mkdir, TAKES_SPACE, 0),
	CALL(mknod, TAKES_SPACE, 0), CALL(link, TAKES_SPACE, 0), CALL(symlink, TAKES_SPACE, 0),
	CALL(rename, TAKES_SPACE, 0), CALL(unlink, FREES, 0), CALL(rmdir, FREES, 0),
	CALL(chmod, FREES, 0), CALL(chown, FREES, 0), CALL(lchown, FREES, 0),
#endif
};
// clang-format on

struct trial {
	const char *fault, *quirks;
	long step, steps_seen;
	FILE *log;
	char **command;
	int listener;
	pid_t child;
};

/* The filter holds for this thread and its child, and not for the thread that answers. */
static void *start_filtered(void *argument)
{
	struct sock_filter code[2 * COUNT_OF(calls) + 2] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))};
	struct sock_fprog filter = {1, code};
	struct trial *trial = argument;

	for (size_t i = 0; i < COUNT_OF(calls); i++) {
		code[filter.len++] =
			(struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ, calls[i].number, 0, 1);
		code[filter.len++] = (struct sock_filter)BPF_STMT(BPF_RET, SECCOMP_RET_USER_NOTIF);
	}
	code[filter.len++] = (struct sock_filter)BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW);
	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	trial->listener = (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
				       SECCOMP_FILTER_FLAG_NEW_LISTENER, &filter);
	if (trial->listener >= 0 && (trial->child = fork()) == 0) {
		execv(trial->command[0], trial->command);
		_exit(127);
	}
	return NULL;
}

static bool is_file(const struct seccomp_notif *notice, int fd)
{
	struct stat status;
	char path[64];

	snprintf(path, sizeof(path), "/proc/%u/fd/%d", notice->pid, fd);
	return stat(path, &status) == 0 && (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode));
}

static bool is_step(const struct call *call, const struct seccomp_notif *notice)
{
	const int value = (int)notice->data.args[call->argument];

	if (call->number == SYS_ioctl && (unsigned)notice->data.args[1] != FICLONE)
		return false;
	if (call->kind == OPENS)
		return (value & (O_CREAT | O_TRUNC)) || (value & O_TMPFILE) == O_TMPFILE;
	return call->kind == WRITES ? is_file(notice, value) : call->kind != LOCKS;
}

static int quirk_of(const struct trial *trial, const struct call *call,
		    const struct seccomp_notif *notice)
{
	const int request = (int)notice->data.args[1];

	if (strstr(trial->quirks, "no-exchange") && call->number == SYS_renameat2 &&
	    notice->data.args[4])
		return EINVAL;
	if (strstr(trial->quirks, "no-links") && text_starts(call->name, "link"))
		return EPERM;
	if (strstr(trial->quirks, "no-locks") && call->kind == LOCKS &&
	    (call->number == SYS_flock || request == F_SETLK || request == F_SETLKW ||
	     request == F_OFD_SETLK || request == F_OFD_SETLKW))
		return ENOLCK;
	return 0;
}

/* The error that the call is to give, or 0 to let it be. */
static int judge(struct trial *trial, const struct seccomp_notif *notice)
{
	const struct call *call = calls;
	int error;

	while (call->number != (unsigned)notice->data.nr)
		call++;
	error = quirk_of(trial, call, notice);
	if (error || !is_step(call, notice))
		return error;
	fprintf(trial->log, "%s\n", call->name);
	if (++trial->steps_seen < trial->step)
		return 0;
	if (text_equal(trial->fault, "kill")) {
		kill(trial->child, SIGKILL);
		return EIO;
	}
	if (text_equal(trial->fault, "full"))
		return call->kind == FREES ? 0 : ENOSPC;
	return text_equal(trial->fault, "fail") && trial->steps_seen == trial->step ? EIO : 0;
}

static void answer(struct trial *trial)
{
	struct seccomp_notif_resp response = {0};
	struct seccomp_notif notice = {0};

	if (ioctl(trial->listener, SECCOMP_IOCTL_NOTIF_RECV, &notice) < 0)
		return;
	response.id = notice.id;
	response.error = -judge(trial, &notice);
	response.flags = response.error ? 0 : SECCOMP_USER_NOTIF_FLAG_CONTINUE;
	ioctl(trial->listener, SECCOMP_IOCTL_NOTIF_SEND, &response);
}

static int supervise(struct trial *trial)
{
	AUTO_CLOSE const int end = (int)syscall(SYS_pidfd_open, trial->child, 0);
	struct pollfd watched[] = {{trial->listener, POLLIN, 0}, {end, POLLIN, 0}};
	int status;

	while (poll(watched, COUNT_OF(watched), -1) > 0 && !watched[1].revents)
		if (watched[0].revents & POLLIN)
			answer(trial);
	waitpid(trial->child, &status, 0);
	return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

int main(int count, char **words)
{
	struct trial trial;
	pthread_t starter;
	int status;

	if (count < 6)
		return 2;
	trial = (struct trial){.log = fopen(words[1], "we"),
			       .fault = words[2],
			       .step = strtol(words[3], NULL, 10),
			       .quirks = words[4],
			       .command = words + 5};
	if (!trial.log || pthread_create(&starter, NULL, start_filtered, &trial) != 0)
		abort();
	pthread_join(starter, NULL);
	status = trial.child > 0 ? supervise(&trial) : UNAVAILABLE;
	fclose(trial.log);
	return status;
}
