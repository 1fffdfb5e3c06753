#include "ops/shared_builds.h"

#include <fnmatch.h>

#include "base/file.h"
#include "build/sandbox.h"
#include "build/wheel_build.h"
#include "net/lab.h"
#include "ops/build_key.h"
#include "ops/kept_build.h"
#include "sources/known_metadata.h"
#include "store/scratch.h"

static const char *record_path(struct job *job, const char *key)
{
	return arena_printf(job->arena, "/builds/%s", key);
}

static const char *blob_path(struct job *job, const struct build_record *record)
{
	return arena_printf(job->arena, "/blobs/%s", record->sha256);
}

static int refuse(struct job *job, const struct locked_package *package, const char *why)
{
	report_warning(job->reporter, "build-refused", "refused the lab's build of %s: %s",
		       package->name, why);
	return 0;
}

/* The cache hides what such a key has signed, so this is all that explains the misses. */
static void warn_of_revoked_keys(struct job *job, const struct lab_facts *facts)
{
	VEC_EACH(key, &job->settings.lab.keys)
		if (strings_contain(&facts->revoked, *key))
			report_warning(
				job->reporter, "key-revoked",
				"the lab has revoked a key that you trust, so its builds are "
				"refused; run 'envd cache distrust %s'",
				*key);
}

/* NULL for a record that can be believed. */
static const char *objection(struct job *job, const struct lab_facts *facts,
			     const struct build_record *record, const char *key)
{
	if (!build_record_is_signed(record, key))
		return "its signature does not hold";
	if (strings_contain(&facts->revoked, record->signer))
		return arena_printf(job->arena, "it is signed by the revoked key %s",
				    record->signer);
	if (!strings_contain(&job->settings.lab.keys, record->signer))
		return arena_printf(job->arena,
				    "it is signed by the unknown key %s; if your lab confirms "
				    "that key, give it to 'envd cache join'",
				    record->signer);
	return NULL;
}

static int take_wheel(struct job *job, const struct locked_package *package,
		      const struct build_record *record, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	char sha256[SHA256_HEX_SIZE];
	const char *folder, *wheel;
	int found;

	if (scratch_make(scratch, job->settings.home, "shared", &folder, err) < 0)
		return -1;
	wheel = path_join(scratch, folder, record->filename);
	found = lab_download(job->catalog->http, blob_path(job, record), wheel, record->size, err);
	if (found <= 0)
		return found;
	if (sha256_of_file(wheel, sha256, err) < 0)
		return -1;
	if (!text_equal(sha256, record->sha256))
		return refuse(job, package, "its wheel does not have the hash that was signed");
	report_note(job->reporter, "using the lab's build of %s %s", package->name,
		    package->version);
	return kept_build_add(job, folder, record, err);
}

static int take(struct job *job, const struct locked_package *package, const char *key,
		struct error *err)
{
	struct http *http = job->catalog->http;
	struct build_record record;
	struct lab_facts facts;
	struct slice text;
	const char *why;

	if (lab_describe(job->arena, http, &facts, err) < 0 ||
	    lab_get(job->arena, http, record_path(job, key), &text, err) < 0)
		return -1;
	warn_of_revoked_keys(job, &facts);
	if (!text.data)
		return 0;
	why = build_record_parse(job->arena, text, &record, err) < 0
		      ? err->message
		      : objection(job, &facts, &record, key);
	if (why)
		return refuse(job, package, why);
	record.key = key;
	return take_wheel(job, package, &record, err);
}

int shared_build_take(struct job *job, const struct locked_package *package, const char *key,
		      struct error *err)
{
	struct http *http = job->catalog->http;

	if (package->artifact.is_editable || !lab_is_usable(http))
		return 0;
	return take(job, package, key, err) < 0 ? lab_give_up(http, err) : 0;
}

static int preview(struct job *job, const struct lock *lock, const struct locked_package *package,
		   const struct store_entry **out, struct error *err)
{
	const char *key, *folder;

	*out = NULL;
	if (package->artifact.is_editable || !job->settings.lab.url)
		return 0;
	if (compile_key(job, lock, package, &key, err) < 0)
		return -1;
	if (!key)
		return 0;
	AUTO_CLOSE int held = kept_build_lock(job, key, true, err);

	folder = kept_build_folder(job, key);
	if (held < 0 || (!path_exists(folder) && shared_build_take(job, package, key, err) < 0))
		return -1;
	return kept_build_load(job, folder, out, err);
}

/* That it was built under this key shows that it required nothing beyond what is known. */
int shared_build_answer(struct job *job, const struct lock *lock,
			const struct locked_package *package, const char *question,
			struct slice *out, struct error *err)
{
	const struct strings known = build_requires_recall(job->catalog, &package->artifact,
							   package->build->subdirectory);
	const struct store_entry *wheel;

	if (preview(job, lock, package, &wheel, err) < 0)
		return -1;
	if (!wheel)
		return 0;
	if (text_equal(question, ASK_REQUIRES)) {
		*out = slice_of(strings_join(job->arena, &known, "\n"));
		return 1;
	}
	VEC_EACH(file, &wheel->files)
		if (fnmatch("*.dist-info/METADATA", file->path, FNM_PATHNAME) == 0)
			return store_entry_read(job->arena, wheel, file->path, out, err) < 0 ? -1
											     : 1;
	return 0;
}

static int send_wheel(struct job *job, const char *wheel, const struct build_record *record,
		      struct error *err)
{
	const struct transfer transfer = {.upload = fopen(wheel, "rbe")};
	int result;

	if (!transfer.upload)
		return error_errno(err, "cannot open '%s'", wheel);
	result = lab_change(job->catalog->http, blob_path(job, record), &transfer, err);
	fclose(transfer.upload);
	return result;
}

static int publish(struct job *job, const char *folder, const struct build_record *record,
		   struct error *err)
{
	struct transfer transfer = {.method = "PUT"};
	struct http *http = job->catalog->http;
	struct slice present;

	if (!lab_is_usable(http))
		return error_input(err, "no lab's cache is in use");
	if (lab_get(job->arena, http, record_path(job, record->key), &present, err) < 0)
		return -1;
	if (present.data)
		return 0;
	/* Only its builder can say how a wheel was made. */
	if (record->signer)
		return error_input(err, "it came from a lab's cache, and was not built here");
	if (!record->sandboxed || !sandbox_made(folder))
		return error_input(err, "it was not built in the sandbox");
	if (!job->settings.lab.token_file)
		return error_input(err, "that takes a token; see 'envd cache --help'");
	transfer.post = slice_of(build_record_text(job->arena, record));
	VEC_PUSH(job->arena, &transfer.headers, "Content-Type: application/json");
	if (send_wheel(job, path_join(job->arena, folder, record->filename), record, err) < 0 ||
	    lab_change(http, record_path(job, record->key), &transfer, err) < 0)
		return -1;
	report_note(job->reporter, "published the build of %s %s", record->name, record->version);
	return 0;
}

int shared_build_offer(struct job *job, const struct locked_package *package, struct error *err)
{
	const struct build_record *record;
	const char *folder;

	if (!job->settings.lab.publish || job->settings.offline || package->artifact.is_editable)
		return 0;
	folder = kept_build_folder(job, package->build->key);
	record = kept_build_record(job->arena, folder);
	if (!record || publish(job, folder, record, err) == 0)
		return 0;
	if (err->status == STATUS_CANCELLED)
		return -1;
	report_warning(job->reporter, "not-published", "the build of %s was not published: %s",
		       package->name, err->message);
	return 0;
}
