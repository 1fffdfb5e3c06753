/* Passes tokens, keys and revocations between a root and the bucket. */
#include "base/hash.h"
#include "base/map.h"
#include "server/access.h"
#include "server/bucket.h"

#define FOLDER "access/"
#define SEALED FOLDER "sealed-"
#define FIRST_KEY "first-sealed-key"
/* Where earlier releases put keys in the clear. */
#define CLEAR FOLDER CREDENTIAL_KEY "-"
#define CLEAR_FIRST_KEY "first-key"

enum {
	CREDENTIAL_FORMAT = 1,
	/* A server that knows only format 1 ignores such a token, and so never honours it too long.
	 */
	EXPIRING_FORMAT = 2,
};

static const char *object_name(struct arena *arena, const struct server *server,
			       const struct credential *credential)
{
	if (credential->secret)
		return arena_printf(arena, SEALED "%s-%s", bucket_encryption_id(server->bucket),
				    credential->id);
	return arena_printf(arena, FOLDER "%s-%s", credential->kind, credential->id);
}

static const char *credential_text(struct arena *arena, const struct server *server,
				   const struct credential *credential)
{
	cJSON *document = json_new(arena);

	cJSON_AddNumberToObject(document, "format",
				credential->expires ? EXPIRING_FORMAT : CREDENTIAL_FORMAT);
	json_put(document, "kind", credential->kind);
	json_put(document, "id", credential->id);
	json_put(document, "name", credential->name);
	if (credential->secret)
		json_put(document, "sealed",
			 bucket_encrypt_key(arena, server->bucket, credential->secret));
	cJSON_AddNumberToObject(document, "created_ms", (double)credential->created_ms);
	if (credential->expires)
		cJSON_AddNumberToObject(document, "expires", (double)credential->expires);
	return json_canonical(arena, document);
}

static bool credential_parse(struct arena *arena, const struct server *server, struct slice text,
			     struct credential *out)
{
	cJSON *document;

	if (json_parse(arena, text, &document, IGNORE_ERROR) < 0 ||
	    json_integer(document, "format") !=
		    (json_integer(document, "expires") ? EXPIRING_FORMAT : CREDENTIAL_FORMAT))
		return false;
	*out = (struct credential){.kind = json_string(document, "kind"),
				   .id = json_string_or(document, "id", ""),
				   .name = json_string(document, "name"),
				   .secret = json_string(document, "secret"),
				   .created_ms = json_integer(document, "created_ms"),
				   .expires = json_integer(document, "expires")};
	if (!out->secret)
		out->secret =
			bucket_decrypt_key(arena, server->bucket, json_string(document, "sealed"));
	if (text_equal(out->kind, CREDENTIAL_KEY))
		return out->secret && text_equal(signing_key_public(arena, out->secret), out->id);
	return !out->secret && sha256_is_valid(out->id) &&
	       (text_equal(out->kind, CREDENTIAL_REVOCATION) ||
		(text_equal(out->kind, CREDENTIAL_TOKEN) && out->name));
}

/* A damaged object is skipped, so that it does not hold back a revocation behind it. */
static int import_from_bucket(struct arena *arena, const struct server *server, const char *name,
			      struct error *err)
{
	struct credential credential;
	struct slice text;
	const int found = bucket_read(arena, server->bucket, name, &text, err);

	if (found <= 0)
		return found;
	if (credential_parse(arena, server, text, &credential))
		return db_credential_add(server->db, &credential, err);
	report_warning(server->reporter, "bucket-failed", "the bucket's '%s' is damaged", name);
	return 0;
}

static bool has_another_secret(const struct server *server, const char *name)
{
	return text_starts(name, SEALED) &&
	       !text_starts(name + strlen(SEALED), bucket_encryption_id(server->bucket));
}

/* Takes what the bucket has and this root lacks. *listed gets the name of each of its objects. */
static int import_all(struct arena *arena, const struct server *server, struct strings *listed,
		      struct error *err)
{
	struct credentials ours = {0};
	struct strings entries = {0};
	struct map known = {0};

