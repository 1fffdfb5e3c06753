#include "build/sandbox/broker.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "base/file.h"
#include "base/process.h"
#include "build/sandbox/caller.h"
#include "build/sandbox/syscalls.h"

enum {
	/* From this value of Yama's setting, only root may read another process's memory. */
	PTRACE_FOR_ROOT_ONLY = '2',
	NANOSECONDS_A_MICROSECOND = 1000,
};

struct request {
	const struct broker *broker;
	struct caller caller;
	pid_t reaper;
};

/* A file as a call names it: by a descriptor and the address of a path. */
struct named {
	int folder;
	uint64_t path;
};

static int64_t outcome(long result)
{
	return result < 0 ? -errno : result;
}

static bool is_own_process(const struct request *request, pid_t process)
{
	while (process > 1) {
		process = process_parent(process);
		if (process == request->reaper)
			return true;
	}
	return false;
}

/* 0 is the caller's own group, and a number below -1 the group that this process leads. */
static int64_t reach_process(const struct request *request, pid_t target)
{
	if (target == 0 || (target != INT_MIN && is_own_process(request, abs(target))))
		return CALL_GOES_ON;
	return -ESRCH;
}

static const char *path_of_descriptor(const struct request *request, int descriptor)
{
	return arena_printf(request->caller.arena, "/proc/self/fd/%d", descriptor);
}

/* Opens a file only to name it, and fails with EROFS unless it lies in the writable folder. */
static int open_writable(const struct request *request, const char *path, int flags)
{
	const int file = open(path, O_PATH | O_CLOEXEC | flags);
	char place[PATH_MAX] = {0};

	if (file < 0 ||
	    (readlink(path_of_descriptor(request, file), place, sizeof(place) - 1) > 0 &&
	     path_is_within(place, request->broker->writable)))
		return file;
	close(file);
	errno = EROFS;
	return -1;
}

/* With no path, it is the descriptor's own file. */
static int open_named(const struct request *request, struct named file, int flags)
{
	const char *path = file.path ? caller_text(&request->caller, file.path) : NULL;

	if (file.path && !path) {
		errno = EFAULT;
		return -1;
	}
	return open_writable(request, caller_path(&request->caller, file.folder, path), flags);
}

static int64_t change_mode(const struct request *request, struct named named, uint64_t mode)
{
	AUTO_CLOSE int file = open_named(request, named, 0);

	return outcome(file < 0 ? -1
				: chmod(path_of_descriptor(request, file), mode & ACCESSPERMS));
}

static int64_t change_length(const struct request *request, struct named named, uint64_t length)
{
	AUTO_CLOSE int file = open_named(request, named, 0);

	return outcome(file < 0 ? -1 : truncate(path_of_descriptor(request, file), (off_t)length));
}

/* The calls give two times, each in seconds and so many parts of one; or, with 0, seconds alone. */
static int64_t change_times(const struct request *request, struct named named, uint64_t address,
			    int64_t nanoseconds_a_part, int flags)
{
	AUTO_CLOSE int file =
		open_named(request, named, flags & AT_SYMLINK_NOFOLLOW ? O_NOFOLLOW : 0);
	int64_t given[4] = {0};
	const size_t each = nanoseconds_a_part ? 2 : 1;
	struct timespec times[2];

	if (file < 0)
		return -errno;
	if (address && !caller_read(&request->caller, address, given, 2 * each * sizeof(*given)))
		return -EFAULT;
	for (size_t i = 0; i < COUNT_OF(times); i++) {
		times[i].tv_sec = given[i * each];
		if (__builtin_mul_overflow(given[i * each + 1], nanoseconds_a_part,
					   &times[i].tv_nsec))
			return -EINVAL;
	}
	return outcome(
		utimensat(AT_FDCWD, path_of_descriptor(request, file), address ? times : NULL, 0));
}

/* The name of a semaphore or a piece of shared memory; NULL for any other path. */
static const char *shared_name(const char *path)
{
	if (!path || !text_starts(path, SHARED_MEMORY))
		return NULL;
	path += strlen(SHARED_MEMORY);
	return !strchr(path, '/') && path_stays_inside(path) ? path : NULL;
}

