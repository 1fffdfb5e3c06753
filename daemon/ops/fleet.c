/* When no one set serves a fleet: which two of its machines are at odds, and what each can run. */
#include "ops/fleet.h"

#include "compat/gpu_name.h"
#include "plan/plan.h"

static int add_members(struct job *job, bool by_file, struct members *out, struct error *err)
{
	const struct host_options all = job_host_options(job);
	struct detection detection;

	if (detection_from_json(job->arena, job->detection, &detection, err) < 0)
		return -1;
	VEC_EACH(value, by_file ? &all.files : &all.gpus) {
		struct host_options alone = {.driver =
						     by_file && all.gpus.count ? NULL : all.driver,
					     .glibc = all.glibc};
		struct member member = {.option = by_file ? "--host" : "--gpu", .value = *value};

		VEC_PUSH(job->arena, by_file ? &alone.files : &alone.gpus, *value);
		if (host_choose(job->arena, job->matrix, &detection, &alone, NULL, &member.host,
				err) < 0)
			return -1;
		VEC_PUSH(job->arena, out, member);
	}
	return 0;
}

int fleet_members(struct job *job, struct members *out, struct error *err)
{
	*out = (struct members){0};
	return add_members(job, true, out, err) < 0 ? -1 : add_members(job, false, out, err);
}

static int plan_stack(const struct problem *problem, const struct host *host, struct lock *out,
		      struct error *err)
{
	struct catalog quiet = *problem->catalog;
	struct problem stack = *problem;

	quiet.reporter = NULL;
	stack.catalog = &quiet;
	stack.scope = SCOPE_STACK;
	stack.host = host;
	stack.locked = NULL;
	return plan_make(&stack, out, err);
}

static const char *name_of(struct arena *arena, const struct member *member)
{
	struct strings parts = {0};

	if (text_equal(member->option, "--gpu"))
		return arena_printf(arena, "the %s", gpu_label(arena, member->host.gpus.items));
	VEC_EACH(gpu, &member->host.gpus)
		VEC_PUSH(arena, &parts, gpu_label(arena, gpu));
	if (member->host.driver)
		VEC_PUSH(arena, &parts, arena_printf(arena, "driver %s", member->host.driver));
	return arena_printf(arena, "%s (%s)", member->value,
			    parts.count ? strings_join(arena, &parts, ", ") : "no GPU");
}

static const char *offer_set(struct job *job, const struct member *member, cJSON *sets)
{
	const struct stack *stack = &member->lock.stack;
	struct arena *arena = job->arena;
	cJSON *item = json_append(sets);

	json_put(item, "machine", member->value);
	cJSON_AddItemToObject(item, "stack", lock_stack_json(arena, &member->lock));
	return arena_printf(arena, "%s %s takes torch %s (%s).", member->option,
			    text_shell_word(arena, member->value), stack->torch, stack->variant);
}

static void tell_conflict(struct job *job, const struct member *a, const struct member *b,
			  struct error *err)
{
	cJSON *sets = cJSON_AddArrayToObject(job->result, "sets");
	const char *first = offer_set(job, a, sets), *second = offer_set(job, b, sets);

	error_set(err, STATUS_PROBLEM, err->cause,
		  "no one build of torch runs on both %s and %s\n%s\n%s", name_of(job->arena, a),
		  name_of(job->arena, b), first, second);
	error_advice(err, "Install for each apart, with a --prefix and a --lock of its own.");
}

void explain_fleet(struct job *job, const struct problem *problem, struct error *err)
{
	struct members members;
	struct error failure;
	struct lock together;

	if (fleet_members(job, &members, &failure) < 0 || members.count < 2 ||
	    plan_stack(problem, problem->host, &together, &failure) == 0)
		return;
	/* Where the request is beyond one machine even alone, the refusal already names its GPU. */
	VEC_EACH(member, &members)
		if (plan_stack(problem, &member->host, &member->lock, &failure) < 0 ||
		    !member->lock.stack.torch)
			return;
	for (size_t i = 0; i < members.count; i++) {
		for (size_t j = i + 1; j < members.count; j++) {
			struct host pair = {0};

			if (host_join(job->arena, &pair, &members.items[i].host, &failure) == 0 &&
			    host_join(job->arena, &pair, &members.items[j].host, &failure) == 0 &&
			    plan_stack(problem, &pair, &together, &failure) < 0) {
				tell_conflict(job, &members.items[i], &members.items[j], err);
				return;
			}
		}
	}
}
