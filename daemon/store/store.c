#include "store/store.h"

#include <stdio.h>
#include <time.h>

#include "base/file.h"
#include "formats/text/units.h"
#include "store/integrity.h"
#include "store/layout.h"
#include "store/ownership.h"
#include "store/usage.h"

enum {
	PART_LIFETIME_SECONDS = 24 * 60 * 60
};

const char *store_path(struct arena *arena, const struct store *store, const char *area,
		       const char *name)
{
	return arena_printf(arena, "%s/store/v1/%s%s%s", store->home, area, *name ? "/" : "", name);
}

int store_lock(const struct store *store, const char *key, bool wait, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();

	return file_lock(store_path(scratch, store, "locks", key), wait, err);
}

const struct store_entry *store_lookup(struct arena *arena, const struct store *store,
				       const char *sha256)
{
	struct store_entry *entry = NEW(arena, struct store_entry);

	if (!sha256 || !sha256_is_valid(sha256))
		return NULL;
	usage_hold(store->home, store_path(arena, store, sha256, ""));
	if (entry_is_repacked(store_path(arena, store, sha256, "")) ||
	    manifest_read(arena, store_path(arena, store, sha256, "manifest"), entry,
			  IGNORE_ERROR) < 0)
		return NULL;
	entry->sha256 = arena_strdup(arena, sha256);
	entry->tree = store_path(arena, store, sha256, "tree");
	return entry;
}

const struct store_entry *store_lookup_intact(struct arena *arena, const struct store *store,
					      const char *sha256)
{
	const struct store_entry *entry = store_lookup(arena, store, sha256);

	return entry && store_is_intact(entry) ? entry : NULL;
}

int store_hash_local(const char *path, struct stat *status, char sha256[SHA256_HEX_SIZE],
		     struct error *err)
{
	if (stat(path, status) < 0)
		return error_errno(err, "cannot open '%s'", path);
	return sha256_of_file(path, sha256, err);
}

static bool has_changed(const char *path, const struct stat *before)
{
	struct stat now;

	return stat(path, &now) < 0 || now.st_ino != before->st_ino ||
	       now.st_size != before->st_size || mtime_of(&now) != mtime_of(before);
}

int store_publish(struct arena *arena, const struct store *store, const char *sha256,
		  const struct archive_file *archive, const struct store_entry **out,
		  struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const char *place = store_path(scratch, store, sha256, ""), *work, *fresh, *fault;
	struct store_entry entry = {0};

	if (path_exists(place) && !is_own_entry(place))
		return refuse_foreign(place, err);
	if (repacked_note_leaving(place, err) < 0 ||
	    folder_make_temporary(scratch, store_path(scratch, store, "tmp", sha256), &work, err) <
		    0)
		return -1;
	fresh = path_join(scratch, work, "fresh");
	entry.tree = path_join(scratch, fresh, "tree");
	if (unpack(scratch, archive, &entry, err) < 0 ||
	    manifest_write(path_join(scratch, fresh, "manifest"), &entry, err) < 0 ||
	    integrity_write_checksums(&entry, err) < 0)
		return -1;
	if (archive->stated && file_write(path_join(scratch, fresh, "stated"),
					  buffer_slice(archive->stated), 0666, err) < 0)
		return -1;
	if (archive->hashed && has_changed(archive->path, archive->hashed)) {
		error_set(err, STATUS_SOURCE, CAUSE_HASH_MISMATCH, "'%s' changed while it was read",
			  archive->path);
		return error_advice(err, "Run the command again once it has been written.");
	}
	fault = entry_is_repacked(place) ? "came from the lab's repack" : "had been changed";
	if (rename(place, path_join(scratch, work, "stale")) == 0)
		report_note(store->reporter, "the store's copy of %s %s, and was replaced",
			    archive->name, fault);
	if (rename(fresh, place) < 0)
		return error_errno(err, "cannot create '%s'", place);
	*out = store_lookup(arena, store, sha256);
	if (!*out)
		return error_errno(err, "cannot read '%s'", place);
	integrity_note_unpacked(*out);
	return 0;
}

int store_adopt(struct arena *arena, const struct store *store, const char *sha256,
		const struct archive_file *archive, const struct store_entry **out,
		struct error *err)
{
	/* The lock needs a home that can be written to. */
	*out = store_lookup_intact(arena, store, sha256);
	if (*out)
		return 0;
	AUTO_CLOSE int lock = store_lock(store, sha256, true, err);

	if (lock < 0)
		return -1;
	*out = store_lookup_intact(arena, store, sha256);
	return *out ? 0 : store_publish(arena, store, sha256, archive, out, err);
}

int store_add_file(struct arena *arena, const struct store *store, const char *path,
		   const struct store_entry **out, struct error *err)
{
	struct stat status;
	const struct archive_file archive = {
		.path = path, .name = path_name(path), .hashed = &status};
	char sha256[SHA256_HEX_SIZE];

	if (unpack_check_name(archive.name, err) < 0 ||
	    store_hash_local(path, &status, sha256, err) < 0)
		return -1;
	store_sweep(store);
	return store_adopt(arena, store, sha256, &archive, out, err);
}

static bool is_recent_part(const char *path)
{
	struct stat status;

	return text_ends(path, ".part") && stat(path, &status) == 0 &&
	       time(NULL) - status.st_mtime < PART_LIFETIME_SECONDS;
}

void store_sweep(const struct store *store)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const struct strings names = folder_names(scratch, store_path(scratch, store, "tmp", ""));

	VEC_EACH(name, &names) {
		const char *path = store_path(scratch, store, "tmp", *name);
		const char *key = arena_printf(scratch, "%.*s", SHA256_HEX_SIZE - 1, *name);
		const bool stays =
			!path_matches(HEX_64 "?(.part|+([0-9a-f]))", *name) || is_recent_part(path);
		AUTO_CLOSE int lock = stays ? -1 : store_lock(store, key, false, IGNORE_ERROR);

		if (lock >= 0)
			tree_remove(path);
	}
}

int require_free_space(const char *folder, int64_t bytes, const char *what, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const int64_t available = disk_free(folder);

	if (bytes <= available)
		return 0;
	return error_set(err, STATUS_LOCAL, CAUSE_DISK_FULL,
			 "there is no room for %s in '%s'\nThat takes at least %s, and %s is free.",
			 what, folder, size_text(scratch, bytes), size_text(scratch, available));
}
