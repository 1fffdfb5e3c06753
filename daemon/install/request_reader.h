/*
 * Turns a command's operands, options and files into a request. Files are read first, since they
 * can name indexes. Paths and URLs get their package names last, since that takes the sources.
 */
#pragma once

#include "install/context.h"
#include "install/result.h"
#include "project/manifests.h"

/* request_files.c */

/*
 * Gathers the operands, and what the files that -r and -c name ask for. It needs no open context.
 */
int request_read_files(struct context *context, struct project_needs *out, struct error *err);
/* The same for -c alone. Both include what pip and uv are set to do. */
int request_read_constraints(struct context *context, struct project_needs *out, struct error *err);
/*
 * Adds the indexes that files name to the context's settings. An open context gets a new catalog.
 */
int request_adopt_sources(struct context *context, const struct project_needs *needs,
			  struct error *err);
/* What --extra and --group name. */
struct project_choice project_parts_wanted(struct context *context);
/* Fails if they name something that the files did not offer. */
int project_parts_check(struct context *context, const struct project_choice *offered,
			struct error *err);
/*
 * For a request with no package: fails if files were read for it, unless there is a lock to repeat.
 */
int project_files_check_empty(struct context *context, const struct project_needs *asked,
			      struct error *err);

/* inherited_options.c: adds the settings of pip and uv that envd honours, and warns of the rest. */
int inherited_options_read(struct context *context, struct project_needs *needs, struct error *err);

/* request_reader.c. These need the context's catalog. */

/* The request that the needs and the options make together. */
int request_from_needs(struct context *context, struct project_needs *asked, struct request *out,
		       struct nearby_code *nearby, struct error *err);
/* The request that the options alone make, -c among them. */
int request_from_options(struct context *context, struct request *out, struct nearby_code *nearby,
			 struct error *err);
/* The request for one requirement, path or URL. */
int request_for_source(struct context *context, const char *text, struct request *out,
		       struct error *err);

/* Adds what the needs say of Python and of CUDA. A Python that the request has already stays. */
int request_add_interpreter(struct context *context, struct project_needs *asked,
			    struct request *out, struct error *err);
/* Adds what --build-env says. */
int request_add_build_variables(struct context *context, struct request *out, struct error *err);
/* As in pip, "--upgrade NAME" also asks for a package that is neither locked nor in `known`. */
void request_add_upgrades(struct context *context, const struct locked_set *earlier,
			  const struct map *known, struct request *request);
/* Marks the request's names as the user's own, which outrank a project's files and its era. */
void request_note_typed(struct context *context, struct request *request);
/* Warns of what the files ask for and envd cannot do. */
void request_warn_of_unmet(struct context *context, const struct project_needs *needs);

/* nearby_code.c */

/*
 * Looks for native code beside the requirements `files`, and in the folders that the request
 * installs. Code that compiles at import marks the request.
 */
int nearby_code_find(struct arena *arena, const struct strings *files, struct request *request,
		     struct nearby_code *out, struct error *err);
/* After an install: says how to build those extensions, and how to reach the prefix's compilers. */
void nearby_code_tell(const struct context *context, const struct install_result *result);
