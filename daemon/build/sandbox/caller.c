#include "build/sandbox/caller.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/ioctl.h>

#include "base/file.h"

/* What <linux/seccomp.h> has since Linux 5.9. */
struct notification {
	uint64_t id;
	uint32_t thread, flags;
	struct seccomp_data call;
};

struct response {
	uint64_t id;
	int64_t value;
	int32_t error;
	uint32_t flags;
};

struct addition {
	uint64_t id;
	uint32_t flags, descriptor, number, number_flags;
};

#define RECEIVE _IOWR('!', 0, struct notification)
#define RESPOND _IOWR('!', 1, struct response)
#define ADD_DESCRIPTOR _IOW('!', 3, struct addition)

enum {
	RESPONSE_CONTINUE = 1,
	ADDITION_HAS_NUMBER = 1,
};

bool caller_receive(struct arena *arena, int requests, struct caller *out)
{
	struct notification notification = {0};

	if (ioctl(requests, RECEIVE, &notification) < 0)
		return false;
	*out = (struct caller){arena, requests, notification.id, (pid_t)notification.thread,
			       notification.call};
	return true;
}

void caller_answer(const struct caller *caller, int64_t answer)
{
	struct response response = {.id = caller->id};

	if (answer == CALL_GOES_ON)
		response.flags = RESPONSE_CONTINUE;
	else if (answer < 0)
		response.error = (int32_t)answer;
	else
		response.value = answer;
	ioctl(caller->requests, RESPOND, &response);
}

/* A read stops where the caller's memory ends. */
static ssize_t read_memory(const struct caller *caller, uint64_t address, void *out, size_t size)
{
	AUTO_CLOSE int memory = open(arena_printf(caller->arena, "/proc/%d/mem", caller->thread),
				     O_RDONLY | O_CLOEXEC);

	return pread(memory, out, size, (off_t)address);
}

bool caller_read(const struct caller *caller, uint64_t address, void *out, size_t size)
{
	return read_memory(caller, address, out, size) == (ssize_t)size;
}

const char *caller_text(const struct caller *caller, uint64_t address)
{
	char *text = NEW_ARRAY(caller->arena, char, PATH_MAX);
	const ssize_t length = read_memory(caller, address, text, PATH_MAX);

	return length > 0 && memchr(text, '\0', (size_t)length) ? text : NULL;
}

const char *caller_path(const struct caller *caller, int folder, const char *path)
{
	static const char self[] = "/proc/self/";
	struct arena *arena = caller->arena;
	const char *start = folder == AT_FDCWD
				    ? arena_printf(arena, "/proc/%d/cwd", caller->thread)
				    : arena_printf(arena, "/proc/%d/fd/%d", caller->thread, folder);

	if (!path)
		return start;
	/* glibc's lchmod() names its file in this way. */
	if (text_starts(path, self))
		return arena_printf(arena, "/proc/%d/%s", caller->thread, path + strlen(self));
	return *path == '/' || !*path ? path : path_join(arena, start, path);
}

int caller_descriptor_flags(const struct caller *caller, int descriptor)
{
	static const char key[] = "flags:";
	AUTO_CLOSE int info =
		open(arena_printf(caller->arena, "/proc/%d/fdinfo/%d", caller->thread, descriptor),
		     O_RDONLY | O_CLOEXEC);
	char text[128] = {0};
	const char *line = read(info, text, sizeof(text) - 1) > 0 ? strstr(text, key) : NULL;

	return line ? (int)strtol(line + strlen(key), NULL, 8) : 0;
}

int64_t caller_give(const struct caller *caller, int descriptor, int number, int flags)
{
	const struct addition addition = {.id = caller->id,
					  .flags = number < 0 ? 0 : ADDITION_HAS_NUMBER,
					  .descriptor = (uint32_t)descriptor,
					  .number = number < 0 ? 0 : (uint32_t)number,
					  .number_flags = (uint32_t)flags & O_CLOEXEC};
	const int given = ioctl(caller->requests, ADD_DESCRIPTOR, &addition);

	return given < 0 ? -errno : given;
}
