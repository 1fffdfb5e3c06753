#include "config/entries.h"

#include <ctype.h>
#include <pwd.h>

#include "base/file.h"
#include "base/process.h"

void setting_entries_add(struct setting_entries *entries, struct setting_entry entry)
{
	if (entry.values.count)
		VEC_PUSH(entries->arena, entries, entry);
}

void setting_entries_add_text(struct setting_entries *entries, const char *key, const char *text,
			      const char *separators, const char *origin)
{
	const struct strings values = values_of(entries->arena, text, separators);

	setting_entries_add(entries,
			    (struct setting_entry){.key = key, .values = values, .origin = origin});
}

void setting_entries_skip_file(struct setting_entries *entries, const char *path,
			       const struct error *why)
{
	VEC_PUSH(entries->arena, &entries->skipped_files,
		 arena_printf(entries->arena, "the settings in '%s' are not used: %s", path,
			      why->message));
}

const struct setting_entry *setting_entries_find(const struct setting_entries *entries,
						 const char *key)
{
	VEC_EACH(entry, entries)
		if (text_equal(entry->key, key))
			return entry;
	return NULL;
}

bool setting_entry_is_none(const struct setting_entry *entry)
{
	return !entry || text_equal(entry->values.items[0], "none");
}

int setting_entry_blame(const struct setting_entry *entry, struct error *err)
{
	return error_context(err, strchr(entry->origin, '/') ? "in '%s'" : "in %s", entry->origin);
}

int setting_entry_to_flag(struct arena *arena, const struct setting_entry *entry, bool *out,
			  struct error *err)
{
	const struct strings yes = values_of(arena, "true yes on 1 y t", " ");
	const struct strings no = values_of(arena, "false no off 0 n f", " ");
	const char *word = entry ? text_lower(arena, entry->values.items[0]) : "false";

	*out = strings_contain(&yes, word);
	if (!entry || *out || strings_contain(&no, word))
		return 0;
	error_input(err, "'%s' must be true or false, not '%s'", entry->key, word);
	return setting_entry_blame(entry, err);
}

const char *setting_entry_path(struct arena *arena, const struct setting_entry *entry,
			       const char *path)
{
	const char *expanded = text_starts(path, "~/") ? home_path(arena, path + 2) : NULL;

	if (expanded)
		path = expanded;
	else if (*path != '/' && entry->folder)
		path = path_join(arena, entry->folder, path);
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

bool config_file_read(struct arena *arena, const char *path, struct slice *out)
{
	return path && file_read(arena, path, CONFIG_FILE_LIMIT, out, IGNORE_ERROR) == 0;
}
