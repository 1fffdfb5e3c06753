/*
 * A pin keeps what a sync of one lock needs from eviction: in HOME/pins/NAME.json, or in the lab.
 */
#include "base/file.h"
#include "commands/cache_verbs.h"
#include "formats/envd/build_record.h"
#include "formats/text/scan.h"
#include "install/build_run.h"
#include "install/fetch_list.h"
#include "install/lock_files.h"
#include "net/cache_client.h"
#include "store/ownership.h"

#define PIN_SUFFIX ".json"
#define PIN_BEGINNING "{\n  \"builds\": ["

enum {
	PIN_FORMAT = 1,
	NAME_LIMIT = 64,
	PIN_LIMIT = 16 << 20,
};

static int open_named(struct job *job, const char **name, struct error *err)
{
	const size_t length = strspn(job->operands.items[0], LETTERS DIGITS "._-");

	*name = job->operands.items[0];
	if (!length || length > NAME_LIMIT || (*name)[length] || **name == '.')
		return error_input(err,
				   "a pin's name is up to %d letters, digits, '.', '_' and '-'",
				   NAME_LIMIT);
	json_put(job->result, "pin", *name);
	return cache_open(job, err);
}

static const char *pin_path(struct job *job, const char *name)
{
	return catalog_home_path(job->context->catalog, "pins",
				 arena_printf(job->arena, "%s" PIN_SUFFIX, name));
}

/* Whether a file in pins/ is no pin, but the user's own. A damaged pin still begins as pins do. */
static bool is_foreign(const char *path)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct error why;
	struct slice text;
	cJSON *pin;

	if (file_read(scratch, path, PIN_LIMIT, &text, &why) < 0)
		return errno == EISDIR || errno == EFBIG;
	if (json_parse(scratch, text, &pin, &why) == 0)
		return !json_integer(pin, "format") || !cJSON_IsArray(json_get(pin, "sha256"));
	return !text_starts(text.data, PIN_BEGINNING) &&
	       !(*text.data && text_starts(PIN_BEGINNING, text.data));
}

static void add_id(struct job *job, const struct locked_package *package, const char *id,
		   struct strings *ids)
{
	if (id)
		strings_add_once(job->arena, ids, id);
	else
		report_warning(job->reporter, "not-pinned",
			       "%s is not pinned: 'envd sync' has yet to complete the lock",
			       package->name);
}

/* Reads the lock. Lists the hashes of all its sets' ready-made packages, and those that are built.
 */
static int begin_pin(struct job *job, struct locked_packages *built, struct strings *hashes,
		     struct error *err)
{
	struct lock lock;

	*built = (struct locked_packages){0};
	if (require_lock(job->context, &lock, err) < 0 || sets_narrow(job->context, &lock, err) < 0)
		return -1;
	VEC_EACH(set, &lock) {
		const struct fetch_list ready = fetch_list_for_sync(job->arena, set);

		if (build_keys_assign(job->context->catalog, set, NULL, err) < 0)
			return -1;
		VEC_EACH(item, &ready)
			add_id(job, item->package, item->package->artifact.sha256, hashes);
		VEC_EACH(package, &set->packages)
			if (package->build)
				locked_add(job->arena, built, *package);
	}
	return 0;
}

static struct slice pin_text(struct job *job, const struct strings *hashes, const char *key,
			     const struct strings *others)
{
	cJSON *pin = json_new(job->arena);

	cJSON_AddNumberToObject(pin, "format", PIN_FORMAT);
	json_put_strings(pin, "sha256", hashes);
	json_put_strings(pin, key, others);
	return slice_of(json_canonical(job->arena, pin));
}

int cache_pin(struct job *job, struct error *err)
{
	struct strings hashes = {0}, builds = {0};
	const char *name;
	struct locked_packages built;

	if (open_named(job, &name, err) < 0 || begin_pin(job, &built, &hashes, err) < 0)
		return -1;
	if (is_foreign(pin_path(job, name)))
		return refuse_foreign(pin_path(job, name), err);
	VEC_EACH(package, &built)
		add_id(job, package, package->build->key, &builds);
	return file_publish(pin_path(job, name), pin_text(job, &hashes, "builds", &builds), err);
}

