#include "server/client_request.h"

#include <netdb.h>
#include <time.h>

#include "base/hash.h"
#include "formats/envd/lab_protocol.h"
#include "formats/text/encoding.h"
#include "server/access.h"
#include "server/metrics.h"
#include "server/policy.h"

enum {
	DOCUMENT_FORMAT = 1,
	LOGGED_LENGTH = 1024,
};

static const char *const cache_status_names[] = {
	[CACHE_HIT] = "hit", [CACHE_MISS] = "miss", [CACHE_STALE] = "stale"};

const char *request_header(const struct client_request *request, const char *name)
{
	return MHD_lookup_connection_value(request->connection, MHD_HEADER_KIND, name);
}

const char *request_argument(const struct client_request *request, const char *name)
{
	return MHD_lookup_connection_value(request->connection, MHD_GET_ARGUMENT_KIND, name);
}

bool request_is(const struct client_request *request, const char *method)
{
	return text_equal(request->method, method);
}

bool request_wants_revalidation(const struct client_request *request)
{
	const char *header = request_header(request, "Cache-Control");

	return header && strcasestr(header, "no-cache");
}

const char *request_token(const struct client_request *request)
{
	const char *header = request_header(request, "Authorization"), *token;
	char *user, *password = NULL;

	if (!header)
		return NULL;
	if (strncasecmp(header, "Bearer ", strlen("Bearer ")) == 0)
		return header + strlen("Bearer ");
	user = MHD_basic_auth_get_username_password(request->connection, &password);
	token = arena_strdup(request->arena, password && *password ? password : user);
	MHD_free(user);
	MHD_free(password);
	return token;
}

/* libmicrohttpd restarts the clock only when a connection goes from no timeout to one. */
void request_restart_timeout(const struct client_request *request)
{
	MHD_set_connection_option(request->connection, MHD_CONNECTION_OPTION_TIMEOUT, 0U);
	MHD_set_connection_option(request->connection, MHD_CONNECTION_OPTION_TIMEOUT,
				  (unsigned)IDLE_SECONDS);
}

void response_add_header(const struct client_request *request, const char *name, const char *value)
{
	if (request->response && value)
		MHD_add_response_header(request->response, name, value);
}

int respond(struct client_request *request, unsigned status, const char *content_type,
	    const char *text)
{
	request->status = status;
	request->body_bytes = (int64_t)strlen(text);
	request->response =
		MHD_create_response_from_buffer(strlen(text), (void *)text, MHD_RESPMEM_PERSISTENT);
	response_add_header(request, "Content-Type", content_type);
	response_add_header(request, "Cache-Control", "no-store");
	return 0;
}

int respond_json(struct client_request *request, unsigned status, const cJSON *document)
{
	respond(request, status, "application/json", json_canonical(request->arena, document));
	if (request->token_expired)
		response_add_header(request, "Envd-Token-Expired",
				    time_text(request->arena, request->token_expired));
	return 0;
}

