/* The files that make a folder an environment. They form a fileset, whose id is their hash. */
#include "base/file.h"
#include "base/hash.h"
#include "env/fileset.h"

/*
 * The RPATH of conda's python finds the prefix's libstdc++ for most modules, but the loader ignores
 * it for a module that has a RUNPATH. That module would load the system's libstdc++, which all
 * later ones would then have to use.
 */
#define PRELOAD_PTH                                                                                \
	"# Loads this prefix's C++ library before a module can load the system's older one.\n"     \
	"import os, sys; cxx = sys.base_prefix + '/lib/libstdc++.so.6'; "                          \
	"os.path.exists(cxx) and __import__('_ctypes').dlopen(cxx)\n"

static void add_link(struct arena *arena, struct fileset *fileset, const char *path, const char *to)
{
	VEC_PUSH(arena, &fileset->items,
		 (struct item){.kind = ITEM_LINK, .path = path, .content = slice_of(to)});
}

/* VS Code passes over a version in pyvenv.cfg that has fewer than three parts. */
static const char *python_release(const struct env_spec *spec)
{
	VEC_EACH(package, &spec->packages)
		if (package->kind == ENV_CONDA && text_equal(package->name, "python"))
			return package->version;
	return spec->base_version ? spec->base_version : spec->python_version;
}

static void add_python(const struct target *target, struct fileset *fileset,
		       const struct env_spec *spec)
{
	struct arena *arena = target->arena;
	const char *version = target->python_version, *home = "";

	if (spec->base_python) {
		/* Resolved, since it may be another venv's link. */
		const char *real = path_absolute(arena, spec->base_python);

		home = arena_printf(arena, "home = %s\n", path_parent(arena, real));
		add_link(arena, fileset, "bin/python", real);
		add_link(arena, fileset, "bin/python3", "python");
		add_link(arena, fileset, arena_printf(arena, "bin/python%s", version), "python");
		add_link(arena, fileset, "lib64", "lib");
	} else {
		fileset_add_text(arena, fileset,
				 path_join(arena, target->site_packages, "00-envd.pth"),
				 PRELOAD_PTH);
	}
	/* With no `home` the prefix is its own base, and this file still turns ~/.local off. */
	fileset_add_text(arena, fileset, "pyvenv.cfg",
			 arena_printf(arena,
				      "%sinclude-system-site-packages = false\nversion = %s\n",
				      home, python_release(spec)));
}

struct fileset *venv_plan(const struct target *target, const struct env_spec *spec)
{
	struct arena *arena = target->arena;
	struct fileset *fileset = NEW(arena, struct fileset);
	struct buffer everything = {.arena = arena};

	*fileset = (struct fileset){.name = "envd", .version = "0", .rank = RANK_VENV};
	activation_plan(target, spec, fileset);
	if (target->python) {
		fileset_add_text(arena, fileset, ".gitignore", "*\n");
		add_python(target, fileset, spec);
		bridges_plan(target, spec, fileset);
		preloads_plan(target, spec, fileset);
	}
	VEC_EACH(link, &spec->links)
		add_link(arena, fileset, link->path, link->target);
	VEC_EACH(item, &fileset->items)
		buffer_printf(&everything, "%s\n%s\n", item->path, item->content.data);
	fileset->id = sha256_of(arena, buffer_slice(&everything));
	return fileset;
}