	if (db_credential_list(arena, server->db, NULL, &ours, err) < 0 ||
	    bucket_list(arena, server->bucket, FOLDER, &entries, err) < 0)
		return -1;
	VEC_EACH(credential, &ours)
		map_put(arena, &known, object_name(arena, server, credential), credential);
	VEC_EACH(entry, &entries) {
		const char *name = arena_printf(arena, FOLDER "%s", *entry);

		VEC_PUSH(arena, listed, name);
		if (!map_get(&known, name) && !has_another_secret(server, name) &&
		    import_from_bucket(arena, server, name, err) < 0)
			return -1;
	}
	return 0;
}

static int export_all(struct arena *arena, const struct server *server,
		      const struct strings *listed, struct error *err)
{
	struct credentials ours = {0};
	struct map present = {0};

	if (db_credential_list(arena, server->db, NULL, &ours, err) < 0)
		return -1;
	VEC_EACH(name, listed)
		map_put(arena, &present, *name, name);
	VEC_EACH(credential, &ours) {
		const char *name = object_name(arena, server, credential);

		if (!map_get(&present, name) &&
		    bucket_create(server->bucket, name, credential_text(arena, server, credential),
				  err) < 0)
			return -1;
	}
	return 0;
}

/* CLEAR_FIRST_KEY is not listed, so it is removed first, while a listed key can prompt a retry. */
static int remove_clear_keys(const struct server *server, const struct strings *listed,
			     struct error *err)
{
	VEC_EACH(name, listed) {
		if (!text_starts(*name, CLEAR))
			continue;
		if (bucket_remove(server->bucket, CLEAR_FIRST_KEY, err) < 0 ||
		    bucket_remove(server->bucket, *name, err) < 0)
			return -1;
		report_warning(server->reporter, "key-exposed",
			       "the key %s was in the bucket in the clear, and is now encrypted\n"
			       "Replace it if others could read the bucket or a copy of it.",
			       *name + strlen(CLEAR));
	}
	return 0;
}

static int share(struct arena *arena, const struct server *server, struct strings *listed,
		 struct error *err)
{
	if (bucket_check(server->bucket, err) < 0 || import_all(arena, server, listed, err) < 0 ||
	    export_all(arena, server, listed, err) < 0)
		return -1;
	return remove_clear_keys(server, listed, err);
}

int access_share(const struct server *server, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();

	return server->bucket ? share(scratch, server, &(struct strings){0}, err) : 0;
}

static int refuse_other_secret(struct error *err)
{
	error_input(err, "the bucket has a signing key that is encrypted with another secret");
	return error_advice(err, "Give every server the same " BUCKET_PASSPHRASE
				 ", starting with one that has the key.");
}

/* A server that lacked a key would sign with another than its peers do. */
static int check_none_is_lacking(struct arena *arena, const struct server *server,
				 const struct strings *listed, struct error *err)
{
	VEC_EACH(name, listed) {
		const char *id = strrchr(*name, '-');
		struct credential unused;
		int found;

		if (!has_another_secret(server, *name))
			continue;
		found = db_credential_find(arena, server->db, CREDENTIAL_KEY, id + 1, &unused, err);
		if (found == 0)
			found = db_credential_find(arena, server->db, CREDENTIAL_REVOCATION, id + 1,
						   &unused, err);
		if (found <= 0)
			return found < 0 ? -1 : refuse_other_secret(err);
	}
	return 0;
}

int access_agree_on_keys(const struct server *server, const struct credential *proposal,
			 struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct credentials keys = {0};
	struct strings listed = {0};

	if (share(scratch, server, &listed, err) < 0 ||
	    check_none_is_lacking(scratch, server, &listed, err) < 0 ||
	    db_credential_list(scratch, server->db, CREDENTIAL_KEY, &keys, err) < 0)
		return -1;
	if (keys.count)
		return 0;
	if (bucket_create(server->bucket, FIRST_KEY, credential_text(scratch, server, proposal),
			  err) < 0 ||
	    import_from_bucket(scratch, server, FIRST_KEY, err) < 0 ||
	    db_credential_list(scratch, server->db, CREDENTIAL_KEY, &keys, err) < 0)
		return -1;
	return keys.count ? access_share(server, err) : refuse_other_secret(err);
}
