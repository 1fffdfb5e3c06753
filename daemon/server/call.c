#include "server/call.h"

#include <netdb.h>
#include <time.h>

#include "formats/text/encoding.h"
#include "server/access.h"
#include "server/access_log.h"
#include "server/metrics.h"
#include "server/policy.h"
#include "server/signing.h"

enum {
	DOCUMENT_FORMAT = 1,
	LOGGED_LENGTH = 1024,
};

static const char *const provenances[] = {
	[PROVENANCE_HIT] = "hit", [PROVENANCE_MISS] = "miss", [PROVENANCE_STALE] = "stale"};

const char *call_header(const struct call *call, const char *name)
{
	return MHD_lookup_connection_value(call->connection, MHD_HEADER_KIND, name);
}

const char *call_argument(const struct call *call, const char *name)
{
	return MHD_lookup_connection_value(call->connection, MHD_GET_ARGUMENT_KIND, name);
}

bool call_is(const struct call *call, const char *method)
{
	return text_equal(call->method, method);
}

static const char *token_of(const struct call *call)
{
	const char *header = call_header(call, "Authorization"), *token;
	char *user, *password = NULL;

	if (!header)
		return NULL;
	if (strncasecmp(header, "Bearer ", strlen("Bearer ")) == 0)
		return header + strlen("Bearer ");
	user = MHD_basic_auth_get_username_password(call->connection, &password);
	token = arena_strdup(call->arena, password && *password ? password : user);
	MHD_free(user);
	MHD_free(password);
	return token;
}

int call_identify(struct call *call, struct error *err)
{
	const char *token = token_of(call);

	return token ? access_identify(call->arena, call->lab, token, &call->user, err) : 0;
}

/* libmicrohttpd restarts the clock only when a connection goes from no timeout to one. */
void call_excuse_wait(const struct call *call)
{
	MHD_set_connection_option(call->connection, MHD_CONNECTION_OPTION_TIMEOUT, 0U);
	MHD_set_connection_option(call->connection, MHD_CONNECTION_OPTION_TIMEOUT,
				  (unsigned)IDLE_SECONDS);
}

void call_add_header(const struct call *call, const char *name, const char *value)
{
	if (call->response && value)
		MHD_add_response_header(call->response, name, value);
}

int call_answer(struct call *call, unsigned status, const char *content_type, const char *text)
{
	call->status = status;
	call->body_bytes = (int64_t)strlen(text);
	call->response =
		MHD_create_response_from_buffer(strlen(text), (void *)text, MHD_RESPMEM_PERSISTENT);
	call_add_header(call, "Content-Type", content_type);
	call_add_header(call, "Cache-Control", "no-store");
	return 0;
}

int call_answer_json(struct call *call, unsigned status, const cJSON *document)
{
	return call_answer(call, status, "application/json", json_canonical(call->arena, document));
}

cJSON *call_document(const struct call *call)
{
	cJSON *document = json_new(call->arena);

	cJSON_AddNumberToObject(document, "format", DOCUMENT_FORMAT);
	return document;
}

static unsigned status_for(const struct error *why)
{
	static const struct {
		enum cause cause;
		unsigned status;
	} statuses[] = {
		{CAUSE_UNAUTHORIZED, 401},   {CAUSE_NOT_SANDBOXED, 403},
		{CAUSE_NOT_FOUND, 404},      {CAUSE_UNTRUSTED_BUILD, 404},
		{CAUSE_BAD_METHOD, 405},     {CAUSE_EXISTS, 409},
		{CAUSE_TOO_LARGE, 413},      {CAUSE_NOT_A_SOURCE, 421},
		{CAUSE_HASH_MISMATCH, 422},  {CAUSE_WHEEL_MISSING, 422},
		{CAUSE_NO_SIGNING_KEY, 503}, {CAUSE_DISK_FULL, 507},
	};

	if (why->status == STATUS_SOURCE)
		return MHD_HTTP_BAD_GATEWAY;
	if (why->status == STATUS_CANCELLED)
		return MHD_HTTP_SERVICE_UNAVAILABLE;
	for (size_t i = 0; i < COUNT_OF(statuses); i++)
		if (why->cause == statuses[i].cause)
			return statuses[i].status;
	return why->status == STATUS_USAGE ? MHD_HTTP_BAD_REQUEST : MHD_HTTP_INTERNAL_SERVER_ERROR;
}

/* What a client or a source wrote, as valid UTF-8 of bounded length with no password or token. */
static const char *presentable(const struct call *call, const char *text)
{
	struct arena *arena = call->arena;
	char *copy =
		arena_printf(arena, "%.*s", LOGGED_LENGTH, policy_redact(arena, call->lab, text));

	for (char *at = copy; (at = strstr(at, TOKEN_PREFIX));) {
		const size_t digits = strspn(at += strlen(TOKEN_PREFIX), "0123456789abcdef");

		if (digits >= TOKEN_DIGITS)
			memset(at, '*', digits);
	}
	return text_decode(arena, slice_of(copy));
}

