#include "server/access.h"

#include "base/hash.h"
#include "server/bucket.h"

int access_add_token(struct arena *arena, const struct server *server, const char *name,
		     int64_t expires, const char **token, struct error *err)
{
	/* With 192 random bits, a plain hash is as hard to undo as a slow one. */
	*token = arena_printf(arena, TOKEN_PREFIX "%s%s%s", random_hex(arena), random_hex(arena),
			      random_hex(arena));
	return db_credential_add(server->db,
				 &(struct credential){.kind = CREDENTIAL_TOKEN,
						      .id = sha256_of(arena, slice_of(*token)),
						      .name = name,
						      .expires = expires,
						      .created_ms = wall_clock_ms()},
				 err);
}

bool token_has_expired(const struct credential *token)
{
	return token->expires && token->expires <= wall_clock_ms() / 1000;
}

int access_identify(struct arena *arena, const struct server *server, const char *token,
		    const char **name, int64_t *expired, struct error *err)
{
	struct credential found = {0};
	const int result = db_credential_find(arena, server->db, CREDENTIAL_TOKEN,
					      sha256_of(arena, slice_of(token)), &found, err);

	*expired = !found.revoked && token_has_expired(&found) ? found.expires : 0;
	*name = found.revoked || *expired ? NULL : found.name;
	return result < 0 ? -1 : 0;
}

static struct credential new_key(struct arena *arena)
{
	const char *secret = signing_key_new(arena);

	return (struct credential){.kind = CREDENTIAL_KEY,
				   .id = signing_key_public(arena, secret),
				   .secret = secret,
				   .created_ms = wall_clock_ms()};
}

int access_add_key(struct arena *arena, const struct server *server, const char **public_key,
		   struct error *err)
{
	const struct credential key = new_key(arena);

	*public_key = key.id;
	return db_credential_add(server->db, &key, err);
}

int access_ensure_key(const struct server *server, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const struct credential key = new_key(scratch);
	const int shared = server->bucket ? access_agree_on_keys(server, &key, err) : 0;
	struct credentials keys = {0};

	if (db_credential_list(scratch, server->db, CREDENTIAL_KEY, &keys, err) < 0)
		return -1;
	/* A server that has run before can serve what it has until the bucket is back. */
	if (keys.count && (shared == 0 || err->cause == CAUSE_BUCKET_UNREACHABLE))
		return 0;
	return shared < 0 ? -1 : db_credential_add(server->db, &key, err);
}

int access_keys(struct arena *arena, const struct server *server, struct credentials *out,
		struct error *err)
{
	struct credentials all = {0};

	if (db_credential_list(arena, server->db, CREDENTIAL_KEY, &all, err) < 0)
		return -1;
	VEC_EACH(key, &all)
		if (!key->revoked)
			VEC_PUSH(arena, out, *key);
	return 0;
}

int access_revoke(const struct server *server, const struct credential *subject, struct error *err)
{
	return db_credential_add(server->db,
				 &(struct credential){.kind = CREDENTIAL_REVOCATION,
						      .id = subject->id,
						      .created_ms = wall_clock_ms()},
				 err);
}

int access_join_command(struct arena *arena, const struct server *server, const char *url,
			const char **out, struct error *err)
{
	struct buffer command = {.arena = arena};
	struct credentials keys = {0};

	if (access_keys(arena, server, &keys, err) < 0)
		return -1;
	buffer_printf(&command, "envd cache join %s", text_shell_word(arena, url));
	VEC_EACH(key, &keys)
		buffer_printf(&command, " --key %s", key->id);
	if (server->is_private)
		buffer_puts(&command, " --token-file FILE");
	*out = buffer_text(&command);
	return 0;
}
