#include "install/kept_build.h"

#include <fnmatch.h>

#include "base/file.h"
#include "build/sandbox/sandbox.h"
#include "net/cache_client.h"
#include "sources/folder.h"
#include "sources/known_metadata.h"
#include "store/usage.h"

static const char *record_path(struct catalog *catalog, const char *key)
{
	return arena_printf(catalog->arena, "/builds/%s", key);
}

static const char *blob_path(struct catalog *catalog, const struct build_record *record)
{
	return arena_printf(catalog->arena, "/blobs/%s", record->sha256);
}

static int refuse(struct catalog *catalog, const struct locked_package *package, const char *why)
{
	report_warning(catalog->reporter, "build-refused", "refused the lab's build of %s: %s",
		       package->name, why);
	return 0;
}

/* The server hides what a revoked key has signed, so nothing else tells why builds are missing. */
static void warn_of_revoked_keys(struct catalog *catalog, const struct cache_server_facts *facts)
{
	VEC_EACH(key, &catalog->settings->lab.keys)
		if (strings_contain(&facts->revoked, *key))
			report_warning(
				catalog->reporter, "key-revoked",
				"the lab has revoked a key that you trust, so its builds are "
				"refused; run 'envd cache distrust %s'",
				*key);
}

/* Why the record cannot be trusted, or NULL if it can. */
static const char *objection(struct catalog *catalog, const struct cache_server_facts *facts,
			     const struct build_record *record, const char *key)
{
	if (!build_record_is_signed(record, key))
		return "its signature does not hold";
	if (strings_contain(&facts->revoked, record->signer))
		return arena_printf(catalog->arena, "it is signed by the revoked key %s",
				    record->signer);
	if (!strings_contain(&catalog->settings->lab.keys, record->signer))
		return arena_printf(catalog->arena,
				    "it is signed by the unknown key %s; if your lab confirms "
				    "that key, give it to 'envd cache join'",
				    record->signer);
	return NULL;
}

static int take_wheel(struct catalog *catalog, const struct locked_package *package,
		      const struct build_record *record, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	char sha256[SHA256_HEX_SIZE];
	const char *folder, *wheel;
	int found;

	if (scratch_make(scratch, catalog->settings->home, "shared", &folder, err) < 0)
		return -1;
	wheel = path_join(scratch, folder, record->filename);
	found = cache_client_download(catalog->http, blob_path(catalog, record), wheel,
				      record->size, err);
	if (found <= 0)
		return found;
	if (sha256_of_file(wheel, sha256, err) < 0)
		return -1;
	if (!text_equal(sha256, record->sha256))
		return refuse(catalog, package, "its wheel does not have the hash that was signed");
	report_note(catalog->reporter, "using the lab's build of %s %s", package->name,
		    package->version);
	return kept_build_add(catalog, folder, record, err);
}

static int take(struct catalog *catalog, const struct locked_package *package, const char *key,
		struct error *err)
{
	struct http *http = catalog->http;
	struct build_record record;
	struct cache_server_facts facts;
	struct slice text;
	const char *why;

	if (cache_client_describe(catalog->arena, http, &facts, err) < 0 ||
	    cache_client_get(catalog->arena, http, record_path(catalog, key), &text, err) < 0)
		return -1;
	warn_of_revoked_keys(catalog, &facts);
	if (!text.data)
		return 0;
	why = build_record_parse(catalog->arena, text, &record, err) < 0
		      ? err->message
		      : objection(catalog, &facts, &record, key);
	if (why)
		return refuse(catalog, package, why);
	record.key = key;
	return take_wheel(catalog, package, &record, err);
}

int shared_build_take(struct catalog *catalog, const struct locked_package *package,
		      const char *key, struct error *err)
{
	struct http *http = catalog->http;

	if (package->artifact.is_editable || !cache_client_is_usable(http))
		return 0;
	return take(catalog, package, key, err) < 0 ? cache_client_give_up(http, err) : 0;
}

static int find_wheel(struct catalog *catalog, const struct source_build *source,
		      const struct store_entry **out, struct error *err)
{
	const struct locked_package *package = source->package;
	const char *key, *folder;

	*out = NULL;
	if (package->artifact.is_editable || !catalog->settings->lab.url)
		return 0;
	if (build_key(catalog, source, &key, err) < 0)
		return -1;
	if (!key)
		return 0;
	AUTO_CLOSE int held = kept_build_lock(catalog, key, err);

	folder = kept_build_folder(catalog, key);
	if (held < 0 || (!path_exists(folder) && shared_build_take(catalog, package, key, err) < 0))
		return -1;
	return kept_build_load(catalog, folder, out, err);
}

