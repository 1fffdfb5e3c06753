#include "server/metrics.h"

#include <inttypes.h>
#include <stdatomic.h>

#include "server/blob_store.h"

static const struct {
	const char *name, *help;
} counters[COUNT_OPEN_REQUESTS] = {
	[COUNT_REQUESTS] = {"requests_total", "Requests that have ended."},
	[COUNT_REFUSALS] = {"refusals_total", "Requests refused as the client's fault."},
	[COUNT_FAILURES] = {"failures_total", "Requests that failed here or upstream."},
	[COUNT_HITS] = {"hits_total", "Files and pages that took no download of their own."},
	[COUNT_MISSES] = {"misses_total", "Files and pages that were fetched from upstream."},
	[COUNT_STALE] = {"stale_total", "Files and pages served while upstream did not answer."},
	[COUNT_SENT_BYTES] = {"sent_bytes_total", "Bytes in answers that were sent whole."},
	[COUNT_SAVED_BYTES] = {"saved_bytes_total", "Those of them that were hits or stale."},
	[COUNT_UPSTREAM_DOWNLOADS] = {"upstream_downloads_total", "Bodies that upstream began."},
	[COUNT_UPSTREAM_BYTES] = {"upstream_bytes_total", "Bytes that upstream sent."},
	[COUNT_BUILDS_PUBLISHED] = {"builds_published_total", "Builds that this server signed."},
	[COUNT_BUILDS_SERVED] = {"builds_served_total", "Downloads of shared builds."},
	[COUNT_SAVED_BUILD_SECONDS] = {"saved_build_seconds_total", "What those took to compile."},
	[COUNT_EVICTIONS] = {"evictions_total", "Files removed for the cap or a full disk."},
	[COUNT_BAD_HASHES] = {"bad_hashes_total", "Files refused or removed for their hash."},
};

int metrics_open(struct arena *arena, struct server *server, struct error *err)
{
	server->counts = NEW_ARRAY(arena, _Atomic int64_t, COUNTERS);
	for (size_t i = 0; i < COUNT_OF(counters); i++) {
		int64_t saved;

		if (db_counter_get(server->db, counters[i].name, &saved, err) < 0)
			return -1;
		server->counts[i] = saved;
	}
	return 0;
}

int metrics_save(const struct server *server, struct error *err)
{
	for (size_t i = 0; i < COUNT_OF(counters); i++)
		if (db_counter_set(server->db, counters[i].name, server->counts[i], err) < 0)
			return -1;
	return 0;
}

static void write_metric(struct buffer *out, const char *name, const char *help, int64_t value)
{
	buffer_printf(out, "# HELP envd_%s %s\n# TYPE envd_%s %s\nenvd_%s %" PRId64 "\n", name,
		      help, name, text_ends(name, "_total") ? "counter" : "gauge", name, value);
}

int metrics_write(const struct server *server, struct buffer *out, struct error *err)
{
	struct blob_totals stored;

	if (db_blob_totals(server->db, &stored, err) < 0)
		return -1;
	for (size_t i = 0; i < COUNT_OF(counters); i++)
		write_metric(out, counters[i].name, counters[i].help, server->counts[i]);
	write_metric(out, "open_requests", "Requests in progress.",
		     server->counts[COUNT_OPEN_REQUESTS]);
	write_metric(out, "stored_files", "Files and pages on this server's disk.", stored.files);
	write_metric(out, "stored_bytes", "Their size.", stored.bytes);
	write_metric(out, "max_bytes", "The cap on that, or 0 for none.",
		     blob_store_cap(server, stored.bytes));
	return 0;
}
