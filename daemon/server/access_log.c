#include <fcntl.h>
#include <stdatomic.h>

#include "base/file.h"
#include "server/server.h"

static int open_to_append(const char *path, struct error *err)
{
	const int fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0640);

	return fd < 0 ? error_errno(err, "cannot open the access log '%s'", path) : fd;
}

int access_log_open(struct arena *arena, struct server *server, struct error *err)
{
	if (!server->options->access_log)
		return 0;
	server->access_log = open_to_append(server->options->access_log, err);
	if (server->access_log < 0)
		return -1;
	close_with_arena(arena, server->access_log);
	return 0;
}

int access_log_reopen(const struct server *server, struct error *err)
{
	const char *path = server->options->access_log;

	if (!path)
		return 0;

	AUTO_CLOSE const int fd = open_to_append(path, err);

	if (fd >= 0 && dup3(fd, server->access_log, O_CLOEXEC) < 0)
		return error_errno(err, "cannot open the access log '%s'", path);
	return fd < 0 ? -1 : 0;
}

void access_log_write(struct arena *arena, const struct server *server, const char *line)
{
	static atomic_bool was_failing;
	const char *path = server->options->access_log;
	bool failed;

	if (!path) {
		report_note(server->reporter, "%s", line);
		return;
	}
	line = arena_printf(arena, "%s\n", line);
	failed = fd_write_all(server->access_log, line, strlen(line)) < 0;
	if (!atomic_exchange(&was_failing, failed) && failed)
		report_warning(server->reporter, "local-fault", "cannot write the access log '%s'",
			       path);
}
