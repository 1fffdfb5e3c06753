#include "base/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/events.h"
#include "base/file.h"

#ifndef SYS_close_range
#define SYS_close_range 436
#endif

enum {
	OUTPUT_LIMIT = 1 << 20,
	POLL_MS = 100,
	FAILURE_FD = 3,
	USUAL_DESCRIPTOR_LIMIT = 1024,
	GRACE_MS = 1000,     /* between SIGTERM and SIGKILL */
	SIGNAL_STATUS = 128, /* plus its number, for a program that a signal has killed */
};

void process_close_descriptors(int first)
{
	if (syscall(SYS_close_range, first, ~0U, 0) == 0)
		return;
	for (int fd = first; fd < USUAL_DESCRIPTOR_LIMIT; fd++)
		close(fd);
}

/*
 * A reaper is a process that stands between a job and each program that the job runs. The program's
 * descendants become its children when their parents end, whatever group or session they have moved
 * to. It ends them all when the program ends, when it gets SIGTERM, and when the job dies. It is a
 * fork of a threaded process, so it neither allocates nor locks.
 *
 * This is to be called before the program is forked, with every signal blocked.
 */
static void prepare_reaper(pid_t job)
{
	setpgid(0, 0);
	signal(SIGCHLD, SIG_DFL);
	/* Under another name, it survives `killall -9 envd` and can still clean up. */
	prctl(PR_SET_NAME, "reaper");
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	if (getppid() != job)
		_exit(SIGNAL_STATUS + SIGTERM);
}

static int exit_status_of(int status)
{
	return WIFEXITED(status) ? WEXITSTATUS(status) : SIGNAL_STATUS + WTERMSIG(status);
}

/* Returns whether any child is left. */
static bool reap(pid_t program, int *program_status)
{
	int status;
	pid_t child;

	while ((child = waitpid(-1, &status, WNOHANG)) > 0)
		if (child == program)
			*program_status = exit_status_of(status);
	return child == 0;
}

/*
 * Returns whether it found any. A child's id cannot be reused before this process reaps it. Not
 * every kernel lists a process's children, so all processes are asked for their parent.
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

/* Exits with the program's status. */
static _Noreturn void reap_until_end(pid_t program)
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

		/* SIGTERM comes first, so that compilers can remove their half-written files. */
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

struct launch {
	const struct process *process;
	char *const *arguments, *const *environment;
	pid_t job;
	int output;
	int failure; /* takes the errno of a program that cannot start, and a guard's descriptor */
};

static _Noreturn void fail_to_start(void)
{
	const int number = errno;

	fd_write_all(FAILURE_FD, &number, sizeof(number));
	_exit(127);
}

/* An errno, or with errno 0 a descriptor, as it passes from the child to the job. */
struct start_message {
	int number;
	struct iovec part;
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
};

static struct msghdr header_of(struct start_message *message)
{
	message->part = (struct iovec){&message->number, sizeof(message->number)};
	return (struct msghdr){.msg_iov = &message->part,
			       .msg_iovlen = 1,
			       .msg_control = message->control,
			       .msg_controllen = sizeof(message->control)};
}

static void enter_guard(const struct process_guard *guard)
{
	const int requests = guard->enter(guard->context);
	struct start_message message = {0};
	const struct msghdr header = header_of(&message);
	struct cmsghdr *control = (struct cmsghdr *)message.control;

	control->cmsg_len = CMSG_LEN(sizeof(requests));
	control->cmsg_level = SOL_SOCKET;
	control->cmsg_type = SCM_RIGHTS;
	memcpy(CMSG_DATA(control), &requests, sizeof(requests));
	if (requests < 0 || sendmsg(FAILURE_FD, &header, 0) < 0)
		fail_to_start();
	close(requests);
}

/* Returns 0 once the program runs, or else the errno of why it does not. */
static int await_start(int channel, int *requests)
{
	for (;;) {
		struct start_message message = {0};
		struct msghdr header = header_of(&message);

		if (TEMP_FAILURE_RETRY(recvmsg(channel, &header, MSG_CMSG_CLOEXEC)) <= 0 ||
		    message.number)
			return message.number;
		if (header.msg_controllen)
			memcpy(requests, CMSG_DATA((struct cmsghdr *)message.control),
			       sizeof(*requests));
	}
}

