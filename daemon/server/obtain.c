#include "server/obtain.h"

#include <inttypes.h>
#include <time.h>

#include "formats/web/url.h"
#include "server/policy.h"
#include "server/public.h"
#include "server/pull.h"

enum {
	PAGE_SECONDS = 5 * 60,
	HASHLESS_FILE_SECONDS = 24 * 60 * 60,
	/* What lands this soon is sent from the shelf, and its failure can still be a status. */
	GRACE_MS = 200,
	/* How long upstream may keep waiting those who could have a stale copy. */
	PATIENCE_MS = 3000,
};

struct wanted wanted_url(struct arena *arena, const char *url, const char *sha256,
			 const char *accept, bool revalidate)
{
	const bool is_page = !sha256 && !policy_names_a_file(arena, url);
	const char *key = url_without_credentials(arena, url);
	const int64_t max_age = is_page ? PAGE_SECONDS : HASHLESS_FILE_SECONDS;

	if (!is_page || text_equal(accept, "*/*"))
		accept = NULL;
	return (struct wanted){
		.key = accept ? arena_printf(arena, "%s\naccept %s", key, accept) : key,
		.url = url,
		.sha256 = sha256,
		.accept = accept,
		.is_page = is_page,
		.checked_since = revalidate ? INT64_MAX : time(NULL) - max_age,
	};
}

struct wanted wanted_blob(struct arena *arena, const char *sha256)
{
	return (struct wanted){.key = arena_printf(arena, "blob %s", sha256), .sha256 = sha256};
}

struct wanted wanted_part(struct arena *arena, const struct wanted *whole, int64_t offset,
			  int64_t length)
{
	struct wanted part = *whole;

	part.key = arena_printf(arena, "%s\npart %" PRId64 " %" PRId64, whole->key, offset, length);
	/* The parts of a file that upstream has replaced must not be taken for the new one's. */
	if (whole->sha256)
		part.key = arena_printf(arena, "%s of %s", part.key, whole->sha256);
	part.sha256 = NULL;
	part.offset = offset;
	part.length = length;
	return part;
}

int content_check(const struct content *content, const char *sha256, struct error *err)
{
	const char *actual = content->resource.sha256;

	if (!sha256 || !actual || text_equal(sha256, actual))
		return 0;
	return error_set(err, STATUS_SOURCE, CAUSE_HASH_MISMATCH,
			 "upstream's file has the sha256 %s, where %s was expected", actual,
			 sha256);
}

static int follow(struct flight *flight, bool has_stale, enum flight_stage enough,
		  struct content *out, struct error *err)
{
	int stage =
		flight_await(flight, FLIGHT_LANDED, has_stale ? PATIENCE_MS : GRACE_MS, out, err);

	if (stage < 0 || (has_stale && stage == FLIGHT_ASKING))
		return stage;
	return flight_await(flight, enough, 0, out, err);
}

static int obtain_until(struct arena *arena, const struct lab *lab, const struct wanted *wanted,
			enum flight_stage enough, struct obtained *out, struct error *err)
{
	const int copy = pull_find_copy(arena, lab, wanted, &out->content, err);
	struct content content;
	struct flight *flight;
	bool started;
	int stage;

	out->provenance = PROVENANCE_HIT;
	out->flight = NULL;
	if (copy < 0 || copy == COPY_FRESH)
		return copy < 0 ? -1 : 0;
	if (flight_join(arena, lab->flights, wanted, &flight, &started, err) < 0)
		return -1;
	stage = follow(flight, copy == COPY_STALE && out->content.resource.sha256, enough, &content,
		       err);
	if (stage < 0 || stage == FLIGHT_ASKING) {
		out->provenance = PROVENANCE_STALE;
		if (copy == COPY_WITHHELD && err->cause == CAUSE_SOURCE_UNREACHABLE &&
		    public_may_give_unasked(lab, out->content.resource.sha256))
			return 0;
		return copy == COPY_STALE ? 0 : -1;
	}
	out->content = content;
	out->flight = stage == FLIGHT_LANDED ? NULL : flight;
	if (started && content.downloaded)
		out->provenance = PROVENANCE_MISS;
	return content_check(&content, wanted->sha256, err);
}

int obtain(struct arena *arena, const struct lab *lab, const struct wanted *wanted,
	   struct obtained *out, struct error *err)
{
	return obtain_until(arena, lab, wanted, FLIGHT_ARRIVING, out, err);
}

int obtain_whole(struct arena *arena, const struct lab *lab, const struct wanted *wanted,
		 struct obtained *out, struct error *err)
{
	return obtain_until(arena, lab, wanted, FLIGHT_LANDED, out, err);
}
