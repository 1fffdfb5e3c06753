#include "build/sandbox/mechanisms.h"

#include <ctype.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/file.h"
#include "build/sandbox/broker.h"

/* What <linux/landlock.h> has, which the oldest systems that envd is built on lack. */
enum {
	CALL_CREATE_RULESET = 444,
	CALL_ADD_RULE = 445,
	CALL_RESTRICT_SELF = 446,
	ASK_VERSION = 1,
	RULE_PATH_BENEATH = 1,

	MAY_EXECUTE = 1 << 0,
	MAY_WRITE = 1 << 1,
	MAY_READ = 1 << 2,
	MAY_LIST = 1 << 3,
	MAY_REMOVE_FILE = 1 << 5,
	MAY_MAKE_FILE = 1 << 8,
	MAY_MOVE = 1 << 13,
	MAY_TRUNCATE = 1 << 14,
	SCOPE_ABSTRACT_SOCKETS = 1 << 0,
	SCOPE_SIGNALS = 1 << 1,

	VERSION_WITH_MOVE = 2,
	VERSION_WITH_TRUNCATE = 3,
	VERSION_WITH_SCOPES = 6,

	FIRST_VERSIONS_RIGHTS = MAY_MOVE - 1,
	FILE_RIGHTS = MAY_EXECUTE | MAY_WRITE | MAY_READ | MAY_TRUNCATE,
	READING = MAY_EXECUTE | MAY_READ | MAY_LIST,
	USING = MAY_READ | MAY_LIST | MAY_WRITE | MAY_TRUNCATE,
};

struct ruleset_attributes {
	uint64_t file_rights, network_rights, scopes;
};

struct __attribute__((packed)) path_beneath {
	uint64_t rights;
	int32_t folder;
};

struct rule {
	const char *path;
	uint64_t rights;
};

struct enclosure {
	struct ruleset_attributes handled;
	struct VEC(struct rule) rules;
	struct sock_fprog filter;
	struct broker broker;
};

static const char *const harmless_devices[] = {"/dev/null", "/dev/zero", "/dev/full", "/dev/random",
					       "/dev/urandom"};

/*
 * For a file, the kernel refuses rights that apply to folders. A path that has gone needs no rule.
 */
static int add_rule(const struct enclosure *enclosure, int ruleset, int file, uint64_t rights)
{
	struct path_beneath rule = {rights & enclosure->handled.file_rights, file};
	struct stat status;

	if (fstat(file, &status) < 0)
		return 0;
	if (!S_ISDIR(status.st_mode))
		rule.rights &= FILE_RIGHTS;
	return (int)syscall(CALL_ADD_RULE, ruleset, RULE_PATH_BENEATH, &rule, 0);
}

/* Root's capabilities would reach past the rules, into other processes among other things. */
static int drop_privileges(void)
{
	struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};

	return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ? -1
							  : (int)syscall(SYS_capset, &header, none);
}

static int enter(void *context)
{
	const struct enclosure *enclosure = context;
	AUTO_CLOSE int ruleset = (int)syscall(CALL_CREATE_RULESET, &enclosure->handled,
					      sizeof(enclosure->handled), 0);

	if (ruleset < 0)
		return -1;
	VEC_EACH(rule, &enclosure->rules) {
		AUTO_CLOSE int file = open(rule->path, O_PATH | O_CLOEXEC);

		if (add_rule(enclosure, ruleset, file, rule->rights) < 0)
			return -1;
	}
	/*
	 * CUDA does not start unless it can name its threads under /proc/self. That folder stays
	 * open, since the kernel may otherwise make it anew, without the rule. Without a session of
	 * its own, a program could use the user's terminal.
	 */
	if (add_rule(enclosure, ruleset, open("/proc/self", O_PATH), USING) < 0 || setsid() < 0 ||
	    drop_privileges() < 0 || syscall(CALL_RESTRICT_SELF, ruleset, 0) < 0)
		return -1;
	return filter_install(&enclosure->filter);
}

static void answer(void *context, int requests, pid_t reaper)
{
	const struct enclosure *enclosure = context;

	broker_answer(&enclosure->broker, requests, reaper);
}

static struct enclosure *enclosure_new(struct arena *arena)
{
	struct enclosure *enclosure = NEW(arena, struct enclosure);
	const long version = syscall(CALL_CREATE_RULESET, NULL, 0, ASK_VERSION);

