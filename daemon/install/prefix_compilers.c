#include "install/prefix_compilers.h"

#include "base/file.h"
#include "build/port.h"
#include "build/workspace.h"
#include "install/build_run.h"

#define TOOLCHAIN_FOLDER ".envd/toolchain"
/* Written last: the toolchain's identity, and then its files, one a line. */
#define INVENTORY "inventory"
#define COMPILED_AT_IMPORT "extensions"

enum {
	INVENTORY_LIMIT = 64 << 20
};

static const char *in_toolchain(struct arena *arena, const char *prefix, const char *name)
{
	return arena_printf(arena, "%s/" TOOLCHAIN_FOLDER "%s%s", prefix, *name ? "/" : "", name);
}

static void add_identity(struct arena *arena, cJSON *inputs, const struct locked_package *package)
{
	if (package)
		json_put(inputs, locked_reference(arena, package->name, package->kind),
			 package->artifact.sha256 ? package->artifact.sha256
						  : package->artifact.path);
}

/* torch and Python count too, since what was compiled at import goes with the toolchain. */
static const char *identity_of(struct catalog *catalog, const struct locked_set *set,
			       const char *prefix)
{
	struct arena *arena = catalog->arena;
	cJSON *inputs = json_new(arena);

	json_put(inputs, "porting", port_rows_digest(arena, catalog->matrix, set->stack.torch));
	json_put(inputs, "prefix", prefix);
	json_put(inputs, "shims", build_shims_digest(arena));
	json_put(inputs, "nvcc_origin", set->toolchain.nvcc_origin);
	json_put(inputs, "gcc_origin", set->toolchain.gcc_origin);
	cJSON_AddItemToObject(inputs, "stack", locked_stack_json(arena, set));
	add_identity(arena, inputs, locked_find(&set->packages, PYTHON, LOCKED_NATIVE));
	add_identity(arena, inputs, locked_find(&set->packages, TORCH, LOCKED_PYTHON));
	VEC_EACH(part, &set->toolchain.packages)
		add_identity(arena, inputs, part);
	return sha256_of(arena, slice_of(json_canonical(arena, inputs)));
}

static struct build_spec describe(struct catalog *catalog, const struct locked_set *set,
				  const char *prefix)
{
	return (struct build_spec){
		.name = "the environment's compilers",
		.prefix = prefix,
		.torch_version = set->stack.torch,
		.targets = set->stack.targets,
		.matrix = catalog->matrix,
		.reporter = catalog->reporter,
	};
}

void compilers_expose(struct catalog *catalog, const struct locked_set *set, const char *prefix,
		      struct env_spec *spec)
{
	struct arena *arena = catalog->arena;
	const struct build_spec work = describe(catalog, set, prefix);
	const struct workspace space = workspace_for_prefix(
		arena, &work, in_toolchain(arena, prefix, ""), set->toolchain.nvcc);

	if (!set->toolchain.is_installed)
		return;
	VEC_PUSH(arena, &spec->programs, path_join(arena, space.root, "bin"));
	if (space.cuda_home)
		VEC_PUSH(arena, &spec->programs, path_join(arena, space.cuda_home, "bin"));
	VEC_EACH(variable, &space.environment)
		strings_set_variable(arena, &spec->variables, *variable);
	strings_set_variable(
		arena, &spec->variables,
		arena_printf(arena, "TORCH_EXTENSIONS_DIR=%s/" COMPILED_AT_IMPORT, space.root));
}

const char *compilers_cuda_home(struct catalog *catalog, const struct locked_set *set,
				const char *prefix)
{
	const struct build_spec work = describe(catalog, set, prefix);

	if (!set->toolchain.is_installed)
		return NULL;
	return workspace_for_prefix(catalog->arena, &work, in_toolchain(catalog->arena, prefix, ""),
				    set->toolchain.nvcc)
		.cuda_home;
}

