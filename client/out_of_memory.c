#include "out_of_memory.h"

#include "base/file.h"
#include "base/memory.h"
#include "service/service.h"

struct texts {
	const char *result, *message;
};

/* The next command on the prefix undoes its change, as after a kill. */
static void print_and_exit(void *context)
{
	const struct texts *texts = context;

	fd_write_all(STDOUT_FILENO, texts->result, strlen(texts->result));
	fd_write_all(STDERR_FILENO, texts->message, strlen(texts->message));
	_exit(STATUS_LOCAL);
}

void out_of_memory_prepare(struct arena *arena, bool as_json)
{
	struct texts *texts = NEW(arena, struct texts);
	struct error err;

	memory_error(&err);
	texts->message = arena_printf(arena, "error: %s\n%s\n", err.message, err.advice);
	texts->result = as_json ? arena_printf(arena, "%s\n",
					       json_compact(arena, service_result(arena, &err)))
				: "";
	memory_on_exhaustion(print_and_exit, texts);
}
