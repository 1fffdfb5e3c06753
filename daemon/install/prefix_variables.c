#include "install/prefix_variables.h"

static void add_with_needs(struct arena *arena, const struct locked_set *set,
			   const struct locked_package *package, struct map *reached)
{
	if (package && package->kind == LOCKED_NATIVE && !text_equal(package->name, PYTHON) &&
	    map_add_key(arena, reached, package->name))
		VEC_EACH(reference, &package->needs)
			add_with_needs(arena, set, locked_dereference(&set->packages, *reference),
				       reached);
}

/* Those that only conda-forge's Python or torch needs work without their variables. */
static struct map natives_in_use(struct catalog *catalog, const struct locked_set *set)
{
	struct arena *arena = catalog->arena;
	struct map reached = {0};

	VEC_EACH(entry, &set->request.requirements)
		if (request_native_spec(*entry))
			add_with_needs(arena, set,
				       locked_find(&set->packages,
						   request_native_spec(request_entry_name(
							   arena, catalog->matrix, *entry)),
						   LOCKED_NATIVE),
				       &reached);
	VEC_EACH(package, &set->packages)
		if (package->kind == LOCKED_PYTHON &&
		    !text_equal(package->artifact.source, SOURCE_CONDA))
			VEC_EACH(reference, &package->needs)
				add_with_needs(arena, set,
					       locked_dereference(&set->packages, *reference),
					       &reached);
	return reached;
}

static void add_variables(struct arena *arena, const struct strings *variables,
			  struct env_spec *spec)
{
	VEC_EACH(entry, variables)
		if (!request_variable_flaw(arena, *entry))
			strings_set_variable(arena, &spec->variables, *entry);
}

int variables_expose(struct catalog *catalog, const struct locked_set *set, const char *prefix,
		     const struct fetch_list *packages, struct env_spec *spec, struct error *err)
{
	struct arena *arena = catalog->arena;
	const struct map natives = natives_in_use(catalog, set);
	const cJSON *recorded = natives.count ? env_recorded_variables(arena, prefix) : NULL;
	struct VEC(struct fetch_item *) items = {0};
	struct wanted_artifacts wanted = {0};

	VEC_EACH(item, packages) {
		if (item->package->kind != LOCKED_NATIVE || !map_get(&natives, item->package->name))
			continue;
		VEC_PUSH(arena, &items, item);
		/* The record can have been edited, so it only serves once the store has lost the
		 * package. */
		if (!json_get(recorded, item->package->artifact.sha256) ||
		    store_lookup(arena, &catalog->store, item->package->artifact.sha256))
			fetch_item_want(arena, item, &wanted);
	}
	if (artifacts_fetch(catalog, &wanted, err) < 0)
		return -1;
	spec->package_variables = items.count ? json_new(arena) : NULL;
	VEC_EACH(item, &items) {
		const char *id = (*item)->package->artifact.sha256;
		const struct strings own =
			(*item)->entry ? env_package_variables(arena, (*item)->entry, prefix)
				       : json_strings(arena, recorded, id);

		json_put_strings(spec->package_variables, id, &own);
		add_variables(arena, &own, spec);
	}
	add_variables(arena, &set->request.variables, spec);
	return 0;
}
