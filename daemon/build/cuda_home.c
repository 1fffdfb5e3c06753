#include "build/cuda_home.h"

#include <stdio.h>

#include "base/file.h"
#include "build/wheel_build.h"

/* These tell CUDA's files from the others in a shared folder, such as /usr/bin. */
#define PROGRAMS "@(nv*|__nvcc*|cu@(da*|obj*|++*)|ptxas|fatbinary|bin2c|tileiras|crt)"
#define LIBRARIES "@(lib@(cu|nv|npp)*|stubs)"
#define HEADERS                                                                                    \
	"@(cu!(rl|rses*)|nv*|npp*|crt|thrust|cccl|cooperative_groups*|fat[bB]inary*|sm_*|mma.h|"   \
	"@(builtin|channel|common|device|driver|host|library|math|surface|texture|vector)_*)"

enum {
	DEPTH_LIMIT = 32 /* links to folders are followed, and may form a loop */
};

/* The entries of the folder `from` that match `names` go into the folder `to` of the home. */
struct link_rule {
	const char *from, *names, *to;
};

static const struct link_rule debian_rules[] = {
	{"usr/lib/nvidia-cuda-toolkit/bin", "@(nvcc|crt)", "bin"},
	{"usr/lib/nvidia-cuda-toolkit/bin", "cicc", "nvvm/bin"},
	{"usr/lib/nvidia-cuda-toolkit/libdevice", "*", "nvvm/libdevice"},
	{"usr/bin", PROGRAMS, "bin"},
	{"usr/include", HEADERS, "include"},
	{"usr/lib/x86_64-linux-gnu", LIBRARIES, "lib64"},
	{"usr/lib/aarch64-linux-gnu", LIBRARIES, "lib64"},
	{0},
};

static const struct link_rule conda_rules[] = {
	{"bin", PROGRAMS, "bin"},
	{"nvvm", "*", "nvvm"},
	{"targets/x86_64-linux/include", "*", "include"},
	{"targets/x86_64-linux/lib", LIBRARIES, "lib64"},
	{"targets/sbsa-linux/include", "*", "include"},
	{"targets/sbsa-linux/lib", LIBRARIES, "lib64"},
	{0},
};

static const struct link_rule nvidia_rules[] = {
	{"bin", PROGRAMS, "bin"},      {"nvvm", "*", "nvvm"},       {"include", "*", "include"},
	{"lib64", LIBRARIES, "lib64"}, {"lib", LIBRARIES, "lib64"}, {0},
};

/* Links the matching entries into `to`. An existing name stays, and a dangling link is skipped. */
static int link_entries(const char *from, const char *names, const char *to, int depth,
			struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct strings entries;

	if (!path_is_folder(from) || depth > DEPTH_LIMIT)
		return 0;
	if (folder_list(scratch, from, &entries, err) < 0 || folder_make(to, err) < 0)
		return -1;
	VEC_EACH(name, &entries) {
		const char *source = path_join(scratch, from, *name);
		const char *target = path_join(scratch, to, *name);

		if (!path_matches(names, *name) || access(source, F_OK) < 0)
			continue;
		if (link_entries(source, "*", target, depth + 1, err) < 0)
			return -1;
		if (!path_exists(target) && symlink(source, target) < 0)
			return error_errno(err, "cannot create '%s'", target);
	}
	return 0;
}

static int apply(struct arena *arena, const struct link_rule *rules, const char *tree,
		 const char *home, struct error *err)
{
	for (const struct link_rule *rule = rules; rule->from; rule++)
		if (link_entries(path_join(arena, tree, rule->from), rule->names,
				 path_join(arena, home, rule->to), 0, err) < 0)
			return -1;
	return 0;
}

static int add_archive(struct arena *arena, const char *tree, const char *home, struct error *err)
{
	struct strings top;

	if (apply(arena, nvidia_rules, tree, home, err) < 0 ||
	    folder_list(arena, tree, &top, err) < 0)
		return -1;
	if (top.count != 1 || text_equal(top.items[0], "nvvm"))
		return 0;
	return apply(arena, nvidia_rules, path_join(arena, tree, top.items[0]), home, err);
}

/* What is installed on a machine may be in any of the other layouts. */
static int add_installed(struct arena *arena, const char *tree, const char *home, struct error *err)
{
	const char *debian = strstr(tree, "/usr/lib/nvidia-cuda-toolkit");

	if (debian)
		return apply(arena, debian_rules,
			     arena_printf(arena, "%.*s/", (int)(debian - tree), tree), home, err);
	if (path_exists(path_join(arena, tree, "lib/nvidia-cuda-toolkit")))
		return apply(arena, debian_rules, path_parent(arena, tree), home, err);
	if (path_exists(path_join(arena, tree, "conda-meta")) &&
	    path_exists(path_join(arena, tree, "targets")))
		return apply(arena, conda_rules, tree, home, err);
	return apply(arena, nvidia_rules, tree, home, err);
}

static int add_tree(struct arena *arena, enum toolkit_layout layout, const char *tree,
		    const char *home, struct error *err)
{
	switch (layout) {
	case TOOLKIT_DEBIAN:
		return apply(arena, debian_rules, tree, home, err);
	case TOOLKIT_CONDA:
		return apply(arena, conda_rules, tree, home, err);
	case TOOLKIT_REDIST:
		return add_archive(arena, tree, home, err);
	case TOOLKIT_LOCAL:
		break;
	}
	return add_installed(arena, tree, home, err);
}

static int check_complete(struct arena *arena, const struct cuda_toolkit *toolkit, const char *home,
			  struct error *err)
{
	static const char *const required[] = {"bin/nvcc", "include/cuda_runtime.h"};

	for (size_t i = 0; i < COUNT_OF(required); i++)
		if (!path_exists(path_join(arena, home, required[i])))
			return error_set(err, STATUS_BUILD, CAUSE_TOOLKIT_MISSING,
					 "the CUDA toolkit in '%s' has no %s",
					 strings_join(arena, &toolkit->trees, "', '"),
					 path_name(required[i]));
	return 0;
}

/*
 * nvcc reads the profile beside the name that it was called by, without following a link. So ours
 * replaces the toolkit's, which has the paths of its own layout.
 */
static int wrap_nvcc(struct arena *arena, const char *home, struct error *err)
{
	const char *nvcc = path_join(arena, home, "bin/nvcc");

	if (rename(nvcc, path_join(arena, home, "bin/nvcc.real")) < 0)
		return error_errno(err, "cannot rename '%s'", nvcc);
	if (file_write(nvcc, shim_text("nvcc.sh"), 0777, err) < 0)
		return -1;
	return file_write(path_join(arena, home, "bin/nvcc.profile"), shim_text("nvcc.profile"),
			  0666, err);
}

int cuda_home_assemble(struct arena *arena, const struct cuda_toolkit *toolkit, const char *prefix,
		       const char *home, struct error *err)
{
	if (torch_libraries_link(prefix, path_join(arena, home, "lib64"), err) < 0)
		return -1;
	VEC_EACH(tree, &toolkit->trees)
		if (add_tree(arena, toolkit->layout, *tree, home, err) < 0)
			return -1;
	if (check_complete(arena, toolkit, home, err) < 0)
		return -1;
	return wrap_nvcc(arena, home, err);
}
