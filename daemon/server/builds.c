#include "server/builds.h"

#include <time.h>

#include "server/access.h"
#include "server/bucket.h"
#include "server/metrics.h"
#include "server/visibility.h"

enum {
	LONGEST_BUILD_SECONDS = 30 * 24 * 60 * 60
};

/* Decides which of two writes to this server is first. Between servers, the bucket does. */
static pthread_mutex_t publishing = PTHREAD_MUTEX_INITIALIZER;

static const char *object_name(struct arena *arena, const char *signer, const char *key)
{
	return arena_printf(arena, "builds/%s/%s", signer, key);
}

static bool is_in_force(const struct credentials *keys, const char *signer)
{
	VEC_EACH(key, keys)
		if (text_equal(key->id, signer))
			return true;
	return false;
}

static int absent(struct error *err, enum cause cause, const char *reason)
{
	error_record(err, STATUS_USAGE, cause, "%s", reason);
	return 0;
}

static int is_trusted(struct arena *arena, const struct credentials *keys, const char *key,
		      struct slice text, struct build_record *out, struct error *err)
{
	if (build_record_parse(arena, text, out, IGNORE_ERROR) < 0 || !text_equal(out->key, key) ||
	    !build_record_is_signed(out, key))
		return absent(err, CAUSE_UNTRUSTED_BUILD, "the build's signature does not hold");
	if (!is_in_force(keys, out->signer))
		return absent(err, CAUSE_UNTRUSTED_BUILD,
			      "the build was signed by a key that is revoked or unknown");
	return 1;
}

static int has_wheel(struct arena *arena, const struct server *server, const char *sha256,
		     struct error *err)
{
	int found = blob_store_has(server, sha256, err);

	if (found == 0 && server->bucket)
		found = bucket_has(server->bucket, bucket_blob_name(arena, sha256), err);
	return found ? found : absent(err, CAUSE_NOT_FOUND, "the build's wheel is not stored");
}

static int keep(const struct server *server, const struct build_record *record, struct error *err)
{
	if (db_blob_make_public(server->db, record->sha256, err) < 0)
		return -1;
	return db_build_put(server->db, record, err);
}

/* An unusable record is removed, or else its build could never be published again. */
static int import_from_bucket(struct arena *arena, const struct server *server,
			      const struct credentials *keys, const char *signer, const char *key,
			      struct build_record *out, struct error *err)
{
	const char *name = object_name(arena, signer, key);
	struct slice text;
	int found = bucket_read(arena, server->bucket, name, &text, err);

	if (found <= 0)
		return found;
	found = is_trusted(arena, keys, key, text, out, err);
	if (found == 0)
		report_warning(server->reporter, cause_name(err->cause),
			       "the bucket's '%s' is removed: %s", name, err->message);
	else
		found = has_wheel(arena, server, out->sha256, err);
	if (found == 0)
		return bucket_remove(server->bucket, name, err) < 0 ? -1 : 0;
	return found < 0 || keep(server, out, err) < 0 ? -1 : 1;
}

int builds_find(struct arena *arena, const struct server *server, const char *key,
		struct build_record *out, struct error *err)
{
	struct credentials keys = {0};
	const char *text;
	int found;

	if (access_keys(arena, server, &keys, err) < 0 ||
	    db_build_find(arena, server->db, key, &text, err) < 0)
		return -1;
	found = text ? is_trusted(arena, &keys, key, slice_of(text), out, err)
		     : absent(err, CAUSE_NOT_FOUND, "nobody has published this build");
	if (found > 0)
		found = has_wheel(arena, server, out->sha256, err);
	for (size_t i = 0; server->bucket && found == 0 && i < keys.count; i++)
		found = import_from_bucket(arena, server, &keys, keys.items[i].id, key, out, err);
	return found;
}

static int wheel_missing(const struct build_record *record, struct error *err)
{
	return error_set(err, STATUS_USAGE, CAUSE_WHEEL_MISSING,
			 "upload the wheel to /blobs/%s first", record->sha256);
}

static int check_claim(struct arena *arena, const struct server *server,
		       struct build_record *record, struct error *err)
{
	struct blob wheel;
	int found;

