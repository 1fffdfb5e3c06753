#include "build/confined.h"

#include "build/sandbox.h"

int confined_command(struct arena *arena, const struct confinement *confinement,
		     struct strings *words, struct strings *environment, struct error *err)
{
	const struct build_job job = {
		.name = "the project's imports",
		.prefix = confinement->prefix,
		.readable = confinement->readable,
		.sandbox = confinement->wish == SANDBOX_OFF ? SANDBOX_OFF : SANDBOX_REQUIRE};
	struct workspace space = {.root = confinement->scratch, .project = confinement->scratch};

	VEC_PUSH(arena, &space.environment,
		 arena_printf(arena, "PATH=%s/bin:/usr/bin:/bin", confinement->prefix));
	if (confinement->scratch)
		VEC_PUSH(arena, &space.environment,
			 arena_printf(arena, "HOME=%s", confinement->scratch));
	VEC_PUSH(arena, &space.environment, "LC_ALL=C.UTF-8");
	*environment = space.environment;
	return sandbox_command(arena, &job, &space, words, err);
}
