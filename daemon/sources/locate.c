#include "sources/locate.h"

#include "base/file.h"
#include "base/hash.h"
#include "formats/web/url.h"
#include "sources/conda_channel.h"
#include "sources/git/git_source.h"
#include "sources/index/python_index.h"
#include "sources/learned.h"
#include "sources/url_variables.h"

static int missing(struct catalog *catalog, const struct artifact *artifact, struct error *err)
{
	catalog_refuse_missing(catalog, artifact, source_title(artifact->source), err);
	return error_advice(err, "Point envd at a source that has it, or install again with "
				 "--upgrade to choose anew.");
}

/* Mirrors drop a .deb when it is superseded, so each is asked in turn. */
static int locate_in_pool(struct catalog *catalog, struct artifact *artifact, struct error *err)
{
	const struct addresses *mirrors = &catalog->settings->debian_mirrors;
	const struct address *failed = NULL;

	VEC_EACH(mirror, mirrors) {
		const struct http_request request = {
			.url = address_url(catalog->arena, mirror, artifact->path),
			.forbidden_is_absent = true,
		};
		bool exists = false;

		if (http_exists(catalog->http, &request, &exists, err) < 0)
			failed = mirror;
		if (exists) {
			artifact->url = request.url;
			return 0;
		}
	}
	return failed ? catalog_skip(catalog, failed, source_title(SOURCE_DEBIAN), err) : 0;
}

/* A variable may hold a git URL together with its branch. */
static int locate_commit(struct arena *arena, struct artifact *artifact, struct error *err)
{
	struct git_source git;
	const char *location;

	if (location_with_values(arena, artifact->path, &location, err) < 0)
		return -1;
	git.url = location;
	if (location != artifact->path && git_source_parse(arena, location, &git, err) < 0)
		return -1;
	artifact->url = git.url;
	return 0;
}

int artifact_locate(struct catalog *catalog, struct artifact *artifact, struct error *err)
{
	const struct settings *settings = catalog->settings;
	const char *source = artifact->source;
	int result = 0;

	if (artifact->url)
		return 0;
	if (source_is_pooled(source) || text_equal(source, SOURCE_PYTORCH))
		result = python_index_locate(catalog, artifact, err);
	else if (text_equal(source, SOURCE_PREBUILT))
		result = wheel_site_locate(catalog, artifact, err);
	else if (text_equal(source, SOURCE_DEBIAN))
		result = locate_in_pool(catalog, artifact, err);
	else if (text_equal(source, SOURCE_CONDA) && settings->conda_channel.url)
		artifact->url =
			address_url(catalog->arena, &settings->conda_channel, artifact->path);
	else if (text_equal(source, SOURCE_NVIDIA) && settings->nvidia_redist.url)
		artifact->url =
			address_url(catalog->arena, &settings->nvidia_redist, artifact->path);
	else if (text_equal(source, SOURCE_URL))
		result = location_with_values(catalog->arena, artifact->path, &artifact->url, err);
	else if (text_equal(source, SOURCE_GIT))
		result = locate_commit(catalog->arena, artifact, err);
	else if (text_equal(source, SOURCE_PATH))
		artifact->url = url_from_path(catalog->arena, artifact->path);
	return result < 0 || artifact->url ? result : missing(catalog, artifact, err);
}

/* Only a hash of the address is kept, since it may have a token in it. */
void artifact_note_address(struct catalog *catalog, const struct artifact *artifact)
{
	/* A file: URL is that of a copy in a bundle, which says nothing about the real address. */
	if (location_has_variables(artifact->path) && !text_starts(artifact->url, "file:"))
		learned_keep(catalog, (struct learned_key){.kind = LEARNED_ADDRESS, artifact},
			     slice_of(sha256_of(catalog->arena, slice_of(artifact->url))));
}

bool artifact_address_has_changed(struct catalog *catalog, const struct artifact *locked)
{
	struct artifact now = *locked;
	struct slice noted;

	if (!location_has_variables(locked->path) || !(locked->sha256 || locked->commit))
		return false;
	noted = learned_recall(catalog, (struct learned_key){.kind = LEARNED_ADDRESS, locked});
	return noted.data && artifact_locate(catalog, &now, IGNORE_ERROR) == 0 &&
	       !slice_is(noted, sha256_of(catalog->arena, slice_of(now.url)));
}

bool artifact_relocate(struct catalog *catalog, struct artifact *artifact, const struct error *why)
{
	return text_equal(artifact->source, SOURCE_CONDA) &&
	       (why->cause == CAUSE_NOT_FOUND || why->cause == CAUSE_SOURCE_DENIED) &&
	       conda_channel_relocate(catalog, artifact, IGNORE_ERROR) > 0;
}

static bool relocate_requests(struct catalog *catalog, const struct wanted_artifacts *absent,
			      struct store_request *requests, const struct error *why)
{
	bool moved = false;

	for (size_t i = 0; i < absent->count; i++) {
		moved |= artifact_relocate(catalog, absent->items[i].artifact, why);
		requests[i].url = absent->items[i].artifact->url;
	}
	return moved;
}

int artifacts_fetch(struct catalog *catalog, const struct wanted_artifacts *wanted,
		    struct error *err)
{
	struct arena *arena = catalog->arena;
	struct VEC(struct store_request) requests = {0};
	struct wanted_artifacts absent = {0};
	struct strings projects = {0};

	VEC_EACH(each, wanted) {
		*each->entry = store_lookup_intact(arena, &catalog->store, each->artifact->sha256);
		if (*each->entry)
			continue;
		VEC_PUSH(arena, &absent, *each);
		/* The path is [VARIANT/]PROJECT/FILE. */
		if (!each->artifact->url && text_equal(each->artifact->source, SOURCE_INDEX))
			VEC_PUSH(arena, &projects,
				 path_name(path_parent(arena, each->artifact->path)));
	}
	python_index_prefetch(catalog, &projects);
	VEC_EACH(each, &absent) {
		struct artifact *artifact = each->artifact;

		if (artifact_locate(catalog, artifact, err) < 0)
			return -1;
		VEC_PUSH(arena, &requests,
			 (struct store_request){.label = each->label,
						.url = artifact->url,
						.sha256 = artifact->sha256,
						.size = artifact->size,
						.prefix_bytes = artifact->prefix_bytes});
	}
	if (requests.count &&
	    store_fetch(arena, &catalog->store, requests.items, requests.count, err) < 0 &&
	    (!relocate_requests(catalog, &absent, requests.items, err) ||
	     store_fetch(arena, &catalog->store, requests.items, requests.count, err) < 0))
		return -1;
	for (size_t i = 0; i < requests.count; i++) {
		*absent.items[i].entry = requests.items[i].entry;
		absent.items[i].artifact->sha256 = requests.items[i].entry->sha256;
		artifact_note_address(catalog, absent.items[i].artifact);
	}
	return 0;
}

int artifact_fetch(struct catalog *catalog, struct artifact *artifact,
		   const struct store_entry **out, struct error *err)
{
	struct wanted_artifact only = {path_name(artifact->path), artifact, out};

	return artifacts_fetch(catalog, &(struct wanted_artifacts){&only, 1, 1}, err);
}
