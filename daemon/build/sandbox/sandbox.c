#include "build/sandbox/sandbox.h"

#include <pthread.h>

#include "base/file.h"
#include "base/hash.h"
#include "build/sandbox/mechanisms.h"

#define MARK_FILE "sandboxed"

enum mechanism {
	MECHANISM_UNTRIED,
	MECHANISM_BUBBLEWRAP,
	MECHANISM_LANDLOCK,
};

static int try_mechanisms(enum mechanism *out, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const char *bubblewrap_fault, *landlock_fault;

	if (bubblewrap_try(scratch, &bubblewrap_fault, err) < 0)
		return -1;
	landlock_fault = bubblewrap_fault ? landlock_try(scratch) : NULL;
	if (!landlock_fault) {
		*out = bubblewrap_fault ? MECHANISM_LANDLOCK : MECHANISM_BUBBLEWRAP;
		return 0;
	}
	error_set(err, STATUS_LOCAL, CAUSE_NO_SANDBOX, "no sandbox works here\n%s, and %s.",
		  bubblewrap_fault, landlock_fault);
	return error_advice(err, "To let packages' code run with your files and the network, set "
				 "sandbox = off: pass --sandbox off, or run 'envd config set "
				 "sandbox off'.");
}

/* One that has worked is taken for the rest of this process, which is one job's. */
static int choose_mechanism(enum mechanism *out, struct error *err)
{
	static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
	static enum mechanism chosen;
	int result;

	pthread_mutex_lock(&mutex);
	result = chosen == MECHANISM_UNTRIED ? try_mechanisms(&chosen, err) : 0;
	*out = chosen;
	pthread_mutex_unlock(&mutex);
	return result;
}

/* A socket's path has at most 107 bytes, and multiprocessing makes its sockets in $TMPDIR. */
static void shorten_temporary(const struct sandbox_view *view, const char *link,
			      struct process *process)
{
	struct strings *environment = NEW(view->arena, struct strings);

	VEC_EACH(variable, process->environment)
		VEC_PUSH(view->arena, environment,
			 text_starts(*variable, "TMPDIR=") &&
					 text_equal(*variable + strlen("TMPDIR="), view->temporary)
				 ? arena_printf(view->arena, "TMPDIR=%s", link)
				 : *variable);
	process->environment = environment;
}

int sandbox_enclose(const struct sandbox_view *view, struct process *process, struct error *err)
{
	char *link = arena_printf(view->arena, "/tmp/envd-tmp-%s", random_hex(view->arena));
	enum mechanism mechanism;

	if (choose_mechanism(&mechanism, err) < 0)
		return -1;
	if (mechanism == MECHANISM_BUBBLEWRAP) {
		shorten_temporary(view, BUBBLEWRAP_TEMPORARY, process);
		bubblewrap_enclose(view, process);
		return 0;
	}
	if (view->temporary && symlink(view->temporary, link) == 0) {
		remove_with_arena(view->arena, link);
		shorten_temporary(view, link, process);
	}
	return landlock_enclose(view, process, err);
}

int sandbox_record(const char *folder, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();

	return file_write(path_join(scratch, folder, MARK_FILE), slice_of(""), 0666, err);
}

bool sandbox_made(const char *folder)
{
	AUTO_ARENA struct arena *scratch = arena_new();

	return path_exists(path_join(scratch, folder, MARK_FILE));
}