	if (!record->sandboxed)
		return error_set(err, STATUS_USAGE, CAUSE_NOT_SANDBOXED,
				 "only a build that was made in the sandbox may be published");
	if (record->seconds > LONGEST_BUILD_SECONDS)
		return error_input(err, "no build takes more than %d seconds",
				   LONGEST_BUILD_SECONDS);
	/* Naming a withheld file as a build's wheel must not be a way to get it. */
	found = visibility_allows_anywhere(server, record->sha256, err);
	if (found <= 0)
		return found < 0 ? -1 : wheel_missing(record, err);
	found = blob_store_open(arena, server, record->sha256, &wheel, err);
	if (found > 0 && wheel.size != record->size)
		return error_input(err, "the record's size is not that of its wheel");
	if (found > 0 && server->bucket)
		return bucket_put_blob(server->bucket, record->sha256, wheel, err);
	if (found == 0)
		found = has_wheel(arena, server, record->sha256, err);
	if (found == 0)
		return wheel_missing(record, err);
	return found < 0 ? -1 : 0;
}

static int publish_if_first(struct arena *arena, const struct server *server,
			    const struct build_record *record, struct error *err)
{
	AUTO_LOCK(&publishing);
	struct build_record earlier;
	const int found = builds_find(arena, server, record->key, &earlier, err);
	int is_first = found < 0 ? -1 : !found;

	if (is_first > 0 && server->bucket)
		is_first = bucket_create(server->bucket,
					 object_name(arena, record->signer, record->key),
					 build_record_text(arena, record), err);
	if (is_first == 0)
		return error_set(err, STATUS_USAGE, CAUSE_EXISTS,
				 "this build has been published already");
	if (is_first < 0 || keep(server, record, err) < 0)
		return -1;
	server->counts[COUNT_BUILDS_PUBLISHED]++;
	return 0;
}

int builds_publish(struct arena *arena, const struct server *server, struct build_record *record,
		   struct error *err)
{
	struct credentials keys = {0};

	if (check_claim(arena, server, record, err) < 0 ||
	    access_keys(arena, server, &keys, err) < 0)
		return -1;
	if (!keys.count)
		return error_set(err, STATUS_USAGE, CAUSE_NO_SIGNING_KEY,
				 "every signing key is revoked; 'envd serve key add' makes one");
	record->created = time(NULL);
	build_record_sign(arena, record, keys.items[0].secret);
	return publish_if_first(arena, server, record, err);
}

int builds_list(struct arena *arena, const struct server *server, struct build_records *out,
		struct error *err)
{
	struct credentials keys = {0};
	struct strings texts = {0};

	if (access_keys(arena, server, &keys, err) < 0 ||
	    db_build_list(arena, server->db, &texts, err) < 0)
		return -1;
	VEC_EACH(text, &texts) {
		struct build_record record;

		if (build_record_parse(arena, slice_of(*text), &record, IGNORE_ERROR) == 0 &&
		    is_in_force(&keys, record.signer) &&
		    (server->bucket || blob_store_has(server, record.sha256, IGNORE_ERROR) > 0))
			VEC_PUSH(arena, out, record);
	}
	return 0;
}

static int import_one(const struct server *server, const struct credentials *keys,
		      const char *signer, const char *key, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct build_record record;
	const char *text;

	if (db_build_find(scratch, server->db, key, &text, err) < 0)
		return -1;
	if (text && build_record_parse(scratch, slice_of(text), &record, IGNORE_ERROR) == 0 &&
	    is_in_force(keys, record.signer))
		return 0;
	return import_from_bucket(scratch, server, keys, signer, key, &record, err);
}

int builds_import_from_bucket(const struct server *server, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct credentials keys = {0};

	if (server->bucket && access_keys(scratch, server, &keys, err) < 0)
		return -1;
	VEC_EACH(signer, &keys) {
		struct strings published = {0};

		if (bucket_list(scratch, server->bucket, object_name(scratch, signer->id, ""),
				&published, err) < 0)
			return -1;
		VEC_EACH(key, &published)
			if (sha256_is_valid(*key) &&
			    import_one(server, &keys, signer->id, *key, err) < 0)
				return -1;
	}
	return 0;
}
