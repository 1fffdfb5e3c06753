/*
 * Reading a recipe, which is kept as its JSON document. A "row" is an item of its "sources" or its
 * "prebuilt". A NULL recipe or row says nothing. Results belong to the document or the arena.
 *
 * docs/reference/builds.md describes the common keys. These are the others of a recipe:
 *
 *   aliases, summary    its other names, and what it is
 *   cuda, cpu           it is CUDA code; it can also be had without a GPU
 *   constrains          limits on other packages, which hold only if something asks for them
 *   compiles_at_import  the environment needs the compilers
 *   modules             Python files that its build leaves out, each with a "name". An import
 *                       reads them from the folder of the recipe's name beside the file.
 *   wheel_label         the label of its wheels, by which a pin with a label chooses torch
 *   instead             for a recipe with no rows, what to tell someone who asks for it
 *
 * A source adds its own imports, requires, build_requires, headers, variables and
 * compiles_at_import to the recipe's. A variable may also hold {archs|digits} and {gpu}.
 *
 *   version       the one that --stack plans with, and that "built" speaks of
 *   releases      with "git", the versions that a "ref" such as "v{version}" serves
 *   pypi          the project that has "file", if its name is not the recipe's
 *   built         the ranges of torch that it has really been built against, best first
 *   unported      the range of torch that needs no porting, which is tried after those
 *   subdirectory  where its setup.py is
 *   caveat        a warning for the plan
 *   cpu_only      it builds no GPU code
 *
 * A prebuilt row has a "site" of wheel_sites and a "path" to a page or a wheel, or else "pypi" for
 * a project with the CUDA variant in its name. Both may hold {version}, {torch}, {torch_minor},
 * {variant}, {cuda_major}, {cxx11_abi}, {python} and {machine}, and "|digits" drops the dots.
 *
 *   variants   torch's variants, in place of a range of "cuda"
 *   versions   releases that no index lists
 *   glibc_min  the oldest glibc that the wheels load with
 *   machine    x86_64 unless it is given
 */
#pragma once

#include "db/matrix.h"

/* The source with this label, or NULL. */
const cJSON *recipe_source(const cJSON *recipe, const char *label);
/* The first source on the Python index whose releases hold the version, or NULL. */
const cJSON *recipe_index_source(const cJSON *recipe, const char *version);
/* Whether the source stands for releases on the Python index. */
bool recipe_source_is_on_index(const cJSON *source);
/* Whether the source is one commit or file, which the recipe's author has seen. */
bool recipe_source_is_pinned(const cJSON *source);
/* Whether this version of the source has really been built against this torch. */
bool recipe_source_was_built(const cJSON *source, const char *version, const char *torch);

/* Whether the project of its name on the Python index is this extension. */
bool recipe_is_on_index(const cJSON *recipe);
bool recipe_needs_gpu(const cJSON *recipe);
/* Whether building the source gives GPU code, if it has any and there is a GPU. */
bool recipe_compiles_ahead(const cJSON *recipe, const cJSON *source);
/* False for a release that is no extension, or another program under the same name. */
bool recipe_covers(const cJSON *recipe, const char *version);

/* The recipe's list under the key, followed by the row's. */
struct strings recipe_list(struct arena *arena, const cJSON *recipe, const cJSON *row,
			   const char *key);
/* "NAME=VALUE" for a build. One that names {archs} or {gpu} is left out without targets. */
struct strings recipe_variables(struct arena *arena, const cJSON *recipe, const cJSON *source,
				const struct capabilities *targets);
/* The content of an item of "modules"; its data is NULL where the source has to supply it. */
struct slice recipe_module(const cJSON *recipe, const cJSON *module);

/* What the address of prebuilt wheels may depend on. */
struct wheel_choice {
	const char *version; /* of the extension, with no label */
	const struct torch_build *torch;
	const char *python; /* "3.9" */
};

/* Fills in {version}, {torch} and the rest. Any other brace stays. */
NEVER_NULL const char *recipe_address(struct arena *arena, const char *template,
				      const struct wheel_choice *choice);
