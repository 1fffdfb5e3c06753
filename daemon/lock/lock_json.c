/* A lock as JSON, in both directions. */
#include "base/file.h"
#include "formats/text/units.h"
#include "lock/lock.h"

enum {
	FORMAT_OF_ONE_SET = 1,
	FORMAT_OF_SETS = 2,
	MOST_SETS = 256,
};

static void put_flag(cJSON *object, const char *key, bool value)
{
	if (value)
		cJSON_AddTrueToObject(object, key);
}

static void put_count(cJSON *object, const char *key, int64_t value)
{
	if (value)
		cJSON_AddNumberToObject(object, key, (double)value);
}

static void put_capabilities(struct arena *arena, cJSON *object, const char *key,
			     const struct capabilities *list)
{
	const struct strings texts = capabilities_texts(arena, list);

	json_put_strings(object, key, &texts);
}

static void put_packages(cJSON *object, const char *key, const struct locked_packages *packages);

static void put_build(cJSON *object, const struct locked_build *build)
{
	json_put(object, "recipe", build->recipe);
	json_put(object, "label", build->label);
	json_put(object, "subdirectory", build->subdirectory);
	json_put(object, "key", build->key);
	put_flag(object, "torch", build->uses_torch);
	put_flag(object, "cuda", build->uses_cuda);
	put_flag(object, "toolchain", build->uses_toolchain);
	json_put_strings(object, "uses", &build->uses);
	put_packages(object, "requires", &build->requires);
	json_put(object, "tools_date", build->tools_date);
	if (build->libraries.count)
		put_packages(object, "libraries", &build->libraries);
}

static void put_packages(cJSON *object, const char *key, const struct locked_packages *packages)
{
	cJSON *array = cJSON_AddArrayToObject(object, key);

	VEC_EACH(package, packages) {
		cJSON *item = json_append(array);

		json_put(item, "name", package->name);
		json_put(item, "version", package->version);
		json_put(item, "kind", locked_kind_name(package->kind));
		json_put(item, "source", package->artifact.source);
		json_put(item, "path", package->artifact.path);
		json_put(item, "sha256", package->artifact.sha256);
		json_put(item, "commit", package->artifact.commit);
		put_flag(item, "editable", package->artifact.is_editable);
		/*
		 * Python indexes give a size or not as they please, and a lock must not vary by
		 * mirror.
		 */
		if (package->kind != LOCKED_PYTHON ||
		    text_equal(package->artifact.source, SOURCE_CONDA))
			put_count(item, "size", package->artifact.size);
		put_count(item, "prefix_bytes", package->artifact.prefix_bytes);
		if (package->needs.count)
			json_put_strings(item, "needs", &package->needs);
		if (package->build)
			put_build(cJSON_AddObjectToObject(item, "build"), package->build);
	}
}

cJSON *locked_stack_json(struct arena *arena, const struct locked_set *set)
{
	const struct stack *stack = &set->stack;
	cJSON *object = stack->torch ? cJSON_CreateObject() : cJSON_CreateNull();

	if (!stack->torch)
		return object;
	json_put(object, "python", set->python);
	json_put(object, "torch", stack->torch);
	json_put(object, "origin", stack->origin);
	json_put(object, "variant", stack->variant);
	json_put_or_null(object, "cuda", stack->cuda);
	json_put_or_null(object, "cuda_runtime", stack->cuda_runtime);
	json_put_or_null(object, "cudnn", stack->cudnn);
	put_capabilities(arena, object, "archs", &stack->archs);
	put_capabilities(arena, object, "targets", &stack->targets);
	json_put_or_null(object, "nvcc", set->toolchain.nvcc);
	json_put_or_null(object, "gcc", set->toolchain.gcc);
	return object;
}

void locked_bridge_to_json(const struct locked_bridge *bridge, cJSON *object)
{
	json_put(object, "name", bridge->name);
	json_put(object, "use", bridge->use);
	json_put(object, "file", bridge->file);
	json_put(object, "user", bridge->user);
}