/* These two run after a fork in a threaded process, so they may only make system calls. */
static _Noreturn void become_program(const struct launch *launch)
{
	const char *folder = launch->process->folder;
	sigset_t none;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	signal(SIGPIPE, SIG_DFL);
	signal(SIGTERM, SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	if (launch->process->guard)
		enter_guard(launch->process->guard);
	if (launch->arguments[0] && (!folder || chdir(folder) == 0))
		execve(launch->arguments[0], launch->arguments, launch->environment);
	fail_to_start();
}

static _Noreturn void become_reaper(const struct launch *launch)
{
	const int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
	pid_t program;

	prepare_reaper(launch->job);
	dup2(nothing, STDIN_FILENO);
	dup2(launch->output, STDOUT_FILENO);
	dup2(launch->process->discard_stderr ? nothing : launch->output, STDERR_FILENO);
	dup3(launch->failure, FAILURE_FD, O_CLOEXEC);
	/* The job's locks must not be held here, nor its caller's files be seen in a sandbox. */
	process_close_descriptors(FAILURE_FD + 1);
	program = fork();
	if (program < 0)
		fail_to_start();
	if (program == 0)
		become_program(launch);
	close(FAILURE_FD);
	reap_until_end(program);
}

/* Returns the reaper's id, which is also that of the program's group. */
static pid_t start(struct arena *arena, const struct process *process, int output, int *requests,
		   struct error *err)
{
	struct launch launch = {
		.process = process,
		.arguments = strings_to_argv(arena, &process->arguments),
		.environment = process->environment ? strings_to_argv(arena, process->environment)
						    : environ,
		.job = getpid(),
		.output = output,
	};
	int failure[2], number;
	sigset_t all, before;
	pid_t reaper;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, failure) < 0)
		return error_errno(err, "cannot run '%s'", launch.arguments[0]);
	launch.failure = failure[1];
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	reaper = fork();
	if (reaper == 0)
		become_reaper(&launch);
	number = errno;
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	close(failure[1]);
	if (reaper > 0)
		number = await_start(failure[0], requests);
	if (reaper > 0 && number) {
		waitpid(reaper, NULL, 0);
		reaper = -1;
	}
	close(failure[0]);
	errno = number;
	return reaper < 0 ? error_errno(err, "cannot run '%s'", launch.arguments[0]) : reaper;
}

static void take_output(const struct process *process, struct buffer *held, struct slice chunk)
{
	struct slice line;

	if (!process->on_line) {
		if (held->length < OUTPUT_LIMIT)
			buffer_add(held, chunk.data, chunk.length);
		return;
	}
	while (slice_next(&chunk, '\n', &line)) {
		buffer_add(held, line.data, line.length);
		if (line.data + line.length < chunk.data || held->length >= OUTPUT_LIMIT) {
			process->on_line(process->context, buffer_slice(held));
			held->length = 0;
		}
	}
}

/* Leaves the child unreaped, so that the id of its group cannot be reused yet. */
static bool has_ended(pid_t child, int options)
{
	siginfo_t info = {0};

	options |= WEXITED | WNOWAIT;
	return TEMP_FAILURE_RETRY(waitid(P_PID, (id_t)child, &info, options)) < 0 || info.si_pid;
}

int process_run(struct arena *arena, const struct process *process, struct process_result *out,
		struct error *err)
{
	const int64_t deadline = clock_ms() + process->timeout_seconds * INT64_C(1000);
	struct buffer held = {.arena = arena};
	int ends[2], status = 0, result = 0;
	pid_t reaper;

	if (pipe2(ends, O_CLOEXEC) < 0)
		return error_errno(err, "cannot make a pipe");
	AUTO_CLOSE int output = ends[0];
	AUTO_CLOSE int requests = -1;

	reaper = start(arena, process, ends[1], &requests, err);
	close(ends[1]);
	if (reaper < 0)
		return -1;
	struct pollfd watched[] = {{.fd = output, .events = POLLIN},
				   {.fd = requests, .events = POLLIN}};

	*out = (struct process_result){0};
	for (;;) {
		char chunk[16384];

		result = process->outlasts_cancel ? 0 : cancel_check(err);
		out->timed_out = process->timeout_seconds && clock_ms() > deadline;
		if (result < 0 || out->timed_out) {
			kill(reaper, SIGTERM);
			break;
		}
		if (poll(watched, COUNT_OF(watched), POLL_MS) < 0)
			continue;
		if (watched[1].revents & POLLIN)
			process->guard->answer(process->guard->context, requests, reaper);
		else if (watched[1].revents)
			watched[1].fd = -1;
		if (watched[0].revents) {
			const ssize_t got = TEMP_FAILURE_RETRY(read(output, chunk, sizeof(chunk)));

			/* The reaper holds the pipe open to the last. */
			if (got <= 0)
				break;
			take_output(process, &held, (struct slice){chunk, (size_t)got});
		} else if (has_ended(reaper, WNOHANG) && poll(watched, 1, 0) <= 0) {
			break;
		}
	}
	/* A program that is told to stop must not wait for answers that will never come. */
	close_cleanup(&requests);
	requests = -1;
	has_ended(reaper, 0);
	/* In case the reaper itself was killed. */
	kill(-reaper, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(reaper, &status, 0));
	if (process->on_line && held.length)
		process->on_line(process->context, buffer_slice(&held));
	out->exit_status = exit_status_of(status);
	out->output = process->on_line ? "" : buffer_text(&held);
	return result;
}

pid_t process_parent(pid_t process)
{
	char path[64], text[256] = {0};
	const char *name_end;

	snprintf(path, sizeof(path), "/proc/%d/stat", process);
	AUTO_CLOSE int status = open(path, O_RDONLY | O_CLOEXEC);

	if (status < 0 || read(status, text, sizeof(text) - 1) <= 0)
		return -1;
	/* "PID (NAME) STATE PARENT ...", where the name may hold anything. */
	name_end = strrchr(text, ')');
	return name_end ? (pid_t)strtol(name_end + strlen(") S "), NULL, 10) : -1;
}

const char *process_find(struct arena *arena, const char *name)
{
	const char *search = getenv("PATH");
	const struct strings folders = strings_split(arena, search ? search : "/usr/bin:/bin", ":");

	VEC_EACH(folder, &folders) {
		const char *path = path_join(arena, *folder, name);

		if (access(path, X_OK) == 0 && !path_is_folder(path))
			return path;
	}
	return NULL;
}

const char *variable_value(const char *name)
{
	const char *value = getenv(name);

	return value && *value ? value : NULL;
}
