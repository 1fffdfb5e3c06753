#include "client.h"
#include "formats/text/units.h"

static void show_export(struct arena *arena, const cJSON *result)
{
	const cJSON *image = json_get(result, "image");

	if (!image) {
		print_text(arena, result);
		return;
	}
	printf("Wrote %s to '%s': %s in %d layers.\n%s\n", line_at(arena, image, "name"),
	       line_at(arena, result, "file"), size_text(arena, json_integer(image, "size")),
	       cJSON_GetArraySize(json_get(image, "layers")), line_at(arena, image, "digest"));
}

const struct command export_command = {
	.name = "export",
	.operands = "",
	.summary = "Write a lock as pylock.toml, a hashed requirements.txt or a container image",
	.option_groups = OPTIONS_EXPORT | OPTIONS_OUTPUT | OPTIONS_PLACES | OPTIONS_SOURCES |
			 OPTIONS_COMPILING | OPTIONS_HOST | OPTIONS_MACHINE,
	.show = show_export,
};