static void put_set(struct arena *arena, const struct locked_set *set, cJSON *root)
{
	const struct toolchain *toolchain = &set->toolchain;

	json_put(root, "matrix", set->matrix_revision);
	json_put(root, "python", set->python);
	json_put(root, "glibc", set->glibc);
	request_to_json(arena, &set->request, cJSON_AddObjectToObject(root, "request"));
	host_to_json(arena, &set->host, json_append(cJSON_AddArrayToObject(root, "hosts")));
	put_flag(root, "cpu", set->host.is_cpu_by_choice);
	cJSON_AddItemToObject(root, "stack", locked_stack_json(arena, set));
	put_packages(root, "packages", &set->packages);
	if (set->bridges.count)
		cJSON_AddArrayToObject(root, "bridges");
	VEC_EACH(bridge, &set->bridges)
		locked_bridge_to_json(bridge, json_append(json_get(root, "bridges")));
	if (toolchain->gcc) {
		cJSON *object = cJSON_AddObjectToObject(root, "toolchain");

		json_put(object, "nvcc", toolchain->nvcc);
		json_put(object, "nvcc_origin", toolchain->nvcc_origin);
		json_put(object, "gcc", toolchain->gcc);
		json_put(object, "gcc_origin", toolchain->gcc_origin);
		put_flag(object, "installed", toolchain->is_installed);
		put_packages(object, "packages", &toolchain->packages);
	}
}

const char *locked_set_text(struct arena *arena, const struct locked_set *set)
{
	cJSON *root = json_new(arena);

	cJSON_AddNumberToObject(root, "format", FORMAT_OF_ONE_SET);
	put_set(arena, set, root);
	return json_canonical(arena, root);
}

const char *lock_text(struct arena *arena, const struct lock *lock)
{
	cJSON *root, *sets;

	if (lock->count == 1)
		return locked_set_text(arena, lock->items);
	root = json_new(arena);
	cJSON_AddNumberToObject(root, "format", FORMAT_OF_SETS);
	sets = cJSON_AddArrayToObject(root, "sets");
	VEC_EACH(set, lock) {
		cJSON *item = json_append(sets);

		json_put(item, "machine", locked_set_name(arena, set));
		put_set(arena, set, item);
	}
	return json_canonical(arena, root);
}

static const char *text_of_choices(struct arena *arena, const struct locked_set *set)
{
	cJSON *root = json_new(arena), *packages, *package;

	put_set(arena, set, root);
	cJSON_DeleteItemFromObjectCaseSensitive(root, "matrix");
	cJSON_DeleteItemFromObjectCaseSensitive(root, "cpu");
	packages = json_get(root, "packages");
	cJSON_ArrayForEach(package, packages)
		cJSON_DeleteItemFromObjectCaseSensitive(json_get(package, "build"), "key");
	return json_canonical(arena, root);
}

bool locked_sets_are_alike(const struct locked_set *a, const struct locked_set *b)
{
	AUTO_ARENA struct arena *scratch = arena_new();

	return text_equal(text_of_choices(scratch, a), text_of_choices(scratch, b));
}

static bool is_plain_word(const char *text)
{
	return text && *text && *text != '.' && !strchr(text, '/');
}

static bool is_commit(const char *text)
{
	return strlen(text) == 40 && strspn(text, "0123456789abcdef") == 40;
}

static bool is_sound(const struct locked_package *package)
{
	const struct artifact *artifact = &package->artifact;
	const struct locked_build *build = package->build;

	return is_plain_word(package->name) && is_plain_word(package->version) &&
	       artifact->source && artifact->path &&
	       (!artifact->sha256 || sha256_is_valid(artifact->sha256)) &&
	       (!artifact->commit || (build && is_commit(artifact->commit))) &&
	       (!artifact->is_editable || (build && strspn(artifact->path, "/.") &&
					   text_equal(artifact->source, SOURCE_PATH))) &&
	       artifact->size >= 0 && artifact->prefix_bytes >= 0 &&
	       (!build || !build->key || sha256_is_valid(build->key)) &&
	       (!build || !build->subdirectory || path_stays_inside(build->subdirectory));
}

static int get_packages(struct arena *arena, const cJSON *array, bool may_build,
			struct locked_packages *out, struct error *err);

