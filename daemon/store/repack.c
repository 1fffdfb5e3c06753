/* A repack's record, and asking for it. */
#include "store/repack.h"

#include "base/signature.h"
#include "net/lab.h"

enum {
	RECORD_FORMAT = 1
};

static struct slice message_of(struct arena *arena, const char *wheel_sha256, const char *index)
{
	return slice_of(arena_printf(arena, "envd repack %d\n%s\n%s\n", RECORD_FORMAT, wheel_sha256,
				     index));
}

const char *repack_record_text(struct arena *arena, const struct repack_record *record,
			       const char *wheel_sha256, const char *secret)
{
	cJSON *root = json_new(arena);

	cJSON_AddNumberToObject(root, "format", RECORD_FORMAT);
	json_put(root, "blob", record->blob);
	json_put(root, "index", record->index);
	cJSON_AddNumberToObject(root, "index_offset", (double)record->index_offset);
	cJSON_AddNumberToObject(root, "index_size", (double)record->index_size);
	json_put(root, "signer", signing_key_public(arena, secret));
	json_put(root, "signature",
		 signature_make(arena, secret, message_of(arena, wheel_sha256, record->index)));
	return json_canonical(arena, root);
}

/* Fails unless its own `signer` has signed it as that of this wheel. */
static int repack_record_parse(struct arena *arena, struct slice text, const char *wheel_sha256,
			       struct repack_record *out, struct error *err)
{
	cJSON *root;

	if (json_parse(arena, text, &root, err) < 0 ||
	    json_integer(root, "format") != RECORD_FORMAT)
		return error_input(err, "a repack's record is not of format %d", RECORD_FORMAT);
	*out = (struct repack_record){
		.blob = json_string_or(root, "blob", ""),
		.index = json_string_or(root, "index", ""),
		.index_offset = json_integer(root, "index_offset"),
		.index_size = json_integer(root, "index_size"),
		.signer = json_string(root, "signer"),
		.signature = json_string(root, "signature"),
	};
	if (!sha256_is_valid(out->blob) || !sha256_is_valid(out->index) || out->index_offset < 0 ||
	    out->index_offset > INT64_MAX / 2 || out->index_size <= 0 ||
	    out->index_size > REPACK_MAX_INDEX_BYTES)
		return error_input(err, "a repack's record is malformed");
	if (!signature_holds(out->signer, message_of(arena, wheel_sha256, out->index),
			     out->signature))
		return error_input(err, "a repack's signature does not hold");
	return 0;
}

bool repack_is_possible(struct http *http, const char *file_name, int64_t size)
{
	return text_ends(file_name, ".whl") && (!size || size >= REPACK_MIN_WHEEL_BYTES) &&
	       http_settings(http)->lab.keys.count && lab_is_usable(http);
}

int repack_find(struct arena *arena, struct http *http, const char *wheel_sha256,
		struct repack_record *out, struct error *err)
{
	struct lab_facts facts;
	struct slice text;

	if (lab_get(arena, http, arena_printf(arena, "/repacks/%s", wheel_sha256), &text, err) <
		    0 ||
	    (text.data && repack_record_parse(arena, text, wheel_sha256, out, err) < 0))
		return lab_give_up(http, err);
	if (!text.data || !strings_contain(&http_settings(http)->lab.keys, out->signer))
		return 0;
	if (lab_describe(arena, http, &facts, err) < 0)
		return lab_give_up(http, err);
	return !strings_contain(&facts.revoked, out->signer);
}
