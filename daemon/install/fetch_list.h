/* Locked packages to be fetched or built, each with its place in the store once it has one. */
#pragma once

#include "env/env.h"
#include "lock/lock.h"
#include "sources/interpreter.h"
#include "sources/locate.h"

struct fetch_item {
	struct locked_package *package;
	const struct store_entry *entry; /* NULL until then */
};

struct fetch_list VEC(struct fetch_item);

/* Adds all but this machine's own Python. */
void fetch_list_add(struct arena *arena, struct fetch_list *list,
		    const struct locked_packages *packages);
/*
 * Adds a ready-made package that has no entry yet to `wanted`, which then points into the item's
 * list. So that list must not grow afterwards.
 */
void fetch_item_want(struct arena *arena, struct fetch_item *item, struct wanted_artifacts *wanted);
int fetch_list_download(struct catalog *catalog, const struct fetch_list *list, struct error *err);

/*
 * Describes a prefix of these packages, with the set's Python. Each item needs a hash or an entry.
 */
int fetch_list_env_spec(struct catalog *catalog, const struct locked_set *set,
			const struct fetch_list *list, struct env_spec *out, struct error *err);
struct env_package fetch_item_for_env(const struct fetch_item *item);
/* The interpreter of this machine that the set names; NULL in *out when a package supplies it. */
int find_base_python(struct catalog *catalog, const struct locked_set *set,
		     const struct interpreter **out, struct error *err);

/* Adds what a build's own prefix and toolchain are made of. */
void fetch_list_add_build_inputs(struct arena *arena, struct fetch_list *list,
				 const struct locked_set *set, const struct locked_build *build);
/*
 * The ready-made packages that a sync needs once the set's wheels are built. An editable is built
 * wherever it is installed, so what it is built with counts.
 */
struct fetch_list fetch_list_for_sync(struct arena *arena, const struct locked_set *set);
/* Fetches the files whose index states no hash, since build keys and prefixes go by hashes. */
int fetch_missing_hashes(struct catalog *catalog, const struct locked_set *set, struct error *err);