static int get_build(struct arena *arena, const cJSON *object, struct locked_build *out,
		     struct error *err)
{
	*out = (struct locked_build){
		.recipe = json_string(object, "recipe"),
		.label = json_string(object, "label"),
		.subdirectory = json_string(object, "subdirectory"),
		.key = json_string(object, "key"),
		.uses_torch = json_flag(object, "torch"),
		.uses_cuda = json_flag(object, "cuda"),
		.uses_toolchain = json_flag(object, "toolchain"),
		.uses = json_strings(arena, object, "uses"),
		.tools_date = json_string(object, "tools_date"),
	};
	if (out->tools_date && !timestamp_parse(out->tools_date))
		return error_input(err, "a build's 'tools_date' is not a date");
	if (json_get(object, "libraries") &&
	    get_packages(arena, json_get(object, "libraries"), false, &out->libraries, err) < 0)
		return -1;
	return get_packages(arena, json_get(object, "requires"), false, &out->requires, err);
}

static int get_packages(struct arena *arena, const cJSON *array, bool may_build,
			struct locked_packages *out, struct error *err)
{
	const cJSON *item;

	if (!cJSON_IsArray(array))
		return error_input(err, "a list of packages is missing");
	cJSON_ArrayForEach(item, array) {
		struct locked_package package = {
			.name = json_string(item, "name"),
			.version = json_string(item, "version"),
			.artifact = {.source = json_string(item, "source"),
				     .path = json_string(item, "path"),
				     .sha256 = json_string(item, "sha256"),
				     .commit = json_string(item, "commit"),
				     .is_editable = json_flag(item, "editable"),
				     .size = json_integer(item, "size"),
				     .prefix_bytes = json_integer(item, "prefix_bytes")},
			.needs = json_strings(arena, item, "needs"),
		};

		while (package.kind < LOCKED_TOOLCHAIN &&
		       !text_equal(locked_kind_name(package.kind), json_string(item, "kind")))
			package.kind++;
		if (may_build && json_get(item, "build")) {
			package.build = NEW(arena, struct locked_build);
			if (get_build(arena, json_get(item, "build"), package.build, err) < 0)
				return -1;
		}
		if (!text_equal(locked_kind_name(package.kind), json_string(item, "kind")) ||
		    !is_sound(&package))
			return error_input(err, "the entry for '%s' is malformed",
					   json_string_or(item, "name", "?"));
		locked_add(arena, out, package);
	}
	return 0;
}

static int get_stack(struct arena *arena, const cJSON *object, struct stack *out, struct error *err)
{
	*out = (struct stack){
		.torch = json_string(object, "torch"),
		.origin = json_string(object, "origin"),
		.variant = json_string(object, "variant"),
		.cuda = json_string(object, "cuda"),
		.cuda_runtime = json_string(object, "cuda_runtime"),
		.cudnn = json_string(object, "cudnn"),
		.archs = capabilities_parse(arena, json_strings(arena, object, "archs")),
		.targets = capabilities_parse(arena, json_strings(arena, object, "targets")),
	};
	if (out->torch && (!out->origin || !out->variant || !out->cuda != !out->cuda_runtime))
		return error_input(err, "its stack is incomplete");
	return 0;
}

static int get_toolchain(struct arena *arena, const cJSON *object, struct toolchain *out,
			 struct error *err)
{
	if (!object)
		return 0;
	*out = (struct toolchain){
		.nvcc = json_string(object, "nvcc"),
		.nvcc_origin = json_string(object, "nvcc_origin"),
		.gcc = json_string(object, "gcc"),
		.gcc_origin = json_string(object, "gcc_origin"),
		.is_installed = json_flag(object, "installed"),
	};
	if (!out->gcc || !out->gcc_origin || !out->nvcc != !out->nvcc_origin)
		return error_input(err, "its toolchain is incomplete");
	return get_packages(arena, json_get(object, "packages"), false, &out->packages, err);
}

static int get_bridges(struct arena *arena, const cJSON *array, struct locked_bridges *out,
		       struct error *err)
{
	const cJSON *item;

	cJSON_ArrayForEach(item, array) {
		const struct locked_bridge bridge = {
			json_string(item, "name"), json_string(item, "use"),
			json_string(item, "file"), json_string(item, "user")};

		if (!is_plain_word(bridge.name) || !bridge.use != !bridge.file ||
		    locked_bridge(out, bridge.name))
			return error_input(err, "the entry for the bridge '%s' is malformed",
					   json_string_or(item, "name", "?"));
		VEC_PUSH(arena, out, bridge);
	}
	return 0;
}