/* A wheel that was built under this very key needed no build requirement beyond the known ones. */
int shared_build_answer(struct catalog *catalog, const struct source_build *source,
			const char *question, struct slice *out, struct error *err)
{
	const struct locked_package *package = source->package;
	const struct strings known =
		build_requires_recall(catalog, &package->artifact, package->build->subdirectory);
	const struct store_entry *wheel;

	if (find_wheel(catalog, source, &wheel, err) < 0)
		return -1;
	if (!wheel)
		return 0;
	if (text_equal(question, ASK_REQUIRES)) {
		*out = slice_of(strings_join(catalog->arena, &known, "\n"));
		return 1;
	}
	VEC_EACH(file, &wheel->files)
		if (fnmatch("*.dist-info/METADATA", file->path, FNM_PATHNAME) == 0)
			return store_entry_read(catalog->arena, wheel, file->path, out, err) < 0
				       ? -1
				       : 1;
	return 0;
}

static int send_wheel(struct catalog *catalog, const char *wheel, const struct build_record *record,
		      struct error *err)
{
	const struct transfer transfer = {.upload = fopen(wheel, "rbe")};
	int result;

	if (!transfer.upload)
		return error_errno(err, "cannot open '%s'", wheel);
	result = cache_client_change(catalog->http, blob_path(catalog, record), &transfer, err);
	fclose(transfer.upload);
	return result;
}

static int publish(struct catalog *catalog, const char *folder, const struct build_record *record,
		   struct error *err)
{
	struct transfer transfer = {.method = "PUT"};
	struct http *http = catalog->http;
	struct slice present;

	if (!cache_client_is_usable(http))
		return error_input(err, "no lab's cache is in use");
	if (cache_client_get(catalog->arena, http, record_path(catalog, record->key), &present,
			     err) < 0)
		return -1;
	if (present.data)
		return 0;
	/* Only its builder can say how a wheel was made. */
	if (record->signer)
		return error_input(err, "it came from a lab's cache, and was not built here");
	if (!record->sandboxed || !sandbox_made(folder))
		return error_input(err, "it was not built in the sandbox");
	if (!catalog->settings->lab.token_file)
		return error_input(err, "that takes a token; see 'envd cache --help'");
	transfer.post = slice_of(build_record_text(catalog->arena, record));
	VEC_PUSH(catalog->arena, &transfer.headers, "Content-Type: application/json");
	if (send_wheel(catalog, path_join(catalog->arena, folder, record->filename), record, err) <
		    0 ||
	    cache_client_change(http, record_path(catalog, record->key), &transfer, err) < 0)
		return -1;
	report_note(catalog->reporter, "published the build of %s %s", record->name,
		    record->version);
	return 0;
}

int shared_build_offer(struct catalog *catalog, const struct locked_package *package,
		       struct error *err)
{
	const struct build_record *record;
	const char *folder;

	if (!catalog->settings->lab.publish || catalog->settings->offline ||
	    package->artifact.is_editable)
		return 0;
	folder = kept_build_folder(catalog, package->build->key);
	record = kept_build_record(catalog->arena, folder);
	if (!record || publish(catalog, folder, record, err) == 0)
		return 0;
	if (err->status == STATUS_CANCELLED)
		return -1;
	report_warning(catalog->reporter, "not-published", "the build of %s was not published: %s",
		       package->name, err->message);
	return 0;
}

static bool has_code_to_compile(const char *folder)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct folder inputs;

	if (folder_scan(scratch, folder, FOLDER_BUILD_INPUTS, &inputs, IGNORE_ERROR) < 0)
		return false;
	VEC_EACH(entry, &inputs.entries)
		if (path_matches("@(" COMPILED_FILES "|*.pyx)", entry->name))
			return true;
	return false;
}

void shared_build_note_editable(struct catalog *catalog, const struct locked_package *package)
{
	if (!catalog->settings->lab.publish || !package->artifact.is_editable ||
	    !has_code_to_compile(package->artifact.path))
		return;
	report_note(catalog->reporter,
		    "the build of %s stays on this machine, since an editable's is tied to its "
		    "folder; to share one, you and your colleagues install it as an ordinary "
		    "package: envd install %s",
		    package->name, text_shell_word(catalog->arena, package->artifact.path));
}
