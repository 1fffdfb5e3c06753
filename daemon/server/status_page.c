/* The page at "/". It has no script, and all that came from a user goes through cell(). */
#include <inttypes.h>

#include "base/embedded.h"
#include "formats/text/encoding.h"
#include "formats/text/units.h"
#include "formats/web/html.h"
#include "formats/web/url.h"
#include "server/access.h"
#include "server/blob_store.h"
#include "server/builds.h"
#include "server/metrics.h"
#include "server/routes.h"

enum {
	MOST_ROWS = 200
};

extern const struct embedded_file embedded_pages[];

static const char *as_text(struct arena *arena, const char *text)
{
	return html_escape(arena, text_decode(arena, slice_of(text ? text : "")));
}

static void cell(struct buffer *page, const char *text)
{
	buffer_printf(page, "<td>%s</td>", as_text(page->arena, text));
}

static void figure(struct buffer *page, const char *id, const char *label, const char *value,
		   const char *note)
{
	buffer_printf(page, "<div><dt>%s</dt><dd><b id=\"%s\">%s</b><small>%s</small></dd></div>\n",
		      label, id, value, note);
}

static const char *counted(struct arena *arena, int64_t count, const char *noun)
{
	return arena_printf(arena, "%" PRId64 " %s%s", count, noun, count == 1 ? "" : "s");
}

static int add_figures(struct buffer *page, const struct server *server, struct error *err)
{
	struct arena *arena = page->arena;
	const _Atomic int64_t *counts = server->counts;
	const int64_t hits = counts[COUNT_HITS] + counts[COUNT_STALE];
	const int64_t asked = hits + counts[COUNT_MISSES];
	const double hours = (double)counts[COUNT_SAVED_BUILD_SECONDS] / 3600;
	struct blob_totals stored;
	int64_t cap;

	if (db_blob_totals(server->db, &stored, err) < 0)
		return -1;
	cap = blob_store_cap(server, stored.bytes);
	buffer_puts(page, "<dl>\n");
	figure(page, "hit-rate", "Hit rate",
	       asked ? arena_printf(arena, "%.0f%%", 100.0 * (double)hits / (double)asked)
		     : "&ndash;",
	       arena_printf(arena, "%" PRId64 " of %s", hits, counted(arena, asked, "request")));
	figure(page, "bytes-saved", "Downloads saved", size_text(arena, counts[COUNT_SAVED_BYTES]),
	       arena_printf(arena, "%s from upstream",
			    size_text(arena, counts[COUNT_UPSTREAM_BYTES])));
	figure(page, "hours-saved", "Build hours saved", arena_printf(arena, "%.1f", hours),
	       arena_printf(arena, "%s reused",
			    counted(arena, counts[COUNT_BUILDS_SERVED], "build")));
	figure(page, "stored", "Stored", size_text(arena, stored.bytes),
	       arena_printf(arena, "%s; %s cap", counted(arena, stored.files, "file"),
			    cap ? size_text(arena, cap) : "no"));
	buffer_puts(page, "</dl>\n");
	return 0;
}

static const char *duration_text(struct arena *arena, int64_t seconds)
{
	return seconds < 120 ? arena_printf(arena, "%" PRId64 " s", seconds)
			     : arena_printf(arena, "%" PRId64 " min", seconds / 60);
}

static void add_build(struct buffer *page, const struct build_record *build)
{
	struct arena *arena = page->arena;

	buffer_puts(page, "<tr>");
	cell(page, arena_printf(arena, "%s %s", build->name, build->version));
	cell(page, build->torch);
	cell(page, build->targets.count ? strings_join(arena, &build->targets, ", ") : "CPU");
	cell(page, build->builder);
	cell(page, arena_printf(arena, "%.10s", time_text(arena, build->created)));
	cell(page, duration_text(arena, build->seconds));
	cell(page, size_text(arena, build->size));
	buffer_puts(page, "</tr>\n");
}

static int add_builds(struct buffer *page, const struct server *server, struct error *err)
{
	struct build_records builds = {0};

	if (builds_list(page->arena, server, &builds, err) < 0)
		return -1;
	buffer_puts(page, "<h2>Shared builds</h2>\n");
	if (!builds.count) {
		buffer_puts(page, "<p>None yet. Someone with a token shares one with "
				  "<code>envd install --publish</code>.</p>\n");
		return 0;
	}
	buffer_puts(page, "<section><table id=\"builds\"><tr><th>Package<th>torch<th>GPU capability"
			  "<th>Built by<th>Date<th>Took<th>Size</tr>\n");
	for (size_t i = 0; i < builds.count && i < MOST_ROWS; i++)
		add_build(page, &builds.items[i]);
	buffer_puts(page, "</table></section>\n");
	if (builds.count > MOST_ROWS)
		buffer_printf(page, "<p>These are the newest %d of %zu.</p>\n", MOST_ROWS,
			      builds.count);
	return 0;
}

static int add_pins(struct buffer *page, const struct server *server, struct error *err)
{
	struct pins pins = {0};

	if (db_pin_list(page->arena, server->db, &pins, err) < 0)
		return -1;
	if (!pins.count)
		return 0;
	buffer_puts(page, "<h2>Pinned</h2>\n<section><table id=\"pins\">"
			  "<tr><th>Name<th>Pinned by<th>Files<th>Size</tr>\n");
	VEC_EACH(pin, &pins) {
		buffer_puts(page, "<tr>");
		cell(page, pin->name);
		cell(page, pin->owner);
		cell(page, arena_printf(page->arena, "%" PRId64, pin->stored.files));
		cell(page, size_text(page->arena, pin->stored.bytes));
		buffer_puts(page, "</tr>\n");
	}
	buffer_puts(page, "</table></section>\n");
	return 0;
}

/* The address by which this visitor came, which behind a load balancer is not the server's own. */
static const char *visited_url(const struct client_request *request)
{
	const char *host = request_header(request, "Host");
	const bool is_secure = text_starts(request->server->url, "https:") ||
			       text_equal(request_header(request, "X-Forwarded-Proto"), "https");

	return host ? arena_printf(request->arena, "%s://%s", is_secure ? "https" : "http", host)
		    : request->server->url;
}

int route_status(struct client_request *request, struct error *err)
{
	struct arena *arena = request->arena;
	struct buffer page = {.arena = arena};
	const char *url = visited_url(request), *join;
	/* pip passes over a plain HTTP index unless it is told otherwise. */
	const char *host = text_starts(url, "http:") ? url_host(arena, url) : NULL;
	const char *trust = host ? arena_printf(arena, " --trusted-host %s", host) : "";

	buffer_puts(&page, embedded_find(embedded_pages, "status_head.html").data);
	if (add_figures(&page, request->server, err) < 0 ||
	    add_builds(&page, request->server, err) < 0 ||
	    add_pins(&page, request->server, err) < 0 ||
	    access_join_command(arena, request->server, url, &join, err) < 0)
		return -1;
	url = as_text(arena, url);
	buffer_printf(&page,
		      "<h2>Use it</h2>\n<pre id=\"join\">%s</pre>\n"
		      "<pre>pip install --index-url %s/simple/%s NAME\n"
		      "micromamba install --override-channels --channel %s/conda NAME</pre>\n"
		      "<p><a href=\"metrics\">Metrics</a></p>\n</body></html>\n",
		      as_text(arena, join), url, as_text(arena, trust), url);
	return respond(request, MHD_HTTP_OK, "text/html; charset=utf-8", buffer_text(&page));
}
