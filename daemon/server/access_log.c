#include <fcntl.h>
#include <stdatomic.h>

#include "base/file.h"
#include "server/server.h"

int access_log_open(struct server *server, struct error *err)
{
	const char *path = server->options->access_log;

	if (!path)
		return 0;

	AUTO_CLOSE const int fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0640);

	if (fd >= 0 && server->access_log < 0)
		server->access_log = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	if (fd < 0 || dup3(fd, server->access_log, O_CLOEXEC) < 0)
		return error_errno(err, "cannot open the access log '%s'", path);
	return 0;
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
