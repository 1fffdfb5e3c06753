/* What the server may fetch. It is not an open proxy: any other URL is CAUSE_NOT_A_SOURCE. */
#pragma once

#include "server/server.h"

/* Sets the server's lists of sources, from its settings, the recipes and --git-source. */
int policy_configure(struct arena *arena, struct server *server, struct error *err);

/* Fails if the path could reach a parent folder on any server, however that decodes it. */
int policy_check_path(const char *path, struct error *err);

bool policy_is_source(const struct server *server, const char *url);
/* Returns whether the URL is below a source, or a page of one has listed it. */
int policy_allows(const struct server *server, const char *url, struct error *err);
bool policy_allows_git(const struct server *server, const char *url);

/* Whether it ends as a package's or an archive's name does. */
bool policy_names_a_file(struct arena *arena, const char *url);
/*
 * The text as a log may hold it. Any path may have a token in it, so a URL that is not a built-in
 * source's is cut down to its host and the name of its file or project.
 */
NEVER_NULL const char *policy_redact(struct arena *arena, const struct server *server,
				     const char *text);
