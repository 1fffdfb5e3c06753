#include "base/file.h"
#include "usage_errors.h"

static int write_page(struct arena *arena, const struct command *command, const char *folder,
		      cJSON *files, struct error *err)
{
	const char *name = command ? arena_printf(arena, "envd-%s.1", command->name) : "envd.1";
	const char *path = path_join(arena, folder, name);

	cJSON_AddItemToArray(files, cJSON_CreateString(path));
	return file_write(path, slice_of(manual_roff(arena, command)), 0644, err);
}

static int make_manual(struct invocation *invocation, struct outcome *out, struct error *err)
{
	struct arena *arena = invocation->arena;
	const char *folder = json_string(invocation->options, "output");
	const char *name = invocation->operands.count ? invocation->operands.items[0] : NULL;
	const struct command *command = command_find(name);
	cJSON *files;

	if (name && !command)
		return refuse_command(arena, name, err);
	if (!folder) {
		json_put(out->result, "text", manual_roff(arena, command));
		return 0;
	}
	files = cJSON_AddArrayToObject(out->result, "files");
	for (const struct command *const *each = commands; !command && *each; each++)
		if (write_page(arena, *each, folder, files, err) < 0)
			return -1;
	return write_page(arena, command, folder, files, err);
}

const struct command manual_command = {
	.name = "manual",
	.operands = "[COMMAND]",
	.summary = "Print a manual page, or write them all",
	.most_operands = 1,
	.option_groups = OPTIONS_OUTPUT,
	.run = make_manual,
	.show = print_text,
};
