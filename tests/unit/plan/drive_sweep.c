/*
 * Plans the stack for each line of "MACHINE CAPABILITY DRIVER REQUIREMENT" on standard input, and
 * answers with a line of "runs TORCH ORIGIN VARIANT" or "refused CAUSE FIX".
 */
#include <stdio.h>

#include "compat/choose.h"
#include "plan/plan.h"

enum field {
	FIELD_MACHINE,
	FIELD_CAPABILITY,
	FIELD_DRIVER,
	FIELD_REQUIREMENT,
	FIELD_COUNT,
};

/* The stack's scope asks only whether a source is turned on, so these are never opened. */
static const struct settings settings = {
	.home = "/nonexistent",
	.index.url = "file:///nonexistent/simple",
	.torch_index.url = "file:///nonexistent/whl",
	.conda_channel.url = "file:///nonexistent/conda",
	.offline = true,
};

static int plan_case(struct arena *arena, const struct matrix *matrix, const struct strings *fields,
		     struct plan *out, struct error *err)
{
	const struct detection detection = {.host.machine = fields->items[FIELD_MACHINE],
					    .state = DETECTED_NO_GPU};
	struct host_options options = {.driver = fields->items[FIELD_DRIVER]};
	struct request request = {0};
	struct host host;
	const struct problem problem = {
		.scope = SCOPE_STACK,
		.catalog = catalog_new(arena, &settings, matrix, detection.host.machine, NULL),
		.host = &host,
		.request = &request,
	};

	VEC_PUSH(arena, &options.gpus, fields->items[FIELD_CAPABILITY]);
	VEC_PUSH(arena, &request.requirements, fields->items[FIELD_REQUIREMENT]);
	if (host_choose(arena, matrix, &detection, &options, NULL, &host, err) < 0)
		return -1;
	return plan_make(&problem, out, err);
}

static int answer(const struct matrix *matrix, const char *line)
{
	AUTO_ARENA struct arena *arena = arena_new();
	const struct strings fields = strings_split(arena, line, " \n");
	struct error err = {0};
	struct plan plan;

	if (fields.count != FIELD_COUNT)
		return -1;
	if (plan_case(arena, matrix, &fields, &plan, &err) < 0)
		printf("refused %s %s\n", cause_name(err.cause), err.fix);
	else
		printf("runs %s %s %s\n", plan.set.stack.torch, plan.set.stack.origin,
		       plan.set.stack.variant);
	return 0;
}

int main(void)
{
	AUTO_ARENA struct arena *arena = arena_new();
	const struct matrix *matrix;
	struct error err;
	char line[256];

	if (matrix_open(arena, NULL, &matrix, &err) < 0) {
		fprintf(stderr, "%s\n", err.message);
		return (int)err.status;
	}
	while (fgets(line, sizeof(line), stdin))
		if (answer(matrix, line) < 0)
			return STATUS_USAGE;
	return 0;
}
