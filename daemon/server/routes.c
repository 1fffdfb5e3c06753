#include "server/routes.h"

#include "server/access.h"
#include "server/metrics.h"
#include "server/policy.h"

static int route_health(struct client_request *request, struct error *err)
{
	int64_t unused;

	if (db_counter_get(request->server->db, "", &unused, err) < 0)
		return -1;
	return respond(request, MHD_HTTP_OK, "text/plain", "ok\n");
}

static int route_metrics(struct client_request *request, struct error *err)
{
	struct buffer text = {.arena = request->arena};

	if (metrics_write(request->server, &text, err) < 0)
		return -1;
	return respond(request, MHD_HTTP_OK, "text/plain; version=0.0.4", buffer_text(&text));
}

// clang-format off
static const struct route routes[] = {
	{"GET",    "/fetch",     route_fetch,      FOR_READERS, BODY_NONE},
	{"GET",    "/sources",   route_sources,    FOR_READERS, BODY_NONE},
	{"GET",    "/links/*",   route_links,      FOR_READERS, BODY_NONE},
	{"GET",    "/simple/*",  route_simple,     FOR_READERS, BODY_NONE},
	{"GET",    "/torch/*",   route_torch,      FOR_READERS, BODY_NONE},
	{"GET",    "/conda/*",   route_conda,      FOR_READERS, BODY_NONE},
	{"GET",    "/git/*",     route_git,        FOR_READERS, BODY_NONE},
	{"GET",    "/blobs/*",   route_get_blob,   FOR_READERS, BODY_NONE},
	{"PUT",    "/blobs/*",   route_put_blob,   FOR_WRITERS, BODY_FILE},
	{"GET",    "/builds/*",  route_get_build,  FOR_READERS, BODY_NONE},
	{"PUT",    "/builds/*",  route_put_build,  FOR_WRITERS, BODY_DOCUMENT},
	{"GET",    "/pins",      route_get_pins,   FOR_READERS, BODY_NONE},
	{"PUT",    "/pins/*",    route_set_pin,    FOR_WRITERS, BODY_DOCUMENT},
	{"DELETE", "/pins/*",    route_set_pin,    FOR_WRITERS, BODY_NONE},
	{"GET",    "/lab",       route_lab,        FOR_READERS, BODY_NONE},
	{"GET",    "/",          route_status,     FOR_READERS, BODY_NONE},
	{"GET",    "/metrics",   route_metrics,    FOR_READERS, BODY_NONE},
	{"GET",    "/healthz",   route_health,     FOR_ANYONE,  BODY_NONE},
};
// clang-format on

static int find_route(struct client_request *request, struct error *err)
{
	const char *method = request_is(request, "HEAD") ? "GET" : request->method;
	bool knows_path = false;

	for (const struct route *route = routes; route < routes + COUNT_OF(routes); route++) {
		const size_t length = strcspn(route->path, "*");

		if (strncmp(request->path, route->path, length) != 0 ||
		    (request->path[length] && !route->path[length]))
			continue;
		knows_path = true;
		if (text_equal(route->method, method)) {
			request->route = route;
			request->rest = request->path + length;
			return 0;
		}
	}
	if (knows_path)
		return error_set(err, STATUS_USAGE, CAUSE_BAD_METHOD,
				 "this path takes no such method");
	return error_set(err, STATUS_USAGE, CAUSE_NOT_FOUND, "there is no such path");
}

static int check_token(struct client_request *request, struct error *err)
{
	const enum audience audience = request->route->audience;
	const bool offered = request_header(request, "Authorization");
	const char *token = request_token(request);

	/* Another server may just have revoked the token or the key, so the bucket is asked. */
	if (audience == FOR_WRITERS && offered && access_share(request->server, err) < 0)
		return -1;
	if (token && access_identify(request->arena, request->server, token, &request->user,
				     &request->token_expired, err) < 0)
		return -1;
	if (request->user || audience == FOR_ANYONE ||
	    (audience == FOR_READERS && !request->server->is_private))
		return 0;
	if (request->token_expired)
		return error_set(err, STATUS_USAGE, CAUSE_UNAUTHORIZED, "the token expired at %s",
				 time_text(request->arena, request->token_expired));
	return error_set(err, STATUS_USAGE, CAUSE_UNAUTHORIZED,
			 offered ? "the token is unknown or revoked" : "this needs a token");
}

int routes_admit(struct client_request *request, struct error *err)
{
	if (policy_check_path(request->path, err) < 0 || find_route(request, err) < 0)
		return -1;
	return check_token(request, err);
}
