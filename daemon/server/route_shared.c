/* The paths for what the lab itself makes: blobs, builds, pins and keys. */
#include "formats/text/scan.h"
#include "server/bucket.h"
#include "server/builds.h"
#include "server/public.h"
#include "server/routes.h"
#include "server/send.h"

enum {
	LONGEST_PIN_NAME = 64
};

static int check_hash(const char *text, struct error *err)
{
	return sha256_is_valid(text)
		       ? 0
		       : error_input(err, "a hash or a key is 64 lower-case hex digits");
}

int route_get_blob(struct call *call, struct error *err)
{
	const struct wanted wanted = wanted_blob(call->arena, call->rest);
	struct obtained obtained;
	int64_t seconds;
	int is_build;

	if (check_hash(call->rest, err) < 0 ||
	    obtain(call->arena, call->lab, &wanted, &obtained, err) < 0)
		return -1;
	if (obtained.content.resource.status != MHD_HTTP_OK)
		return error_set(err, STATUS_USAGE, CAUSE_NOT_FOUND, "there is no such blob");
	is_build = lab_build_seconds(call->lab->db, call->rest, &seconds, err);
	if (is_build < 0 || send_obtained(call, &obtained, call->rest, err) < 0)
		return -1;
	if (is_build && call_is(call, "GET") && call->status == MHD_HTTP_OK)
		call->build_seconds = seconds;
	return 0;
}

int route_put_blob(struct call *call, struct error *err)
{
	const struct lab *lab = call->lab;

	if (check_hash(call->rest, err) < 0 || intake_keep(lab, &call->upload, call->rest, err) < 0)
		return error_context(err, "the upload is refused");
	if (lab_blob_make_public(lab->db, call->rest, err) < 0)
		return -1;
	if (lab->bucket && (public_tell_bucket(lab, call->rest, err) < 0 ||
			    bucket_put_blob(lab->bucket, call->rest, call->upload.blob, err) < 0))
		return -1;
	return call_answer_json(call, MHD_HTTP_CREATED, call_document(call));
}

static int answer_record(struct call *call, unsigned status, const struct build_record *record)
{
	return call_answer(call, status, "application/json",
			   build_record_text(call->arena, record));
}

int route_get_build(struct call *call, struct error *err)
{
	struct build_record record;

	if (check_hash(call->rest, err) < 0 ||
	    builds_find(call->arena, call->lab, call->rest, &record, err) <= 0)
		return -1;
	return answer_record(call, MHD_HTTP_OK, &record);
}

int route_put_build(struct call *call, struct error *err)
{
	struct build_record record;

	if (check_hash(call->rest, err) < 0 ||
	    build_record_parse(call->arena, buffer_slice(&call->document), &record, err) < 0)
		return -1;
	record.key = call->rest;
	record.builder = call->user;
	if (builds_publish(call->arena, call->lab, &record, err) < 0)
		return -1;
	return answer_record(call, MHD_HTTP_CREATED, &record);
}

int pins_to_json(struct arena *arena, const struct lab *lab, cJSON *document, struct error *err)
{
	cJSON *array = cJSON_AddArrayToObject(document, "pins");
	struct pins pins = {0};

	if (lab_pin_list(arena, lab->db, &pins, err) < 0)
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

int route_get_pins(struct call *call, struct error *err)
{
	cJSON *document = call_document(call);

	if (pins_to_json(call->arena, call->lab, document, err) < 0)
		return -1;
	return call_answer_json(call, MHD_HTTP_OK, document);
}

/* A list that was passed over would let go of all that the pin holds. */
static int read_list(struct arena *arena, const cJSON *document, const char *name,
		     struct strings *out, struct error *err)
{
	const cJSON *list = json_get(document, name);

	*out = json_strings(arena, document, name);
	if (list && (!cJSON_IsArray(list) || (size_t)cJSON_GetArraySize(list) != out->count))
		return error_input(err, "a pin's '%s' must be a list of strings", name);
	return 0;
}

static int read_pinned(struct call *call, struct strings *out, struct error *err)
{
	struct strings commits;
	cJSON *document;

	if (json_parse(call->arena, buffer_slice(&call->document), &document, err) < 0)
		return -1;
	if (json_integer(document, "format") != 1)
		return error_input(err, "the pin is not of format 1");
	if (read_list(call->arena, document, "sha256", out, err) < 0 ||
	    read_list(call->arena, document, "commits", &commits, err) < 0)
		return -1;
	VEC_EACH(sha256, out)
		if (check_hash(*sha256, err) < 0)
			return -1;
	VEC_EACH(commit, &commits) {
		const char *key = commit_key(call->arena, *commit);

		if (!key)
			return error_input(err, "a commit is 40 lower-case hex digits");
		VEC_PUSH(call->arena, out, key);
	}
	return 0;
}

int route_set_pin(struct call *call, struct error *err)
{
	const size_t length = strspn(call->rest, LETTERS DIGITS "._-");
	struct strings items = {0};

	if (!length || length > LONGEST_PIN_NAME || call->rest[length])
		return error_input(err, "a pin's name is up to %d letters, digits and '._-'",
				   LONGEST_PIN_NAME);
	if ((call_is(call, "PUT") && read_pinned(call, &items, err) < 0) ||
	    lab_pin_set(call->lab->db, call->rest, call->user, &items, err) < 0)
		return -1;
	return route_get_pins(call, err);
}

int route_lab(struct call *call, struct error *err)
{
	cJSON *document = call_document(call);
	struct strings in_force = {0}, revoked = {0};
	struct credentials keys = {0};

	if (lab_credential_list(call->arena, call->lab->db, CREDENTIAL_KEY, &keys, err) < 0)
		return -1;
	VEC_EACH(key, &keys) {
		struct strings *list = key->revoked ? &revoked : &in_force;

		VEC_PUSH(call->arena, list, key->id);
	}
	json_put_strings(document, "keys", &in_force);
	json_put_strings(document, "revoked", &revoked);
	json_put_or_null(document, "token", call->user);
	return call_answer_json(call, MHD_HTTP_OK, document);
}