static int64_t open_shared(const struct request *request, uint64_t path, int flags)
{
	const char *name = shared_name(caller_text(&request->caller, path));

	if (!name)
		return CALL_GOES_ON;
	AUTO_CLOSE int file = openat(request->broker->shared_memory, name,
				     O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC |
					     (flags & (O_CREAT | O_EXCL | O_TRUNC)),
				     S_IRUSR | S_IWUSR);

	return file < 0 ? -errno : caller_give(&request->caller, file, -1, flags);
}

static int64_t remove_shared(const struct request *request, uint64_t path)
{
	const char *name = shared_name(caller_text(&request->caller, path));

	return name ? outcome(unlinkat(request->broker->shared_memory, name, 0)) : CALL_GOES_ON;
}

/* Opens the writable folder that a name is in, or returns -1. The name has no slash. */
static int open_parent(const struct request *request, struct named file, const char **name)
{
	struct arena *arena = request->caller.arena;
	const char *path = caller_text(&request->caller, file.path);

	*name = shared_name(path);
	if (*name)
		return fcntl(request->broker->shared_memory, F_DUPFD_CLOEXEC, 0);
	if (!path)
		return -1;
	path = caller_path(&request->caller, file.folder, path);
	if (text_ends(path, "/"))
		path = arena_strndup(arena, path, strlen(path) - 1);
	*name = path_name(path);
	return path_stays_inside(*name)
		       ? open_writable(request, path_parent(arena, path), O_DIRECTORY)
		       : -1;
}

/* `call` is linkat() or renameat2(), which take the same arguments. */
static int64_t give_new_name(const struct request *request, long call, struct named from,
			     struct named to, uint64_t flags)
{
	const char *old_name, *new_name;
	AUTO_CLOSE int old_folder = open_parent(request, from, &old_name);
	AUTO_CLOSE int new_folder = open_parent(request, to, &new_name);

	/* With a flag, linkat() may follow a link that leads out of the folder. */
	if (old_folder < 0 || new_folder < 0 || (call == SYS_linkat && flags))
		return CALL_GOES_ON;
	return outcome(syscall(call, old_folder, old_name, new_folder, new_name, flags));
}

/*
 * Replaces the caller's socket by a connected one. Connecting must not block, or envd would hang
 * too.
 */
static int64_t connect_for(const struct request *request, int number,
			   const struct sockaddr_un *address, socklen_t size)
{
	const int flags = caller_descriptor_flags(&request->caller, number);
	AUTO_CLOSE int own = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	struct ucred peer;
	socklen_t peer_size = sizeof(peer);
	int64_t given;

	if (own < 0 || connect(own, (const struct sockaddr *)address, size) < 0 ||
	    getsockopt(own, SOL_SOCKET, SO_PEERCRED, &peer, &peer_size) < 0 ||
	    fcntl(own, F_SETFL, flags & O_NONBLOCK) < 0)
		return -errno;
	if (!is_own_process(request, peer.pid))
		return -ECONNREFUSED;
	given = caller_give(&request->caller, own, number, flags);
	return given < 0 ? given : 0;
}

static int64_t connect_socket(const struct request *request, int number, uint64_t place,
			      socklen_t size)
{
	struct sockaddr_un address = {0};

	if (number < 0 || size > sizeof(address) ||
	    !caller_read(&request->caller, place, &address, size))
		return -EACCES;
	/* An abstract address is no file, and only its listener tells whose it is. */
	if (!*address.sun_path)
		return connect_for(request, number, &address, size);
	const char *path = arena_strndup(request->caller.arena, address.sun_path,
					 strnlen(address.sun_path, sizeof(address.sun_path)));
	AUTO_CLOSE int file =
		open_writable(request, caller_path(&request->caller, AT_FDCWD, path), 0);

	if (file < 0)
		return -ENOENT;
	snprintf(address.sun_path, sizeof(address.sun_path), "%s",
		 path_of_descriptor(request, file));
	return connect_for(request, number, &address, sizeof(address));
}

