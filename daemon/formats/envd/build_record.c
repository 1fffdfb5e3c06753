#include "formats/envd/build_record.h"

#include <limits.h>

#include "base/hash.h"
#include "formats/text/scan.h"

enum {
	RECORD_FORMAT = 1
};

static bool is_wheel_name(const char *name)
{
	return name && *name != '.' && !name[strspn(name, LETTERS DIGITS "._-+!")] &&
	       strlen(name) <= NAME_MAX && text_ends(name, ".whl");
}

int build_record_parse(struct arena *arena, struct slice text, struct build_record *out,
		       struct error *err)
{
	cJSON *root;

	if (json_parse(arena, text, &root, err) < 0)
		return error_context(err, "the build's record is malformed");
	if (json_integer(root, "format") != RECORD_FORMAT)
		return error_input(err, "the build's record is not of format %d", RECORD_FORMAT);
	*out = (struct build_record){
		.sha256 = json_string_or(root, "sha256", ""),
		.filename = json_string(root, "filename"),
		.size = json_integer(root, "size"),
		.name = json_string(root, "name"),
		.version = json_string(root, "version"),
		.torch = json_string(root, "torch"),
		.targets = json_strings(arena, root, "targets"),
		.seconds = json_integer(root, "seconds"),
		.sandboxed = json_flag(root, "sandboxed"),
		.key = json_string(root, "key"),
		.builder = json_string(root, "builder"),
		.created = json_integer(root, "created"),
		.signer = json_string(root, "signer"),
		.signature = json_string(root, "signature"),
	};
	if (!sha256_is_valid(out->sha256) || !is_wheel_name(out->filename))
		return error_input(err, "the build's record lacks a wheel's hash or plain name");
	if (!out->name || !out->version || out->size < 0 || out->seconds < 0)
		return error_input(err, "the build's record lacks a name, version, size or time");
	return 0;
}

const char *build_record_text(struct arena *arena, const struct build_record *record)
{
	cJSON *root = json_new(arena);

	cJSON_AddNumberToObject(root, "format", RECORD_FORMAT);
	json_put(root, "sha256", record->sha256);
	json_put(root, "filename", record->filename);
	cJSON_AddNumberToObject(root, "size", (double)record->size);
	json_put(root, "name", record->name);
	json_put(root, "version", record->version);
	json_put_or_null(root, "torch", record->torch);
	json_put_strings(root, "targets", &record->targets);
	cJSON_AddNumberToObject(root, "seconds", (double)record->seconds);
	cJSON_AddBoolToObject(root, "sandboxed", record->sandboxed);
	json_put(root, "key", record->key);
	json_put(root, "builder", record->builder);
	if (record->created)
		cJSON_AddNumberToObject(root, "created", (double)record->created);
	json_put(root, "signer", record->signer);
	json_put(root, "signature", record->signature);
	return json_canonical(arena, root);
}

static struct slice message_of(struct arena *arena, const struct build_record *record,
			       const char *key)
{
	return slice_of(arena_printf(arena, "envd build %d\n%s\n%s\n%s\n", RECORD_FORMAT, key,
				     record->sha256, record->filename));
}

void build_record_sign(struct arena *arena, struct build_record *record, const char *secret)
{
	record->signer = signing_key_public(arena, secret);
	record->signature = signature_make(arena, secret, message_of(arena, record, record->key));
}

bool build_record_is_signed(const struct build_record *record, const char *key)
{
	AUTO_ARENA struct arena *scratch = arena_new();

	return signature_holds(record->signer, message_of(scratch, record, key), record->signature);
}