cJSON *new_document(const struct client_request *request)
{
	cJSON *document = json_new(request->arena);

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
static const char *presentable(const struct client_request *request, const char *text)
{
	struct arena *arena = request->arena;
	char *copy = arena_printf(arena, "%.*s", LOGGED_LENGTH,
				  policy_redact(arena, request->server, text));

	for (char *at = copy; (at = strstr(at, TOKEN_PREFIX));) {
		const size_t digits = strspn(at += strlen(TOKEN_PREFIX), "0123456789abcdef");

		if (digits >= TOKEN_DIGITS)
			memset(at, '*', digits);
	}
	return text_decode(arena, slice_of(copy));
}

void request_note_problem(struct client_request *request, const struct error *problem)
{
	request->cause = problem->cause;
	request->problem = presentable(request, problem->message);
}

/* The server's own paths, and its sources' addresses, are only for its operator to see. */
static const char *public_message(const struct client_request *request, const struct error *why)
{
	if (why->status == STATUS_LOCAL)
		return "the server has a fault, which its log names";
	if (why->status == STATUS_SOURCE && !request->named_url)
		return "a source has failed, which the server's log names";
	return request->problem;
}

void respond_error(struct client_request *request, const struct error *why)
{
	cJSON *document = new_document(request);

	request_note_problem(request, why);
	request->cache_status = CACHE_UNUSED;
	json_put(document, "code", cause_name(request->cause));
	json_put(document, "message", public_message(request, why));
	if (why->status == STATUS_LOCAL)
		server_warn(request->server, why);
	respond_json(request, status_for(why), document);
	if (request->status == MHD_HTTP_UNAUTHORIZED)
		response_add_header(request, "WWW-Authenticate", "Basic realm=\"envd\"");
}

static struct lab_answer fields_to_sign(const struct client_request *request)
{
	struct lab_answer answer = {
		.nonce = request->nonce,
		.url = request_argument(request, "url"),
		.accept = request_header(request, "Accept"),
		.if_none_match = request_header(request, "If-None-Match"),
		.fresh = request_wants_revalidation(request),
		.status = (int)request->status,
		.content_type = MHD_get_response_header(request->response, "Content-Type"),
		.etag = MHD_get_response_header(request->response, "ETag"),
		.upstream_url = MHD_get_response_header(request->response, "Envd-Url"),
		.cache_state = MHD_get_response_header(request->response, "Envd-Cache"),
		.body_sha256 = request->body_sha256 ? request->body_sha256 : "-",
	};

	if (!range_parse(request_header(request, "Range"), &answer.range))
		answer.range = (struct range){0};
	if (request->status == MHD_HTTP_PARTIAL_CONTENT)
		content_range_parse(MHD_get_response_header(request->response, "Content-Range"),
				    &answer.offset, &answer.file_size);
	return answer;
}

/*
 * Over plain HTTP, envd believes a body whose hash it does not know only if the server signs it. It
 * asks with "Envd-Nonce", and gets "Envd-Signature: BODY-SHA256 KEY:SIGNATURE...". Every key in
 * force signs, since a client may trust any one of them.
 */
static void sign_response(const struct client_request *request)
{
	const struct lab_answer answer = fields_to_sign(request);
	const struct slice statement = lab_answer_statement(request->arena, &answer);
	struct buffer header = {.arena = request->arena};
	struct credentials keys = {0};
	struct error err;

	if (access_keys(request->arena, request->server, &keys, &err) < 0)
		server_warn(request->server, &err);
	buffer_puts(&header, answer.body_sha256);
	VEC_EACH(key, &keys)
		buffer_printf(&header, " %s:%s", key->id,
			      signature_make(request->arena, key->secret, statement));
	response_add_header(request, "Envd-Signature", buffer_text(&header));
}

enum MHD_Result response_send(struct client_request *request)
{
	response_add_header(request, "Envd-Cache", cache_status_names[request->cache_status]);
	if (request->nonce && !request->cause)
		sign_response(request);
	/* Upstream's pages share this origin, so no script of theirs may use a browser's token. */
	response_add_header(request, "Content-Security-Policy",
			    "default-src 'none'; style-src 'unsafe-inline'; form-action 'none'");
	response_add_header(request, "X-Content-Type-Options", "nosniff");
	request_restart_timeout(request);
	return MHD_queue_response(request->connection, request->status, request->response);
}

static void count(const struct client_request *request, int64_t sent, bool completed)
{
	static const enum counter by_status[] = {
		[CACHE_HIT] = COUNT_HITS, [CACHE_MISS] = COUNT_MISSES, [CACHE_STALE] = COUNT_STALE};
	_Atomic int64_t *counts = request->server->counts;

	counts[COUNT_REQUESTS]++;
	counts[COUNT_SENT_BYTES] += sent;
	if (request->cause && (request->status >= 500 || request->status < 400))
		counts[COUNT_FAILURES]++;
	else if (request->cause && request->cause != CAUSE_NOT_FOUND)
		counts[COUNT_REFUSALS]++;
	if (request->cache_status)
		counts[by_status[request->cache_status]]++;
	if (request->cache_status == CACHE_HIT || request->cache_status == CACHE_STALE)
		counts[COUNT_SAVED_BYTES] += sent;
	if (request->build_seconds >= 0 && completed) {
		counts[COUNT_BUILDS_SERVED]++;
		counts[COUNT_SAVED_BUILD_SECONDS] += request->build_seconds;
	}
}

static const char *client_address(const struct client_request *request)
{
	const struct sockaddr *address =
		MHD_get_connection_info(request->connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)
			->client_addr;
	const socklen_t length = address->sa_family == AF_INET6 ? sizeof(struct sockaddr_in6)
								: sizeof(struct sockaddr_in);
	char host[NI_MAXHOST];

	if (getnameinfo(address, length, host, sizeof(host), NULL, 0, NI_NUMERICHOST) != 0)
		return NULL;
	return arena_strdup(request->arena, host);
}

static void log_request(const struct client_request *request, int64_t sent, bool completed)
{
	struct arena *arena = request->arena;
	const char *url = request_argument(request, "url");
	cJSON *line = new_document(request);

	json_put(line, "time", time_text(arena, time(NULL)));
	json_put(line, "client", client_address(request));
	json_put(line, "user", request->user);
	json_put(line, "method", presentable(request, request->method));
	json_put(line, "path", presentable(request, request->path));
	json_put(line, "url", url ? presentable(request, url) : NULL);
	cJSON_AddNumberToObject(line, "status", request->status);
	cJSON_AddNumberToObject(line, "bytes", (double)sent);
	cJSON_AddNumberToObject(line, "ms", (double)(clock_ms() - request->started_ms));
	json_put(line, "cache", cache_status_names[request->cache_status]);
	if (!completed)
		cJSON_AddTrueToObject(line, "cut");
	json_put(line, "code", cause_name(request->cause));
	json_put(line, "message", request->problem);
	access_log_write(arena, request->server, json_compact(arena, line));
}

void request_end(struct client_request *request, bool completed)
{
	_Atomic int64_t *counts = request->server->counts;
	const bool has_body =
		!request_is(request, "HEAD") && request->status != MHD_HTTP_NOT_MODIFIED;
	const int64_t sent = completed && has_body ? request->body_bytes : 0;

	count(request, sent, completed);
	log_request(request, sent, completed);
	if (request->response)
		MHD_destroy_response(request->response);
	arena_free(request->arena);
	counts[COUNT_OPEN_REQUESTS]--;
}