void call_note_problem(struct call *call, const struct error *problem)
{
	call->code = cause_name(problem->cause);
	call->problem = presentable(call, problem->message);
}

/* Its own paths, and its sources' addresses, are for the server's keeper. */
static const char *public_message(const struct call *call, const struct error *why)
{
	if (why->status == STATUS_LOCAL)
		return "the server has a fault, which its log names";
	if (why->status == STATUS_SOURCE && !call->named_url)
		return "a source has failed, which the server's log names";
	return call->problem;
}

void call_refuse(struct call *call, const struct error *why)
{
	cJSON *document = call_document(call);

	call_note_problem(call, why);
	call->provenance = PROVENANCE_NONE;
	json_put(document, "code", call->code);
	json_put(document, "message", public_message(call, why));
	if (why->status == STATUS_LOCAL)
		lab_warn(call->lab, why);
	call_answer_json(call, status_for(why), document);
	if (call->status == MHD_HTTP_UNAUTHORIZED)
		call_add_header(call, "WWW-Authenticate", "Basic realm=\"envd\"");
}

enum MHD_Result call_send(struct call *call)
{
	call_add_header(call, "Envd-Cache", provenances[call->provenance]);
	if (call->nonce && !call->code)
		call_sign(call);
	/* Upstream's pages come from this origin too, and a browser may hold its token. */
	call_add_header(call, "Content-Security-Policy",
			"default-src 'none'; style-src 'unsafe-inline'; form-action 'none'");
	call_add_header(call, "X-Content-Type-Options", "nosniff");
	call_excuse_wait(call);
	return MHD_queue_response(call->connection, call->status, call->response);
}

static void count(const struct call *call, int64_t sent, bool completed)
{
	static const enum counter by_provenance[] = {[PROVENANCE_HIT] = COUNT_HITS,
						     [PROVENANCE_MISS] = COUNT_MISSES,
						     [PROVENANCE_STALE] = COUNT_STALE};
	struct metrics *metrics = call->lab->metrics;

	metrics_add(metrics, COUNT_REQUESTS, 1);
	metrics_add(metrics, COUNT_SENT_BYTES, sent);
	if (call->code && (call->status >= 500 || call->status < 400))
		metrics_add(metrics, COUNT_FAILURES, 1);
	else if (call->code && !text_equal(call->code, "not-found"))
		metrics_add(metrics, COUNT_REFUSALS, 1);
	if (call->provenance)
		metrics_add(metrics, by_provenance[call->provenance], 1);
	if (call->provenance == PROVENANCE_HIT || call->provenance == PROVENANCE_STALE)
		metrics_add(metrics, COUNT_SAVED_BYTES, sent);
	if (call->build_seconds >= 0 && completed) {
		metrics_add(metrics, COUNT_BUILDS_SERVED, 1);
		metrics_add(metrics, COUNT_SAVED_BUILD_SECONDS, call->build_seconds);
	}
}

static const char *client_address(const struct call *call)
{
	const struct sockaddr *address =
		MHD_get_connection_info(call->connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)
			->client_addr;
	const socklen_t length = address->sa_family == AF_INET6 ? sizeof(struct sockaddr_in6)
								: sizeof(struct sockaddr_in);
	char host[NI_MAXHOST];

	if (getnameinfo(address, length, host, sizeof(host), NULL, 0, NI_NUMERICHOST) != 0)
		return NULL;
	return arena_strdup(call->arena, host);
}

static void log_call(const struct call *call, int64_t sent, bool completed)
{
	struct arena *arena = call->arena;
	const char *url = call_argument(call, "url");
	cJSON *line = call_document(call);

	json_put(line, "time", time_text(arena, time(NULL)));
	json_put(line, "client", client_address(call));
	json_put(line, "user", call->user);
	json_put(line, "method", presentable(call, call->method));
	json_put(line, "path", presentable(call, call->path));
	json_put(line, "url", url ? presentable(call, url) : NULL);
	cJSON_AddNumberToObject(line, "status", call->status);
	cJSON_AddNumberToObject(line, "bytes", (double)sent);
	cJSON_AddNumberToObject(line, "ms", (double)(clock_ms() - call->started_ms));
	json_put(line, "cache", provenances[call->provenance]);
	if (!completed)
		cJSON_AddTrueToObject(line, "cut");
	json_put(line, "code", call->code);
	json_put(line, "message", call->problem);
	access_log_write(arena, call->lab->log, json_compact(arena, line));
}

void call_end(struct call *call, bool completed)
{
	struct metrics *metrics = call->lab->metrics;
	const bool has_body = !call_is(call, "HEAD") && call->status != MHD_HTTP_NOT_MODIFIED;
	const int64_t sent = completed && has_body ? call->body_bytes : 0;

	count(call, sent, completed);
	log_call(call, sent, completed);
	if (call->response)
		MHD_destroy_response(call->response);
	arena_free(call->arena);
	metrics_add(metrics, COUNT_OPEN_REQUESTS, -1);
}
