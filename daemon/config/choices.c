#include "config/choices.h"

#include <ctype.h>
#include <pwd.h>

#include "base/file.h"
#include "base/process.h"

void choices_add(struct choices *choices, struct choice choice)
{
	if (choice.values.count)
		VEC_PUSH(choices->arena, choices, choice);
}

void choices_pass_over(struct choices *choices, const char *path, const struct error *why)
{
	VEC_PUSH(choices->arena, &choices->complaints,
		 arena_printf(choices->arena, "the settings in '%s' are not used: %s", path,
			      why->message));
}

const struct choice *choices_find(const struct choices *choices, const char *key)
{
	VEC_EACH(choice, choices)
		if (text_equal(choice->key, key))
			return choice;
	return NULL;
}

bool choice_is_none(const struct choice *choice)
{
	return text_equal(choice->values.items[0], "none");
}

int choice_blame(const struct choice *choice, struct error *err)
{
	return error_context(err, strchr(choice->origin, '/') ? "in '%s'" : "in %s",
			     choice->origin);
}

int choice_to_flag(struct arena *arena, const struct choice *choice, bool *out, struct error *err)
{
	const struct strings yes = values_of(arena, "true yes on 1 y t", " ");
	const struct strings no = values_of(arena, "false no off 0 n f", " ");
	const char *word = choice ? text_lower(arena, choice->values.items[0]) : "false";

	*out = strings_contain(&yes, word);
	if (!choice || *out || strings_contain(&no, word))
		return 0;
	error_input(err, "'%s' must be true or false, not '%s'", choice->key, word);
	return choice_blame(choice, err);
}

const char *choice_path(struct arena *arena, const struct choice *choice, const char *path)
{
	const char *expanded = text_starts(path, "~/") ? home_path(arena, path + 2) : NULL;

	if (expanded)
		path = expanded;
	else if (*path != '/' && choice->folder)
		path = path_join(arena, choice->folder, path);
	return path_absolute(arena, path);
}

bool place_is_path(const char *place)
{
	return place[strcspn(place, ":/")] != ':';
}

const char *variable_for(struct arena *arena, const char *program, const char *option)
{
	char *name = arena_printf(arena, "%s_%s", program, option);

	for (char *c = name; *c; c++)
		*c = (char)(*c == '-' ? '_' : toupper((unsigned char)*c));
	return name;
}

struct strings values_of(struct arena *arena, const char *text, const char *separators)
{
	return strings_split(arena, text ? text : "", separators);
}

const char *system_path(struct arena *arena, const char *path)
{
	const char *root = variable_value("ENVD_SYSROOT");

	return root ? path_join(arena, root, path + (*path == '/')) : path;
}

const char *path_below(struct arena *arena, const char *folder, const char *name)
{
	return folder ? path_join(arena, folder, name) : NULL;
}

const char *home_path(struct arena *arena, const char *name)
{
	const char *home = variable_value("HOME");
	const struct passwd *user = home ? NULL : getpwuid(getuid());

	return path_below(arena, user ? user->pw_dir : home, name);
}

const char *user_config_path(struct arena *arena, const char *name)
{
	const char *folder = variable_value("XDG_CONFIG_HOME");

	return path_below(arena, folder ? folder : home_path(arena, ".config"), name);
}

bool read_if_there(struct arena *arena, const char *path, struct slice *out)
{
	return path && file_read(arena, path, CONFIG_FILE_LIMIT, out, IGNORE_ERROR) == 0;
}
