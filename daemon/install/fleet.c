/* When no one set serves a fleet: which two of its machines are at odds, and what each can run. */
#include "base/file.h"
#include "compat/host.h"
#include "install/planning.h"
#include "plan/plan.h"

static int add_member(struct context *context, struct fleet_member member,
		      struct host_options alone, struct fleet *out, struct error *err)
{
	alone.glibc = context->options.hosts.glibc;
	if (host_choose(context->arena, context->matrix, &context->detection, &alone, NULL,
			&member.host, err) < 0)
		return -1;
	member.host.is_cpu_by_choice = false;
	VEC_PUSH(context->arena, out, member);
	return 0;
}

int fleet_members(struct context *context, struct fleet *out, struct error *err)
{
	const struct host_options *all = &context->options.hosts;
	/* Beside --gpu, --driver describes only those GPUs' machines. */
	const char *driver = all->gpus.count ? NULL : all->driver;

	*out = (struct fleet){0};
	if (context_learn_nodes(context, err) < 0)
		return -1;
	VEC_EACH(file, &all->files)
		if (add_member(
			    context,
			    (struct fleet_member){"--host", *file,
						  .name = **file == '/' ? path_name(*file) : *file},
			    (struct host_options){.files = {.items = file, .count = 1},
						  .driver = driver},
			    out, err) < 0)
			return -1;
	VEC_EACH(gpu, &all->gpus)
		if (add_member(context, (struct fleet_member){"--gpu", *gpu, .name = *gpu},
			       (struct host_options){.gpus = {.items = gpu, .count = 1},
						     .driver = all->driver},
			       out, err) < 0)
			return -1;
	VEC_EACH(kind, &context->nodes)
		if (add_member(context,
			       (struct fleet_member){"--partition", kind->name, .name = kind->name},
			       (struct host_options){.nodes = {.items = &kind->host, .count = 1},
						     .driver = driver},
			       out, err) < 0)
			return -1;
	if (!all->cpu || !context->options.each)
		return 0;
	return add_member(context, (struct fleet_member){"--cpu", "cpu", .name = "cpu"},
			  (struct host_options){.cpu = true}, out, err);
}

static int plan_stack(const struct problem *problem, const struct host *host, struct plan *out,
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

static const char *name_of(struct arena *arena, const struct fleet_member *member)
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

static const char *offer_set(struct context *context, const struct fleet_member *member,
			     struct install_result *result)
{
	const struct stack *stack = &member->plan.set.stack;
	struct arena *arena = context->arena;

	VEC_PUSH(arena, &result->conflict, (struct lone_stack){member->value, member->plan.set});
	return arena_printf(arena, "%s %s takes torch %s (%s).", member->option,
			    text_shell_word(arena, member->value), stack->torch, stack->variant);
}

static void tell_conflict(struct context *context, const struct fleet_member *a,
			  const struct fleet_member *b, struct install_result *result,
			  struct error *err)
{
	const char *first = offer_set(context, a, result), *second = offer_set(context, b, result);

	error_set(err, STATUS_PROBLEM, err->cause,
		  "no one build of torch runs on both %s and %s\n%s\n%s",
		  name_of(context->arena, a), name_of(context->arena, b), first, second);
	error_advice(err, "Add --each, which gives each machine a set of its own in one lock.");
}

void explain_fleet(struct context *context, const struct problem *problem,
		   struct install_result *result, struct error *err)
{
	struct fleet members;

	struct plan together;

	if (fleet_members(context, &members, IGNORE_ERROR) < 0 || members.count < 2 ||
	    plan_stack(problem, problem->host, &together, IGNORE_ERROR) == 0)
		return;
	/* Where the request is beyond one machine even alone, the refusal already names its GPU. */
	VEC_EACH(member, &members)
		if (plan_stack(problem, &member->host, &member->plan, IGNORE_ERROR) < 0 ||
		    !member->plan.set.stack.torch)
			return;
	for (size_t i = 0; i < members.count; i++) {
		for (size_t j = i + 1; j < members.count; j++) {
			struct host pair = {0};

			if (host_join(context->arena, &pair, &members.items[i].host,
				      IGNORE_ERROR) == 0 &&
			    host_join(context->arena, &pair, &members.items[j].host,
				      IGNORE_ERROR) == 0 &&
			    plan_stack(problem, &pair, &together, IGNORE_ERROR) < 0) {
				tell_conflict(context, &members.items[i], &members.items[j], result,
					      err);
				return;
			}
		}
	}
}
