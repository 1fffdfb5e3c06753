/* Where a wheel's files go, and what is made beside them. pip is the model. */
#include <fcntl.h>

#include "base/file.h"
#include "base/hash.h"
#include "env/fileset.h"
#include "formats/python/metadata.h"
#include "formats/python/record.h"
#include "formats/text/ini.h"

#define PYTHON_SHEBANG "#!python"

struct wheel {
	const struct target *target;
	struct arena *arena;
	struct fileset *fileset;
	const char *dist_info;
	struct ini scripts;
};

static int find_dist_info(struct wheel *wheel, struct error *err)
{
	struct strings found = {0};

	VEC_EACH(file, &wheel->fileset->entry->files) {
		const char *end = strstr(file->path, ".dist-info/");
		const size_t length = strcspn(file->path, "/");

		if (end && end < file->path + length)
			strings_add_once(wheel->arena, &found,
					 arena_strndup(wheel->arena, file->path, length));
	}
	if (found.count != 1)
		return error_input(err, "the wheel has %zu .dist-info folders, and must have one",
				   found.count);
	wheel->dist_info = found.items[0];
	return 0;
}

static int check_format(const struct wheel *wheel, struct error *err)
{
	const char *path = path_join(wheel->arena, wheel->dist_info, "WHEEL"), *version;
	struct slice text;

	if (store_entry_read(wheel->arena, wheel->fileset->entry, path, &text, err) < 0)
		return -1;
	version = metadata_field(wheel->arena, text, "Wheel-Version");
	if (!version || strtol(version, NULL, 10) != 1)
		return error_input(err, "its Wheel-Version is '%s', and only 1.x is known",
				   version ? version : "");
	return 0;
}

static int read_scripts(struct wheel *wheel, struct error *err)
{
	const char *path = path_join(wheel->arena, wheel->dist_info, "entry_points.txt");
	struct ini all = {0};
	struct slice text;

	if (!store_entry_find(wheel->fileset->entry, path))
		return 0;
	if (store_entry_read(wheel->arena, wheel->fileset->entry, path, &text, err) < 0 ||
	    ini_parse(wheel->arena, text, "=", &all, err) < 0)
		return error_context(err, "in '%s'", path);
	VEC_EACH(entry, &all)
		if (text_equal(entry->section, "console_scripts") ||
		    text_equal(entry->section, "gui_scripts"))
			VEC_PUSH(wheel->arena, &wheel->scripts, *entry);
	return 0;
}

/* Old build tools packed their own launchers for the entry points. */
static bool is_launcher(const struct wheel *wheel, const char *name)
{
	static const char *const endings[] = {"", ".exe", "-script.py", ".pya"};

	VEC_EACH(script, &wheel->scripts)
		for (size_t i = 0; i < COUNT_OF(endings); i++)
			if (text_starts(name, script->key) &&
			    text_equal(name + strlen(script->key), endings[i]))
				return true;
	return false;
}

static bool asks_for_python(const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	char start[sizeof(PYTHON_SHEBANG)] = "";

	return fd >= 0 && read(fd, start, sizeof(start) - 1) > 0 &&
	       text_equal(start, PYTHON_SHEBANG);
}

static int make_script(const struct wheel *wheel, struct item *item, struct error *err)
{
	const struct store_entry *entry = wheel->fileset->entry;
	struct slice body, first_line;

	item->executable = true;
	if (!asks_for_python(path_join(wheel->arena, entry->tree, item->source->path)))
		return 0;
	if (store_entry_read(wheel->arena, entry, item->source->path, &body, err) < 0)
		return -1;
	slice_next(&body, '\n', &first_line);
	item->kind = ITEM_TEXT;
	item->content = script_with_interpreter(wheel->arena, wheel->target->python, "", body);
	return 0;
}

static const char *scheme_folder(const struct wheel *wheel, struct slice key)
{
	if (slice_is(key, "purelib") || slice_is(key, "platlib"))
		return wheel->target->site_packages;
	if (slice_is(key, "scripts"))
		return "bin";
	if (slice_is(key, "headers"))
		return arena_printf(wheel->arena, "include/site/python%s/%s",
				    wheel->target->python_version, wheel->fileset->name);
	return slice_is(key, "data") ? "" : NULL;
}