void compilers_hide_active(struct arena *arena)
{
	static const char *const searched[] = {"PATH", "CUDA_HOME", "CUDA_PATH"};

	for (size_t i = 0; i < COUNT_OF(searched); i++) {
		const char *value = getenv(searched[i]);
		struct strings folders, kept = {0};

		if (!value || !strstr(value, "/" TOOLCHAIN_FOLDER "/"))
			continue;
		folders = strings_split(arena, value, ":");
		VEC_EACH(folder, &folders)
			if (!strstr(*folder, "/" TOOLCHAIN_FOLDER "/"))
				VEC_PUSH(arena, &kept, *folder);
		if (kept.count)
			setenv(searched[i], strings_join(arena, &kept, ":"), 1);
		else
			unsetenv(searched[i]);
	}
}

bool compilers_are_current(struct catalog *catalog, const struct locked_set *set,
			   const char *prefix)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const char *root = in_toolchain(scratch, prefix, "");
	struct slice inventory, line;

	if (!set->toolchain.is_installed)
		return !path_exists(root);
	inventory =
		file_read_or_empty(scratch, path_join(scratch, root, INVENTORY), INVENTORY_LIMIT);
	if (!slice_next(&inventory, '\n', &line) ||
	    !slice_is(line, identity_of(catalog, set, prefix)))
		return false;
	while (slice_next(&inventory, '\n', &line))
		if (!path_exists(path_join(scratch, root, slice_dup(scratch, line))))
			return false;
	return true;
}

/* A toolkit's links lead into the store, which may lose it. Each becomes the file itself. */
static int take_from_store(struct catalog *catalog, const char *cuda_home, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const char *store = path_join(
		scratch, path_absolute(scratch, catalog_home_path(catalog, "store", "")), "");
	struct strings names;

	if (tree_list(scratch, cuda_home, &names, err) < 0)
		return -1;
	VEC_EACH(name, &names) {
		const char *place = path_join(scratch, cuda_home, *name);
		const char *file = path_absolute(scratch, place);

		if (!text_starts(file, store))
			continue;
		if (unlink(place) < 0)
			return error_errno(err, "cannot replace '%s'", place);
		if (env_take_stored(file, place, err) < 0)
			return -1;
	}
	return 0;
}

static int write_inventory(const char *root, const char *identity, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct strings names;

	if (tree_list(scratch, root, &names, err) < 0 || env_sync_tree(root, NULL, err) < 0)
		return -1;
	if (file_publish(path_join(scratch, root, INVENTORY),
			 slice_of(arena_printf(scratch, "%s\n%s\n", identity,
					       strings_join(scratch, &names, "\n"))),
			 err) < 0)
		return -1;
	return env_sync_path(root, err);
}

int compilers_install(struct catalog *catalog, const struct locked_set *set, const char *prefix,
		      struct error *err)
{
	struct arena *arena = catalog->arena;
	const char *root = in_toolchain(arena, prefix, "");
	struct build_spec work = describe(catalog, set, prefix);
	struct workspace space = workspace_for_prefix(arena, &work, root, set->toolchain.nvcc);

	if (compilers_are_current(catalog, set, prefix))
		return 0;
	if (tree_remove(root) < 0)
		return error_errno(err, "cannot remove '%s'", root);
	if (!set->toolchain.is_installed)
		return 0;
	if (!path_suits_compilers(root))
		report_warning(catalog->reporter, "awkward-prefix",
			       "torch and nvcc may misread the path '%s' when they compile at "
			       "import; if so, choose a --prefix with no spaces or punctuation",
			       prefix);
	if (build_prepare_toolchain(catalog, set, (struct fetch_list){0}, set->toolchain.nvcc,
				    path_join(arena, root, "conda"), &work, err) < 0 ||
	    workspace_write_tools(arena, &work, &space, err) < 0 ||
	    (space.cuda_home && take_from_store(catalog, space.cuda_home, err) < 0))
		return -1;
	return write_inventory(root, identity_of(catalog, set, prefix), err);
}