int cache_unpin(struct job *job, struct error *err)
{
	const char *name;

	if (open_named(job, &name, err) < 0)
		return -1;
	if (!is_foreign(pin_path(job, name))) {
		if (unlink(pin_path(job, name)) == 0)
			return 0;
		if (errno != ENOENT)
			return error_errno(err, "cannot remove '%s'", pin_path(job, name));
	}
	error_input(err, "there is no pin '%s'", name);
	return error_advice(err, "'envd cache status' lists them.");
}

static int read_pin(struct job *job, const char *path, struct map *ids, struct error *err)
{
	static const char *const lists[] = {"sha256", "builds"};
	struct slice text;
	cJSON *pin;

	if (file_read(job->arena, path, PIN_LIMIT, &text, err) < 0)
		return -1;
	if (json_parse(job->arena, text, &pin, err) < 0 ||
	    json_integer(pin, "format") != PIN_FORMAT) {
		error_input(err, "the pin '%s' is damaged, or needs a newer envd", path);
		return error_advice(err, "Pin it again, or unpin it.");
	}
	for (size_t i = 0; i < COUNT_OF(lists); i++) {
		const struct strings listed = json_strings(job->arena, pin, lists[i]);

		VEC_EACH(id, &listed)
			map_put(job->arena, ids, *id, *id);
	}
	return 0;
}

int pins_read(struct job *job, struct strings *names, struct map *ids, struct error *err)
{
	struct strings files;

	*names = (struct strings){0};
	*ids = (struct map){0};
	if (folder_list(job->arena, catalog_home_path(job->context->catalog, "pins", ""), &files,
			err) < 0)
		return -1;
	VEC_EACH(file, &files) {
		if (!text_ends(*file, PIN_SUFFIX) ||
		    is_foreign(catalog_home_path(job->context->catalog, "pins", *file)))
			continue;
		if (read_pin(job, catalog_home_path(job->context->catalog, "pins", *file), ids,
			     err) < 0)
			return -1;
		VEC_PUSH(job->arena, names,
			 arena_strndup(job->arena, *file, strlen(*file) - strlen(PIN_SUFFIX)));
	}
	return 0;
}

static int add_shared_wheel(struct job *job, const struct locked_package *package,
			    struct strings *hashes, struct error *err)
{
	const char *key = package->build->key;
	struct build_record record;
	struct slice text = {0};

	if (key && cache_client_get(job->arena, job->context->catalog->http,
				    arena_printf(job->arena, "/builds/%s", key), &text, err) < 0)
		return -1;
	if (text.data && build_record_parse(job->arena, text, &record, err) == 0)
		strings_add_once(job->arena, hashes, record.sha256);
	else
		report_warning(job->reporter, "not-pinned",
			       "%s is not pinned: the lab has no build of it; warm its cache first",
			       package->name);
	return 0;
}

static int change_in_lab(struct job *job, const char *name, const struct transfer *transfer,
			 struct error *err)
{
	if (cache_client_change(job->context->catalog->http,
				arena_printf(job->arena, "/pins/%s", name), transfer, err) < 0)
		return error_context(err, "cannot change the pin '%s'", name);
	return 0;
}

int cache_pin_in_lab(struct job *job, struct error *err)
{
	struct strings hashes = {0}, commits = {0};
	struct transfer transfer = {.method = "PUT"};
	const char *name;
	struct locked_packages built;

	if (open_named(job, &name, err) < 0 || cache_require_lab(job, err) < 0 ||
	    begin_pin(job, &built, &hashes, err) < 0)
		return -1;
	VEC_EACH(package, &built) {
		if (package->artifact.is_editable)
			continue;
		if (add_shared_wheel(job, package, &hashes, err) < 0)
			return -1;
		if (package->artifact.commit)
			strings_add_once(job->arena, &commits, package->artifact.commit);
	}
	transfer.post = pin_text(job, &hashes, "commits", &commits);
	VEC_PUSH(job->arena, &transfer.headers, "Content-Type: application/json");
	return change_in_lab(job, name, &transfer, err);
}

int cache_unpin_in_lab(struct job *job, struct error *err)
{
	const char *name;

	if (open_named(job, &name, err) < 0 || cache_require_lab(job, err) < 0)
		return -1;
	return change_in_lab(job, name, &(struct transfer){.method = "DELETE"}, err);
}
