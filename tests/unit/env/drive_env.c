/*
 * drive_env HOME PREFIX X.Y BASE_PYTHON [NAME VERSION URL SHA256 SIZE]...
 *	Fetches the packages and makes them the prefix. An empty argument stands for none.
 * drive_env STDLIB
 *	Prints the path of that interpreter's pip wheel.
 */
#include <inttypes.h>
#include <stdio.h>

#include "env/transaction.h"
#include "sources/interpreter.h"
#include "store/store.h"

enum {
	FIRST_PACKAGE = 5,
	PACKAGE_ARGUMENTS = 5,
};

static void print_event(void *context, const struct event *event)
{
	(void)context;
	if (event->kind != EVENT_PROGRESS)
		printf("%s\n", event->text);
	else if (event->done == event->total)
		printf("%s %" PRId64 "\n", event->text, event->total);
}

static const char *or_null(const char *text)
{
	return *text ? text : NULL;
}

static int install(struct arena *arena, int count, char **arguments, struct error *err)
{
	static const struct reporter reporter = {print_event, NULL};
	struct settings *settings = NEW(arena, struct settings);
	struct env_spec spec = {.python_version = or_null(arguments[3]),
				.base_python = or_null(arguments[4])};
	struct VEC(struct store_request) requests = {0};
	struct env_transaction *transaction;
	struct store store = {.home = arguments[1], .reporter = &reporter};
	int64_t started = clock_ms(), fetched;

	settings->home = store.home;
	VEC_PUSH(arena, &settings->allow_hosts, "127.0.0.1");
	store.http = http_new(arena, settings, &reporter);
	for (char **row = arguments + FIRST_PACKAGE; row + PACKAGE_ARGUMENTS <= arguments + count;
	     row += PACKAGE_ARGUMENTS)
		VEC_PUSH(arena, &requests,
			 (struct store_request){.label = row[0],
						.url = row[2],
						.sha256 = or_null(row[3]),
						.size = strtoll(row[4], NULL, 10)});
	if (store_fetch(arena, &store, requests.items, requests.count, err) < 0)
		return -1;
	fetched = clock_ms();
	for (size_t i = 0; i < requests.count; i++) {
		const struct store_entry *entry = requests.items[i].entry;
		char **row = arguments + FIRST_PACKAGE + i * PACKAGE_ARGUMENTS;

		VEC_PUSH(arena, &spec.packages,
			 (struct env_package){row[0], row[1], entry->sha256,
					      text_ends(row[2], ".whl") ? ENV_WHEEL : ENV_CONDA,
					      entry, 0});
	}
	if (env_begin(arena, arguments[2], &reporter, &transaction, err) < 0)
		return -1;
	env_compare(transaction, &spec);
	if (env_is_current(transaction, "{}"))
		puts("nothing to do");
	else if (env_stage(transaction, &spec, "{}", err) < 0 || env_commit(transaction, err) < 0)
		return -1;
	if (env_keep(transaction, err) < 0)
		return -1;
	printf("fetched in %" PRId64 " ms, linked in %" PRId64 " ms\n", fetched - started,
	       clock_ms() - fetched);
	return 0;
}

int main(int count, char **arguments)
{
	AUTO_ARENA struct arena *arena = arena_new();
	struct error err = {0};

	if (count == 2) {
		const char *wheel = bundled_pip(arena, arguments[1]);

		return !wheel || puts(wheel) < 0;
	}
	if (count < FIRST_PACKAGE)
		return STATUS_USAGE;
	if (install(arena, count, arguments, &err) == 0)
		return 0;
	printf("%s: %s\n", cause_name(err.cause), err.message);
	return (int)err.status;
}
