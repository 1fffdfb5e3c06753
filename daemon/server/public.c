#include "server/public.h"

#include "formats/web/url.h"
#include "net/session.h"
#include "server/bucket.h"
#include "server/policy.h"

bool public_keeper_has_login(const struct lab *lab, const char *url)
{
	AUTO_ARENA struct arena *scratch = arena_new();

	return session_identifies_user(http_new(scratch, &lab->settings, NULL), url);
}

/* Returns whether all that an earlier release stored can be traced to a source without a login. */
static int traces_to_open_sources(struct arena *arena, const struct lab *lab, struct error *err)
{
	struct strings keys = {0}, origins = {0};

	if (lab_resource_keys_unrecorded(arena, lab->db, &keys, err) < 0)
		return -1;
	VEC_EACH(key, &keys) {
		const char *url = arena_strndup(arena, *key, strcspn(*key, "\n"));
		const int allowed = policy_allows(lab, url, err);

		if (allowed <= 0)
			return allowed;
		strings_add_once(arena, &origins, url_origin(arena, url));
	}
	VEC_EACH(origin, &origins)
		if (public_keeper_has_login(lab, *origin))
			return 0;
	return 1;
}

int public_prepare(struct lab *lab, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct strings urls = {0}, origins = {0};
	int traced = 0;

	if (lab->is_private)
		return 0;
	strings_extend(scratch, &urls, &lab->sources);
	strings_extend(scratch, &urls, &lab->git_sources);
	VEC_EACH(url, &urls)
		if (public_keeper_has_login(lab, *url))
			strings_add_once(scratch, &origins, url_origin(scratch, *url));
	if (origins.count)
		report_warning(lab->reporter, "credentials-unused",
			       "what takes your login at %s is not served\n"
			       "With --private it is served, to the holders of tokens.",
			       strings_in_words(scratch, &origins, "or"));
	else if (!lab->leaves_out_sources)
		traced = traces_to_open_sources(scratch, lab, err);
	lab->trusts_unrecorded = traced > 0;
	return traced < 0 ? -1 : 0;
}

int public_may_give(const struct lab *lab, const char *sha256, struct error *err)
{
	const int openness =
		lab->is_private ? BLOB_PUBLIC : lab_blob_openness(lab->db, sha256, err);

	return openness < 0 ? -1 : openness == BLOB_PUBLIC;
}

int public_shelf_has(const struct lab *lab, const char *sha256, struct error *err)
{
	const int found = shelf_has(lab, sha256, err);

	return found > 0 ? public_may_give(lab, sha256, err) : found;
}

static const char *marker_name(struct arena *arena, const char *sha256)
{
	return arena_printf(arena, "public/%s", sha256);
}

int public_may_give_anywhere(const struct lab *lab, const char *sha256, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const int known = public_may_give(lab, sha256, err);
	struct slice empty;

	if (known != 0 || !lab->bucket)
		return known;
	return bucket_read(scratch, lab->bucket, marker_name(scratch, sha256), &empty, err);
}

bool public_may_give_unasked(const struct lab *lab, const char *sha256)
{
	return lab->trusts_unrecorded &&
	       lab_blob_openness(lab->db, sha256, IGNORE_ERROR) == BLOB_UNRECORDED;
}

int public_note_fetched(const struct lab *lab, const char *sha256, struct error *err)
{
	return lab->is_private ? 0 : lab_blob_make_public(lab->db, sha256, err);
}

int public_tell_bucket(const struct lab *lab, const char *sha256, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();

	return bucket_create(lab->bucket, marker_name(scratch, sha256), "", err) < 0 ? -1 : 0;
}