static struct named at(uint64_t folder, uint64_t path)
{
	return (struct named){(int)folder, path};
}

static struct named here(uint64_t path)
{
	return (struct named){AT_FDCWD, path};
}

static int64_t handle_file(const struct request *request)
{
	const __u64 *args = request->caller.call.args;

	switch (request->caller.call.nr) {
	case SYS_openat:
		return open_shared(request, args[1], (int)args[2]);
	case SYS_unlinkat:
		return remove_shared(request, args[1]);
	case SYS_fchmod:
		return change_mode(request, at(args[0], 0), args[1]);
	case SYS_fchmodat:
		return change_mode(request, at(args[0], args[1]), args[2]);
	case SYS_utimensat:
		return change_times(request, at(args[0], args[1]), args[2], 1, (int)args[3]);
	case SYS_renameat:
		return give_new_name(request, SYS_renameat2, at(args[0], args[1]),
				     at(args[2], args[3]), 0);
	case SYS_renameat2:
	case SYS_linkat:
		return give_new_name(request, request->caller.call.nr, at(args[0], args[1]),
				     at(args[2], args[3]), args[4]);
#ifdef SYS_open
	case SYS_open:
		return open_shared(request, args[0], (int)args[1]);
	case SYS_unlink:
		return remove_shared(request, args[0]);
	case SYS_chmod:
		return change_mode(request, here(args[0]), args[1]);
	case SYS_utime:
		return change_times(request, here(args[0]), args[1], 0, 0);
	case SYS_utimes:
		return change_times(request, here(args[0]), args[1], NANOSECONDS_A_MICROSECOND, 0);
	case SYS_futimesat:
		return change_times(request, at(args[0], args[1]), args[2],
				    NANOSECONDS_A_MICROSECOND, 0);
	case SYS_rename:
		return give_new_name(request, SYS_renameat2, here(args[0]), here(args[1]), 0);
	case SYS_link:
		return give_new_name(request, SYS_linkat, here(args[0]), here(args[1]), 0);
#endif
	default:
		return -ENOSYS;
	}
}

static int64_t handle(const struct request *request)
{
	const __u64 *args = request->caller.call.args;

	switch (request->caller.call.nr) {
	case SYS_kill:
	case SYS_tkill:
	case SYS_tgkill:
	case SYS_rt_sigqueueinfo:
	case SYS_rt_tgsigqueueinfo:
	case SYS_prlimit64:
		return reach_process(request, (pid_t)args[0]);
	case SYS_connect:
		return connect_socket(request, (int)args[0], args[1], (socklen_t)args[2]);
	case SYS_truncate:
		return change_length(request, here(args[0]), args[1]);
	default:
		return request->broker->reads_memory ? handle_file(request) : CALL_GOES_ON;
	}
}

void broker_answer(const struct broker *broker, int requests, pid_t reaper)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct request request = {.broker = broker, .reaper = reaper};

	if (caller_receive(scratch, requests, &request.caller))
		caller_answer(&request.caller, handle(&request));
}

static bool may_read_memory(void)
{
	AUTO_CLOSE int setting = open("/proc/sys/kernel/yama/ptrace_scope", O_RDONLY | O_CLOEXEC);
	char scope;

	return setting < 0 || read(setting, &scope, 1) != 1 || scope < PTRACE_FOR_ROOT_ONLY;
}

static void close_broker(void *broker)
{
	close(((struct broker *)broker)->shared_memory);
}

int broker_open(struct arena *arena, const char *writable, struct broker *out, struct error *err)
{
	const char *folder;

	*out = (struct broker){.writable = path_absolute(arena, writable),
			       .reads_memory = may_read_memory()};
	if (folder_make_temporary(arena, path_join(arena, writable, "shm-"), &folder, err) < 0)
		return -1;
	out->shared_memory = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (out->shared_memory < 0)
		return error_errno(err, "cannot open '%s'", folder);
	arena_defer(arena, close_broker, out);
	return 0;
}
