#include "client.h"
#include "formats/text/units.h"

static void show_bundle(struct arena *arena, const cJSON *result)
{
	const char *path = json_string(result, "bundle");

	if (!path)
		return;
	printf("Wrote %s (%s), with the SHA-256 %s.\n", printable(arena, path),
	       size_text(arena, json_integer(result, "bytes")),
	       json_string_or(result, "sha256", ""));
	printf("On the other machine:\n  envd sync --offline --bundle %s\n",
	       printable(arena, text_shell_word(arena, path)));
}

const struct command bundle_command = {
	.name = "bundle",
	.operands = "",
	.summary = "Write one file from which a lock installs with no network",
	.option_groups = OPTIONS_OUTPUT | OPTIONS_PLACES | OPTIONS_SOURCES | OPTIONS_COMPILING |
			 OPTIONS_LAB | OPTIONS_HOST | OPTIONS_MACHINE,
	.show = show_bundle,
};
