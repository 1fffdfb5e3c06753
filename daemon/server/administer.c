/* `envd serve token`, `key` and `pin`. */
#include "formats/text/encoding.h"
#include "server/access.h"
#include "server/routes.h"
#include "server/server.h"

enum {
	LONGEST_NAME = 64
};

struct errand {
	struct arena *arena;
	const struct lab *lab;
	const char *operand;
	cJSON *result;
};

static int list_credentials(const struct errand *errand, const char *kind, struct error *err)
{
	const bool are_keys = text_equal(kind, CREDENTIAL_KEY);
	cJSON *array = cJSON_AddArrayToObject(errand->result, are_keys ? "keys" : "tokens");
	struct credentials all = {0};
	bool has_signer = false;

	if (lab_credential_list(errand->arena, errand->lab->db, kind, &all, err) < 0)
		return -1;
	VEC_EACH(each, &all) {
		cJSON *item = json_append(array);

		json_put(item, are_keys ? "key" : "name", are_keys ? each->id : each->name);
		json_put(item, "created", time_text(errand->arena, each->created_ms / 1000));
		cJSON_AddBoolToObject(item, "revoked", each->revoked);
		if (are_keys)
			cJSON_AddBoolToObject(item, "signs", !each->revoked && !has_signer);
		has_signer |= !each->revoked;
	}
	return 0;
}

static int list_tokens(const struct errand *errand, struct error *err)
{
	return list_credentials(errand, CREDENTIAL_TOKEN, err);
}

static int list_keys(const struct errand *errand, struct error *err)
{
	return list_credentials(errand, CREDENTIAL_KEY, err);
}

/* Two servers may each have given a token the same name. */
static int find_in_force(const struct errand *errand, const char *kind, struct credentials *out,
			 struct error *err)
{
	struct credentials all = {0};

	if (lab_credential_list(errand->arena, errand->lab->db, kind, &all, err) < 0)
		return -1;
	VEC_EACH(each, &all)
		if (!each->revoked &&
		    text_equal(each->name ? each->name : each->id, errand->operand))
			VEC_PUSH(errand->arena, out, *each);
	return 0;
}

static bool is_a_name(const char *text)
{
	size_t characters = 0;

	for (struct slice rest = slice_of(text); rest.length; characters++) {
		uint32_t code_point = 0;
		const size_t length = utf8_read(rest, &code_point);

		if (!length || code_point < ' ' || (code_point >= 0x7f && code_point < 0xa0))
			return false;
		rest = (struct slice){rest.data + length, rest.length - length};
	}
	return characters && characters <= LONGEST_NAME;
}

static int add_token(const struct errand *errand, struct error *err)
{
	struct credentials namesakes = {0};
	const char *token;

	if (!is_a_name(errand->operand))
		return error_input(err, "a token's name is 1 to %d printable characters",
				   LONGEST_NAME);
	if (find_in_force(errand, CREDENTIAL_TOKEN, &namesakes, err) < 0)
		return -1;
	if (namesakes.count) {
		error_input(err, "'%s' has a token already", errand->operand);
		return error_advice(err,
				    "It cannot be shown again. Revoke it, or choose another name.");
	}
	if (access_add_token(errand->arena, errand->lab, errand->operand, &token, err) < 0)
		return -1;
	json_put(errand->result, "token", token);
	return 0;
}

static int add_key(const struct errand *errand, struct error *err)
{
	const char *key;

	if (access_add_key(errand->arena, errand->lab, &key, err) < 0)
		return -1;
	json_put(errand->result, "key", key);
	return 0;
}

static int revoke_all(const struct errand *errand, const char *kind, struct error *err)
{
	struct credentials found = {0};

	if (find_in_force(errand, kind, &found, err) < 0)
		return -1;
	if (!found.count) {
		error_input(err, "no %s '%s' is in force", kind, errand->operand);
		return error_advice(err, "See 'envd serve %s list'.", kind);
	}
	VEC_EACH(each, &found)
		if (access_revoke(errand->lab, each, err) < 0)
			return -1;
	return list_credentials(errand, kind, err);
}

static int revoke_token(const struct errand *errand, struct error *err)
{
	return revoke_all(errand, CREDENTIAL_TOKEN, err);
}

static int revoke_key(const struct errand *errand, struct error *err)
{
	struct credentials left = {0};

	if (revoke_all(errand, CREDENTIAL_KEY, err) < 0 ||
	    access_keys(errand->arena, errand->lab, &left, err) < 0)
		return -1;
	if (!left.count)
		report_warning(errand->lab->reporter, "no-signing-key",
			       "no build can be published until 'envd serve key add' makes a key");
	return 0;
}

static int list_pins(const struct errand *errand, struct error *err)
{
	return pins_to_json(errand->arena, errand->lab, errand->result, err);
}

static int remove_pin(const struct errand *errand, struct error *err)
{
	struct pins pins = {0};

	if (lab_pin_list(errand->arena, errand->lab->db, &pins, err) < 0)
		return -1;
	VEC_EACH(pin, &pins)
		if (text_equal(pin->name, errand->operand))
			return lab_pin_set(errand->lab->db, pin->name, NULL, &(struct strings){0},
					   err) < 0
				       ? -1
				       : list_pins(errand, err);
	error_input(err, "there is no pin '%s'", errand->operand);
	return error_advice(err, "See 'envd serve pin list'.");
}

static const struct verb {
	const char *noun, *name;
	bool has_operand;
	int (*run)(const struct errand *errand, struct error *err);
} verbs[] = {
	{"token", "add", true, add_token},       {"token", "list", false, list_tokens},
	{"token", "revoke", true, revoke_token}, {"key", "add", false, add_key},
	{"key", "list", false, list_keys},       {"key", "revoke", true, revoke_key},
	{"pin", "list", false, list_pins},       {"pin", "remove", true, remove_pin},
};

static const struct verb *find_verb(const struct strings *words)
{
	const char *name = words->count > 1 ? words->items[1] : "list";

	for (const struct verb *verb = verbs; verb < verbs + COUNT_OF(verbs); verb++)
		if (text_equal(verb->noun, words->items[0]) && text_equal(verb->name, name) &&
		    verb->has_operand == (words->count > 2))
			return verb;
	return NULL;
}

/* A bucket that is down must not stand in the way of a revocation. */
static void try_to_share(struct lab *lab)
{
	struct error err;

	if (access_share(lab, &err) < 0) {
		report_warning(lab->reporter, "bucket-unused", "%s\n" BUCKET_UNUSED, err.message);
		lab->bucket = NULL;
	}
}

int server_administer(struct arena *arena, const cJSON *options, const struct strings *words,
		      const struct reporter *reporter, cJSON *result, struct error *err)
{
	const struct verb *verb = find_verb(words);
	struct lab *lab = NEW(arena, struct lab);

	if (!verb) {
		error_input(err, "'envd serve' does not take '%s'",
			    strings_join(arena, words, " "));
		return error_advice(err, "See 'envd serve --help'.");
	}
	if (lab_open_to_administer(arena, options, reporter, lab, err) < 0)
		return -1;
	try_to_share(lab);
	if (verb->run(&(struct errand){arena, lab, words->items[words->count - 1], result}, err) <
	    0)
		return -1;
	try_to_share(lab);
	return 0;
}
