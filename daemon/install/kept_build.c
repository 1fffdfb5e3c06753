#include "install/kept_build.h"

#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "store/usage.h"

#define RECORD_NAME "record.json"

const char *kept_build_folder(struct catalog *catalog, const char *key)
{
	const char *folder = catalog_home_path(catalog, "builds", key);

	usage_hold(catalog->settings->home, folder);
	return folder;
}

int kept_build_lock(struct catalog *catalog, const char *key, struct error *err)
{
	return file_lock(
		catalog_home_path(catalog, "builds", arena_printf(catalog->arena, "%s.lock", key)),
		true, err);
}

const char *kept_build_wheel(struct arena *arena, const char *folder)
{
	const struct strings wheels = folder_find(arena, folder, "*.whl");

	return wheels.count ? wheels.items[0] : NULL;
}

const struct build_record *kept_build_record(struct arena *arena, const char *folder)
{
	const struct slice text = file_read_or_empty(arena, path_join(arena, folder, RECORD_NAME),
						     BUILD_RECORD_LIMIT);
	struct build_record *record = NEW(arena, struct build_record);

	return build_record_parse(arena, text, record, IGNORE_ERROR) < 0 ? NULL : record;
}

int kept_build_load(struct catalog *catalog, const char *folder, const struct store_entry **out,
		    struct error *err)
{
	const struct build_record *record = kept_build_record(catalog->arena, folder);
	const char *wheel = kept_build_wheel(catalog->arena, folder);
	const struct store_entry *entry;

	*out = NULL;
	if (!wheel || !record)
		return 0;
	if (store_add_file(catalog->arena, &catalog->store, wheel, &entry, err) < 0)
		return err->status == STATUS_LOCAL || err->status == STATUS_CANCELLED ? -1 : 0;
	if (text_equal(record->sha256, entry->sha256))
		*out = entry;
	return 0;
}

int kept_build_describe(struct catalog *catalog, const struct locked_set *set,
			const struct locked_package *package, const char *wheel,
			struct build_record *out, struct error *err)
{
	const struct locked_build *build = package->build;
	char *sha256 = NEW_ARRAY(catalog->arena, char, SHA256_HEX_SIZE);
	struct stat status;

	if (stat(wheel, &status) < 0)
		return error_errno(err, "cannot read '%s'", wheel);
	*out = (struct build_record){
		.key = build->key,
		.sha256 = sha256,
		.filename = path_name(wheel),
		.size = status.st_size,
		.name = package->name,
		.version = package->version,
		.torch = build->uses_torch ? set->stack.torch : NULL,
	};
	if (build->uses_cuda)
		out->targets = capabilities_texts(catalog->arena, &set->stack.targets);
	return sha256_of_file(wheel, sha256, err);
}

int kept_build_add(struct catalog *catalog, const char *folder, const struct build_record *record,
		   struct error *err)
{
	const char *kept = kept_build_folder(catalog, record->key);

	if (file_write(path_join(catalog->arena, folder, RECORD_NAME),
		       slice_of(build_record_text(catalog->arena, record)), 0666, err) < 0)
		return -1;
	if (tree_remove(kept) < 0 || rename(folder, kept) < 0)
		return error_errno(err, "cannot keep the wheel in '%s'", kept);
	return 0;
}
