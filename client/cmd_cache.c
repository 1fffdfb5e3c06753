#include "client.h"
#include "formats/text/units.h"

static const char *size_at(struct arena *arena, const cJSON *object, const char *key)
{
	return size_text(arena, json_integer(object, key));
}

static void show_lab(struct arena *arena, const cJSON *lab)
{
	const struct strings keys = json_strings(arena, lab, "keys");
	const struct strings revoked = json_strings(arena, lab, "revoked");

	printf("The lab's cache is %s%s. Token: %s. Publishing: %s.\n",
	       text_at(arena, lab, "server"), json_flag(lab, "answers") ? "" : " (not reached)",
	       text_at(arena, lab, "token"), json_flag(lab, "publish") ? "on" : "off");
	VEC_EACH(key, &keys)
		printf("  trusted key %s%s\n", printable_line(arena, *key),
		       strings_contain(&revoked, *key) ? " (revoked)" : "");
}

static void show_status(struct arena *arena, const cJSON *result)
{
	const struct strings pins = json_strings(arena, result, "pins");
	const cJSON *kinds = json_get(result, "kinds"), *each;

	printf("%s holds %s, ", text_at(arena, result, "home"), size_at(arena, result, "bytes"));
	if (json_get(result, "max_size"))
		printf("with a cap of %s.\n", size_at(arena, result, "max_size"));
	else
		printf("with no cap.\n");
	cJSON_ArrayForEach(each, kinds)
		printf("  %-10s%6d%12s\n", text_at(arena, each, "kind"),
		       (int)json_integer(each, "count"), size_at(arena, each, "bytes"));
	if (pins.count)
		printf("%s is pinned, by %s.\n", size_at(arena, result, "pinned_bytes"),
		       printable(arena, strings_in_words(arena, &pins, "and")));
	if (json_get(result, "lab"))
		show_lab(arena, json_get(result, "lab"));
}

static void show_gc(struct arena *arena, const cJSON *result)
{
	printf("Evicted %s; %s is left.\n", size_at(arena, result, "freed"),
	       size_at(arena, result, "bytes"));
}

static void show_dropped(struct arena *arena, const cJSON *result)
{
	const cJSON *dropped = json_get(result, "dropped"), *each;

	cJSON_ArrayForEach(each, dropped)
		printf("Dropped %s: %s.\n", text_at(arena, each, "path"),
		       text_at(arena, each, "reason"));
	if (cJSON_GetArraySize(dropped))
		printf("'envd sync' fetches or builds what an environment needs of that anew.\n");
}

static void show_verified(struct arena *arena, const cJSON *result)
{
	show_dropped(arena, result);
	printf("Checked %d packages and builds.\n", (int)json_integer(result, "checked"));
}

static void show_distrusted(struct arena *arena, const cJSON *result)
{
	show_dropped(arena, result);
	printf("The key is not trusted.\n");
}

static void show_pin(struct arena *arena, const cJSON *result)
{
	printf("%s '%s'.\n",
	       text_starts(text_at(arena, result, "action"), "un") ? "Unpinned" : "Pinned",
	       text_at(arena, result, "pin"));
}

static void show_joined(struct arena *arena, const cJSON *result)
{
	printf("Joined %s. The settings are in %s.\n", text_at(arena, result, "server"),
	       text_at(arena, result, "config"));
}

static void show_left(struct arena *arena, const cJSON *result)
{
	if (json_string(result, "server"))
		printf("Left %s.\n", text_at(arena, result, "server"));
	else
		printf("No config file names a lab's cache.\n");
}

static void show_warmed(struct arena *arena, const cJSON *result)
{
	const cJSON *warmed = json_get(result, "warmed"), *each, *build;

	cJSON_ArrayForEach(each, warmed) {
		const cJSON *stack = json_get(each, "stack"), *builds = json_get(each, "builds");

		printf("Warmed for %s", text_at(arena, each, "for"));
		if (json_string(stack, "torch"))
			printf(": torch %s (%s)", text_at(arena, stack, "torch"),
			       text_at(arena, stack, "variant"));
		printf("\n");
		cJSON_ArrayForEach(build, builds)
			printf("  %s, built as %.12s\n", text_at(arena, build, "name"),
			       text_at(arena, build, "key"));
	}
}

static void show_cache(struct arena *arena, const cJSON *result)
{
	static const struct {
		const char *action;
		void (*show)(struct arena *arena, const cJSON *result);
	} views[] = {
		{"status", show_status},       {"gc", show_gc},
		{"verify", show_verified},     {"pin", show_pin},
		{"unpin", show_pin},           {"pin-lab", show_pin},
		{"unpin-lab", show_pin},       {"join", show_joined},
		{"leave", show_left},          {"warm", show_warmed},
		{"distrust", show_distrusted},
	};
	const bool has_news = json_flag(result, "ok") || json_get(result, "warmed") ||
			      json_get(result, "checked");

	for (size_t i = 0; has_news && i < COUNT_OF(views); i++)
		if (text_equal(views[i].action, json_string(result, "action")))
			views[i].show(arena, result);
}

static const struct verb verbs[] = {
	{"status", "", "what the store holds, and whether the lab's cache answers (the default)"},
	{"gc", "", "evict what was used longest ago, down to --max-size"},
	{"verify", "", "check what is stored, and drop what is damaged"},
	{"pin", "NAME", "keep what a lock needs from eviction"},
	{"unpin", "NAME", "drop a pin"},
	{"join", "URL", "use a lab's cache, and trust the builds that --key has signed"},
	{"leave", "", "stop using the lab's cache"},
	{"distrust", "KEY", "stop trusting a key, and drop the builds that it signed"},
	{"warm", "[REQUIREMENT...]", "fetch and build ahead, into the lab's cache"},
	{"pin-lab", "NAME", "keep what a lock needs from the server's eviction"},
	{"unpin-lab", "NAME", "drop a pin on the server"},
	{0},
};

const struct command cache_command = {
	.name = "cache",
	.operands = "[VERB]",
	.verbs = verbs,
	.summary = "Look after the store, and join or warm a lab's cache",
	.most_operands = ANY_NUMBER,
	.option_groups = OPTIONS_CACHE | OPTIONS_LAB | OPTIONS_HOST | OPTIONS_PLACES |
			 OPTIONS_REQUEST | OPTIONS_SOURCES | OPTIONS_COMPILING | OPTIONS_EACH |
			 OPTIONS_MACHINE,
	.show = show_cache,
};
