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

#include "base/cancel.h"
#include "base/events.h"
#include "base/file.h"
#include "base/keeper.h"

#ifndef SYS_close_range
#define SYS_close_range 436
#endif

enum {
	OUTPUT_LIMIT = 1 << 20,
	POLL_MS = 100,
	FAILURE_FD = 3,
	USUAL_DESCRIPTOR_LIMIT = 1024,
};

static char *const *null_terminated(struct arena *arena, const struct strings *list)
{
	const char **array = NEW_ARRAY(arena, const char *, list->count + 1);

	for (size_t i = 0; i < list->count; i++)
		array[i] = list->items[i];
	return (char *const *)array;
}

void process_close_descriptors(int first)
{
	if (syscall(SYS_close_range, first, ~0U, 0) == 0)
		return;
	for (int fd = first; fd < USUAL_DESCRIPTOR_LIMIT; fd++)
		close(fd);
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

static _Noreturn void become_keeper(const struct launch *launch)
{
	const int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
	pid_t program;

	keeper_take_post(launch->job);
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
	keeper_watch(program);
}

/* Returns the keeper's id, which is also that of the program's group. */
static pid_t start(struct arena *arena, const struct process *process, int output, int *requests,
		   struct error *err)
{
	struct launch launch = {
		.process = process,
		.arguments = null_terminated(arena, &process->arguments),
		.environment = process->environment ? null_terminated(arena, process->environment)
						    : environ,
		.job = getpid(),
		.output = output,
	};
	int failure[2], number;
	sigset_t all, before;
	pid_t keeper;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, failure) < 0)
		return error_errno(err, "cannot run '%s'", launch.arguments[0]);
	launch.failure = failure[1];
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	keeper = fork();
	if (keeper == 0)
		become_keeper(&launch);
	number = errno;
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	close(failure[1]);
	if (keeper > 0)
		number = await_start(failure[0], requests);
	if (keeper > 0 && number) {
		waitpid(keeper, NULL, 0);
		keeper = -1;
	}
	close(failure[0]);
	errno = number;
	return keeper < 0 ? error_errno(err, "cannot run '%s'", launch.arguments[0]) : keeper;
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
	pid_t keeper;

	if (pipe2(ends, O_CLOEXEC) < 0)
		return error_errno(err, "cannot make a pipe");
	AUTO_CLOSE int output = ends[0];
	AUTO_CLOSE int requests = -1;

	keeper = start(arena, process, ends[1], &requests, err);
	close(ends[1]);
	if (keeper < 0)
		return -1;
	struct pollfd watched[] = {{.fd = output, .events = POLLIN},
				   {.fd = requests, .events = POLLIN}};

	*out = (struct process_result){0};
	for (;;) {
		char chunk[16384];

		result = cancel_check(err);
		out->timed_out = process->timeout_seconds && clock_ms() > deadline;
		if (result < 0 || out->timed_out) {
			kill(keeper, SIGTERM);
			break;
		}
		if (poll(watched, COUNT_OF(watched), POLL_MS) < 0)
			continue;
		if (watched[1].revents & POLLIN)
			process->guard->answer(process->guard->context, requests, keeper);
		else if (watched[1].revents)
			watched[1].fd = -1;
		if (watched[0].revents) {
			const ssize_t got = TEMP_FAILURE_RETRY(read(output, chunk, sizeof(chunk)));

			/* The keeper holds the pipe open to the last. */
			if (got <= 0)
				break;
			take_output(process, &held, (struct slice){chunk, (size_t)got});
		} else if (has_ended(keeper, WNOHANG) && poll(watched, 1, 0) <= 0) {
			break;
		}
	}
	/* A program that is told to stop must not wait for answers that will never come. */
	close_cleanup(&requests);
	requests = -1;
	has_ended(keeper, 0);
	/* In case the keeper itself was killed. */
	kill(-keeper, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(keeper, &status, 0));
	if (process->on_line && held.length)
		process->on_line(process->context, buffer_slice(&held));
	out->exit_status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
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
