#include "server/visibility.h"

#include "formats/web/url.h"
#include "net/session.h"
#include "server/bucket.h"
#include "server/policy.h"

bool operator_has_login(const struct server *server, const char *url)
{
	AUTO_ARENA struct arena *scratch = arena_new();

	return session_identifies_user(http_new(scratch, &server->settings, NULL), url);
}

/* Returns whether all that an earlier release stored can be traced to a source without a login. */
static int traces_to_open_sources(struct arena *arena, const struct server *server,
				  struct error *err)
{
	struct strings keys = {0}, origins = {0};

	if (db_resource_keys_unrecorded(arena, server->db, &keys, err) < 0)
		return -1;
	VEC_EACH(key, &keys) {
		const char *url = arena_strndup(arena, *key, strcspn(*key, "\n"));
		const int allowed = policy_allows(server, url, err);

		if (allowed <= 0)
			return allowed;
		strings_add_once(arena, &origins, url_origin(arena, url));
	}
	VEC_EACH(origin, &origins)
		if (operator_has_login(server, *origin))
			return 0;
	return 1;
}

int visibility_prepare(struct server *server, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct strings urls = {0}, origins = {0};
	int traced = 0;

	if (server->is_private)
		return 0;
	strings_extend(scratch, &urls, &server->sources);
	strings_extend(scratch, &urls, &server->git_sources);
	VEC_EACH(url, &urls)
		if (operator_has_login(server, *url))
			strings_add_once(scratch, &origins, url_origin(scratch, *url));
	if (origins.count)
		report_warning(server->reporter, "credentials-unused",
			       "what takes your login at %s is not served\n"
			       "With --private it is served, to the holders of tokens.",
			       strings_in_words(scratch, &origins, "or"));
	else if (!server->leaves_out_sources)
		traced = traces_to_open_sources(scratch, server, err);
	server->trusts_unrecorded = traced > 0;
	return traced < 0 ? -1 : 0;
}

int visibility_allows(const struct server *server, const char *sha256, struct error *err)
{
	const int openness =
		server->is_private ? BLOB_PUBLIC : db_blob_openness(server->db, sha256, err);

	return openness < 0 ? -1 : openness == BLOB_PUBLIC;
}

static const char *marker_name(struct arena *arena, const char *sha256)
{
	return arena_printf(arena, "public/%s", sha256);
}

int visibility_allows_anywhere(const struct server *server, const char *sha256, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const int known = visibility_allows(server, sha256, err);
	struct slice empty;

	if (known != 0 || !server->bucket)
		return known;
	return bucket_read(scratch, server->bucket, marker_name(scratch, sha256), &empty, err);
}

bool visibility_allows_offline(const struct server *server, const char *sha256)
{
	return server->trusts_unrecorded &&
	       db_blob_openness(server->db, sha256, IGNORE_ERROR) == BLOB_UNRECORDED;
}

int visibility_note_fetched(const struct server *server, const char *sha256, struct error *err)
{
	return server->is_private ? 0 : db_blob_make_public(server->db, sha256, err);
}

int visibility_tell_bucket(const struct server *server, const char *sha256, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();

	return bucket_create(server->bucket, marker_name(scratch, sha256), "", err) < 0 ? -1 : 0;
}