static int add_file(struct wheel *wheel, const struct store_file *file, struct error *err)
{
	const char *folder = wheel->target->site_packages, *below = file->path;
	const char *data = strstr(file->path, ".data/");
	struct item item = {.kind = ITEM_STORED, .source = file};
	struct slice key = {"", 0};

	if (file->kind != STORE_FILE || !file->sha256)
		return error_input(err, "the archive is not a wheel");
	if (data && data < strchr(file->path, '/')) {
		struct slice rest = slice_of(data + strlen(".data/"));

		slice_next(&rest, '/', &key);
		folder = scheme_folder(wheel, key);
		below = rest.data;
		if (!folder || !*below)
			return error_input(err, "'%s' is in no known folder of .data", file->path);
	}
	item.path = path_join(wheel->arena, folder, below);
	if (slice_is(key, "scripts")) {
		if (is_launcher(wheel, below))
			return 0;
		if (make_script(wheel, &item, err) < 0)
			return -1;
	}
	VEC_PUSH(wheel->arena, &wheel->fileset->items, item);
	return 0;
}

/* One pip wheel serves every Python, so the installer names its pipX.Y, whatever the wheel says. */
static void name_versioned_scripts(struct wheel *wheel, const char *command, const char *stem)
{
	const char *reference = ini_get(&wheel->scripts, "console_scripts", command);
	struct ini kept = {0};

	if (!reference)
		return;
	VEC_EACH(script, &wheel->scripts) {
		const char *version =
			text_starts(script->key, stem) ? script->key + strlen(stem) : "";

		if (!strchr(version, '.') || version[strspn(version, "0123456789.")])
			VEC_PUSH(wheel->arena, &kept, *script);
	}
	VEC_PUSH(wheel->arena, &kept,
		 (struct ini_entry){.section = "console_scripts",
				    .key = arena_printf(wheel->arena, "%s%s", stem,
							wheel->target->python_version),
				    .value = reference});
	wheel->scripts = kept;
}

static struct record_row row_for(struct arena *arena, const struct wheel *wheel,
				 const struct item *item)
{
	const char *site = wheel->target->site_packages;
	const bool in_site = text_starts(item->path, site) && item->path[strlen(site)] == '/';
	const bool stored = item->kind == ITEM_STORED;

	return (struct record_row){
		in_site ? item->path + strlen(site) + 1 : path_join(arena, "../../..", item->path),
		record_hash(arena, stored ? item->source->sha256 : sha256_of(arena, item->content)),
		stored ? item->source->size : (int64_t)item->content.length};
}

static void add_installer_and_record(struct wheel *wheel)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct arena *arena = wheel->arena;
	struct fileset *fileset = wheel->fileset;
	const char *site = wheel->target->site_packages;
	const char *own_path = path_join(arena, wheel->dist_info, "RECORD");
	const char *record_path = path_join(arena, site, own_path);
	struct buffer record = {.arena = scratch};
	struct map latest = {0};

	fileset_add_text(arena, fileset,
			 arena_printf(arena, "%s/%s/INSTALLER", site, wheel->dist_info), "envd\n");
	VEC_EACH(item, &fileset->items)
		map_put(scratch, &latest, item->path, item);
	map_put(scratch, &latest, record_path, NULL);
	VEC_EACH(item, &fileset->items) {
		const struct record_row row = row_for(scratch, wheel, item);

		if (map_get(&latest, item->path) == item)
			record_write_row(&record, &row);
	}
	record_write_row(&record, &(struct record_row){own_path, NULL, -1});
	fileset_add_text(arena, fileset, record_path, slice_dup(arena, buffer_slice(&record)));
}

int wheel_plan(const struct target *target, struct fileset *fileset, struct error *err)
{
	struct wheel wheel = {.target = target, .arena = target->arena, .fileset = fileset};

	fileset->follows_python = true;
	if (!target->python)
		return error_input(err, "the environment has no Python");
	if (find_dist_info(&wheel, err) < 0 || check_format(&wheel, err) < 0 ||
	    read_scripts(&wheel, err) < 0)
		return -1;
	VEC_EACH(file, &fileset->entry->files)
		if (add_file(&wheel, file, err) < 0)
			return -1;
	name_versioned_scripts(&wheel, "pip", "pip");
	name_versioned_scripts(&wheel, "easy_install", "easy_install-");
	VEC_EACH(script, &wheel.scripts)
		if (script_add_entry_point(target, fileset, script->key, script->value, err) < 0)
			return -1;
	add_installer_and_record(&wheel);
	return 0;
}
