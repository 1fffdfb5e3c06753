/* The paths for what the lab itself makes: blobs, builds, pins and keys. */
#include "formats/text/scan.h"
#include "server/bucket.h"
#include "server/builds.h"
#include "server/routes.h"
#include "server/visibility.h"

enum {
	LONGEST_PIN_NAME = 64
};

static int check_hash(const char *text, struct error *err)
{
	return sha256_is_valid(text)
		       ? 0
		       : error_input(err, "a hash or a key is 64 lower-case hex digits");
}

int route_get_blob(struct client_request *request, struct error *err)
{
	int64_t seconds;
	int is_build, found;

	if (check_hash(request->rest, err) < 0)
		return -1;
	is_build = db_build_seconds(request->server->db, request->rest, &seconds, err);
	found = is_build < 0 ? -1 : send_blob(request, request->rest, err);
	if (found == 0)
		return error_set(err, STATUS_USAGE, CAUSE_NOT_FOUND, "there is no such blob");
	if (found > 0 && is_build && request_is(request, "GET") && request->status == MHD_HTTP_OK)
		request->build_seconds = seconds;
	return found;
}

int route_put_blob(struct client_request *request, struct error *err)
{
	const struct server *server = request->server;

	if (check_hash(request->rest, err) < 0 ||
	    blob_writer_commit(&request->upload, request->rest, err) < 0)
		return error_context(err, "the upload is refused");
	if (db_blob_make_public(server->db, request->rest, err) < 0)
		return -1;
	if (server->bucket &&
	    (visibility_tell_bucket(server, request->rest, err) < 0 ||
	     bucket_put_blob(server->bucket, request->rest, request->upload.blob, err) < 0))
		return -1;
	return respond_json(request, MHD_HTTP_CREATED, new_document(request));
}

int route_get_build(struct client_request *request, struct error *err)
{
	struct build_record record;

	if (check_hash(request->rest, err) < 0 ||
	    builds_find(request->arena, request->server, request->rest, &record, err) <= 0)
		return -1;
	return respond(request, MHD_HTTP_OK, "application/json",
		       build_record_text(request->arena, &record));
}

int route_put_build(struct client_request *request, struct error *err)
{
	struct build_record record;

	if (check_hash(request->rest, err) < 0 ||
	    build_record_parse(request->arena, buffer_slice(&request->document), &record, err) < 0)
		return -1;
	record.key = request->rest;
	record.builder = request->user;
	if (builds_publish(request->arena, request->server, &record, err) < 0)
		return -1;
	return respond(request, MHD_HTTP_CREATED, "application/json",
		       build_record_text(request->arena, &record));
}

int pins_to_json(struct arena *arena, const struct server *server, cJSON *document,
		 struct error *err)
{
	cJSON *array = cJSON_AddArrayToObject(document, "pins");
	struct pins pins = {0};

	if (db_pin_list(arena, server->db, &pins, err) < 0)
		return -1;
	VEC_EACH(pin, &pins) {
		cJSON *item = json_append(array);

		json_put(item, "name", pin->name);
		json_put(item, "by", pin->owner);
		cJSON_AddNumberToObject(item, "files", (double)pin->stored.files);
		cJSON_AddNumberToObject(item, "bytes", (double)pin->stored.bytes);
	}
	return 0;
}

int route_get_pins(struct client_request *request, struct error *err)
{
	cJSON *document = new_document(request);

	if (pins_to_json(request->arena, request->server, document, err) < 0)
		return -1;
	return respond_json(request, MHD_HTTP_OK, document);
}

/* A malformed list is refused, since reading it as empty would unpin everything. */
static int read_list(struct arena *arena, const cJSON *document, const char *name,
		     struct strings *out, struct error *err)
{
	const cJSON *list = json_get(document, name);

	*out = json_strings(arena, document, name);
	if (list && (!cJSON_IsArray(list) || (size_t)cJSON_GetArraySize(list) != out->count))
		return error_input(err, "a pin's '%s' must be a list of strings", name);
	return 0;
}

static int read_pinned(struct client_request *request, struct strings *out, struct error *err)
{
	struct strings commits;
	cJSON *document;

	if (json_parse(request->arena, buffer_slice(&request->document), &document, err) < 0)
		return -1;
	if (json_integer(document, "format") != 1)
		return error_input(err, "the pin is not of format 1");
	if (read_list(request->arena, document, "sha256", out, err) < 0 ||
	    read_list(request->arena, document, "commits", &commits, err) < 0)
		return -1;
	VEC_EACH(sha256, out)
		if (check_hash(*sha256, err) < 0)
			return -1;
	VEC_EACH(commit, &commits) {
		const char *key = commit_key(request->arena, *commit);

		if (!key)
			return error_input(err, "a commit is 40 lower-case hex digits");
		VEC_PUSH(request->arena, out, key);
	}
	return 0;
}

int route_set_pin(struct client_request *request, struct error *err)
{
	const size_t length = strspn(request->rest, LETTERS DIGITS "._-");
	struct strings items = {0};

	if (!length || length > LONGEST_PIN_NAME || request->rest[length])
		return error_input(err, "a pin's name is up to %d letters, digits and '._-'",
				   LONGEST_PIN_NAME);
	if ((request_is(request, "PUT") && read_pinned(request, &items, err) < 0) ||
	    db_pin_set(request->server->db, request->rest, request->user, &items, err) < 0)
		return -1;
	return route_get_pins(request, err);
}

int route_lab(struct client_request *request, struct error *err)
{
	cJSON *document = new_document(request);
	struct strings in_force = {0}, revoked = {0};
	struct credentials keys = {0};

	if (db_credential_list(request->arena, request->server->db, CREDENTIAL_KEY, &keys, err) < 0)
		return -1;
	VEC_EACH(key, &keys) {
		struct strings *list = key->revoked ? &revoked : &in_force;

		VEC_PUSH(request->arena, list, key->id);
	}
	json_put_strings(document, "keys", &in_force);
	json_put_strings(document, "revoked", &revoked);
	json_put_or_null(document, "token", request->user);
	return respond_json(request, MHD_HTTP_OK, document);
}