	enclosure->handled.file_rights = FIRST_VERSIONS_RIGHTS |
					 (version >= VERSION_WITH_MOVE ? MAY_MOVE : 0) |
					 (version >= VERSION_WITH_TRUNCATE ? MAY_TRUNCATE : 0);
	if (version >= VERSION_WITH_SCOPES)
		enclosure->handled.scopes = SCOPE_ABSTRACT_SOCKETS | SCOPE_SIGNALS;
	enclosure->filter = filter_compose(arena);
	return enclosure;
}

/* Kernels may be built or started without it, and containers may forbid the filter. */
const char *landlock_try(struct arena *arena)
{
	struct enclosure *enclosure = enclosure_new(arena);
	const pid_t child = fork();
	int status = 0;

	if (child == 0)
		_exit(enter(enclosure) < 0 ? errno : 0);
	if (child > 0 && TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) > 0) {
		if (status == 0)
			return NULL;
		errno = WIFEXITED(status) ? WEXITSTATUS(status) : EPERM;
	}
	if (errno == ENOSYS || errno == EOPNOTSUPP)
		return "this kernel has no Landlock, which came with Linux 5.13";
	return arena_printf(arena, "Landlock does not work (%s)", strerror(errno));
}

static void allow(struct arena *arena, struct enclosure *enclosure, const char *path,
		  uint64_t rights)
{
	VEC_PUSH(arena, &enclosure->rules, (struct rule){path, rights});
}

static bool is_link(const char *path)
{
	struct stat status;

	return lstat(path, &status) == 0 && S_ISLNK(status.st_mode);
}

/*
 * Landlock cannot take a right away in a subfolder. So a folder that holds a hidden one may only be
 * listed, and its other entries are allowed one by one.
 */
static void allow_reading(const struct sandbox_view *view, struct enclosure *enclosure,
			  const char *path)
{
	struct arena *arena = view->arena;
	bool holds_hidden = false;
	struct strings names;

	if (strings_contain(&view->hidden, path))
		return;
	VEC_EACH(hidden, &view->hidden)
		holds_hidden |= path_is_within(*hidden, path);
	allow(arena, enclosure, path, holds_hidden ? MAY_LIST : READING);
	if (!holds_hidden)
		return;
	names = folder_names(arena, path);
	VEC_EACH(name, &names)
		if (!is_link(path_join(arena, path, *name)))
			allow_reading(view, enclosure, path_join(arena, path, *name));
}

/*
 * Allows the files that describe the machine, but not other processes: arguments may hold
 * passwords.
 */
static void allow_proc(struct arena *arena, struct enclosure *enclosure)
{
	const struct strings names = folder_names(arena, "/proc");

	allow(arena, enclosure, "/proc", MAY_LIST);
	VEC_EACH(name, &names)
		if (!isdigit((unsigned char)**name) && !is_link(path_join(arena, "/proc", *name)))
			allow(arena, enclosure, path_join(arena, "/proc", *name), MAY_READ);
}

int landlock_enclose(const struct sandbox_view *view, struct process *process, struct error *err)
{
	struct arena *arena = view->arena;
	struct enclosure *enclosure = enclosure_new(arena);
	struct process_guard *guard = NEW(arena, struct process_guard);

	if (broker_open(arena, view->writable, &enclosure->broker, err) < 0)
		return -1;
	/* A rule is for a file, however it is reached, and the view has each by its real path. */
	VEC_EACH(path, &view->readable)
		if (text_equal(*path, path_absolute(arena, *path)))
			allow_reading(view, enclosure, *path);
	allow_proc(arena, enclosure);
	for (size_t i = 0; i < COUNT_OF(harmless_devices); i++)
		allow(arena, enclosure, harmless_devices[i], USING);
	VEC_EACH(device, &view->devices)
		allow(arena, enclosure, *device, USING);
	allow(arena, enclosure, view->writable, enclosure->handled.file_rights);
	if (!enclosure->broker.reads_memory)
		allow(arena, enclosure, SHARED_MEMORY,
		      MAY_READ | MAY_WRITE | MAY_TRUNCATE | MAY_MAKE_FILE | MAY_REMOVE_FILE);
	*guard = (struct process_guard){enter, answer, enclosure};
	process->guard = guard;
	return 0;
}