static int check_references(const struct locked_set *set, struct error *err)
{
	if (!is_plain_word(set->python) || !set->host.machine ||
	    !locked_find(&set->packages, PYTHON, LOCKED_NATIVE))
		return error_input(err, "it names no Python or no host");
	VEC_EACH(package, &set->packages) {
		const struct locked_build *build = package->build;

		if (!build)
			continue;
		if ((build->uses_torch && !set->stack.torch) ||
		    (build->uses_cuda && !set->toolchain.nvcc) ||
		    (build->uses_toolchain && !set->toolchain.gcc))
			return error_input(err, "it lacks what '%s' is built with", package->name);
		VEC_EACH(reference, &build->uses) {
			const struct locked_package *used =
				locked_dereference(&set->packages, *reference);

			if (!used || used->build)
				return error_input(err, "it lacks '%s', which '%s' is built with",
						   *reference, package->name);
		}
	}
	return 0;
}

/* Their names are written into the scripts of activation. */
static int check_variables(struct arena *arena, const struct request *request, struct error *err)
{
	VEC_EACH(entry, &request->variables) {
		const char *flaw = request_variable_flaw(arena, *entry);

		if (flaw)
			return error_input(err, "it cannot set the variable '%.*s': %s",
					   (int)strcspn(*entry, "="), *entry, flaw);
	}
	return 0;
}

static int get_set(struct arena *arena, const cJSON *root, struct locked_set *out,
		   struct error *err)
{
	const cJSON *host, *hosts;

	*out = (struct locked_set){.request = request_from_json(arena, json_get(root, "request")),
				   .matrix_revision = json_string(root, "matrix"),
				   .python = json_string(root, "python"),
				   .glibc = json_string(root, "glibc")};
	hosts = json_get(root, "hosts");
	cJSON_ArrayForEach(host, hosts) {
		struct host member;

		if (host_from_json(arena, host, &member, err) < 0 ||
		    host_join(arena, &out->host, &member, err) < 0)
			return -1;
	}
	out->host.is_cpu_by_choice = json_flag(root, "cpu") && !out->host.gpus.count;
	if (check_variables(arena, &out->request, err) < 0 ||
	    get_stack(arena, json_get(root, "stack"), &out->stack, err) < 0 ||
	    get_packages(arena, json_get(root, "packages"), true, &out->packages, err) < 0 ||
	    get_bridges(arena, json_get(root, "bridges"), &out->bridges, err) < 0 ||
	    get_toolchain(arena, json_get(root, "toolchain"), &out->toolchain, err) < 0)
		return -1;
	return check_references(out, err);
}

static int get_sets(struct arena *arena, const cJSON *array, struct lock *out, struct error *err)
{
	const cJSON *item;

	if (!cJSON_IsArray(array) || !array->child || cJSON_GetArraySize(array) > MOST_SETS)
		return error_input(err, "it needs a list of 1 to %d 'sets'", MOST_SETS);
	cJSON_ArrayForEach(item, array) {
		const char *name = json_string_or(item, "machine", "");
		struct locked_set set;

		if (!*name || lock_find_named(arena, out, name))
			return error_input(err, "each of its sets needs a 'machine' of its own");
		if (get_set(arena, item, &set, err) < 0)
			return error_context(err, "in the set for %s", name);
		set.name = name;
		VEC_PUSH(arena, out, set);
	}
	return 0;
}

int lock_parse(struct arena *arena, const char *text, struct lock *out, struct error *err)
{
	struct locked_set set;
	cJSON *root;

	*out = (struct lock){0};
	if (json_parse(arena, slice_of(text), &root, err) < 0)
		return -1;
	if (json_integer(root, "format") > FORMAT_OF_SETS) {
		error_input(err, "it was written by a newer envd");
		return error_advice(err, "Upgrade envd to use it.");
	}
	if (json_integer(root, "format") == FORMAT_OF_SETS)
		return get_sets(arena, json_get(root, "sets"), out, err);
	if (json_integer(root, "format") != FORMAT_OF_ONE_SET)
		return error_input(err, "it is not a lock of envd's");
	if (get_set(arena, root, &set, err) < 0)
		return -1;
	*out = lock_of(arena, &set);
	return 0;
}
