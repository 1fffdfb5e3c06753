#include "net/cache_client.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "formats/text/encoding.h"
#include "formats/text/units.h"
#include "net/cache_client_private.h"
#include "net/exchange.h"
#include "net/session.h"

enum {
	LAB_FORMAT = 1,
	TOKEN_LIMIT = 16 << 10,
	DOCUMENT_LIMIT = 1 << 20,
};

bool cache_client_is_usable(struct http *http)
{
	const struct settings *settings = http->settings;

	return settings->lab.url && !settings->offline && !http->left_lab;
}

int cache_client_give_up(struct http *http, const struct error *why)
{
	if (why->status == STATUS_CANCELLED || why->status == STATUS_LOCAL)
		return -1;
	if (!atomic_exchange(&http->left_lab, true))
		report_warning(http->reporter, "cache-skipped",
			       "going on without the lab's cache: %.*s",
			       (int)strcspn(why->message, "\n"), why->message);
	return 0;
}

bool cache_client_is_blamed(struct http *http, const char *url, const struct error *why)
{
	const struct settings *settings = http->settings;

	return why->cause == CAUSE_BAD_INDEX && settings->lab.url && !settings->offline &&
	       text_starts(url, "http") && cache_client_give_up(http, why) == 0;
}

int cache_client_read_token(struct arena *arena, const char *path, const char **out,
			    struct error *err)
{
	struct slice bytes;

	if (file_read(arena, path, TOKEN_LIMIT, &bytes, err) < 0)
		return error_reclassify(err, STATUS_USAGE, CAUSE_BAD_INPUT);
	if (text_from_file(arena, bytes, out, err) < 0)
		return error_context(err, "in '%s'", path);
	*out = slice_dup(arena, slice_trim(slice_of(*out)));
	for (const char *c = *out; *c > ' ' && *c <= '~'; c++)
		if (!c[1])
			return 0;
	return error_input(err, "'%s' must hold a token and nothing else", path);
}

/* NULL where there is none to send. Reading may well work without it. */
static const char *own_token(struct arena *arena, struct http *http)
{
	const char *path = http->settings->lab.token_file, *token;
	struct error unusable;
	struct stat status;

	if (!path)
		return NULL;
	if (stat(path, &status) == 0 && (status.st_mode & (S_IRWXG | S_IRWXO)))
		error_input(&unusable, "others have access to '%s'; chmod 600 it", path);
	else if (cache_client_read_token(arena, path, &token, &unusable) == 0)
		return token;
	report_warning(http->reporter, "token-unused", "your token is not used: %s",
		       unusable.message);
	return NULL;
}

/* An open server still lets the holder of an expired token read. */
static int check_expiry(struct arena *arena, struct http *http, const struct response *response,
			struct error *err)
{
	const int64_t expired = timestamp_parse(response->token_expired);

	if (!expired)
		return 0;
	error_set(err, STATUS_SOURCE, CAUSE_SOURCE_DENIED,
		  "your token for '%s' expired on %s; ask its keeper for a new one",
		  http->settings->lab.url, timestamp_date(arena, expired));
	if (response->status == HTTP_UNAUTHORIZED)
		return error_advice(err, "Then run 'envd cache join' again, with --token-file.");
	report_warning(http->reporter, "token-expired", "%s", err->message);
	return 0;
}

int cache_client_exchange(struct arena *arena, struct http *http, const char *path,
			  const struct transfer *transfer, struct response *out, struct error *err)
{
	const char *url = arena_printf(arena, "%s%s", http->settings->lab.url, path);
	const char *token = own_token(arena, http);
	struct transfer own = *transfer;

	own.headers = (struct strings){0};
	own.impatient = true;
	strings_extend(arena, &own.headers, &transfer->headers);
	if (token)
		VEC_PUSH(arena, &own.headers,
			 arena_printf(arena, "Authorization: Bearer %s", token));
	if (session_admit(http, url, err) < 0 ||
	    exchange_remote(arena, http, url, &own, out, err) != OUTCOME_ANSWERED)
		return -1;
	session_note_answer(http, url);
	return check_expiry(arena, http, out, err);
}

bool cache_client_points_upstream(const struct response *response)
{
	return response->status == HTTP_MISDIRECTED || response->status == HTTP_BAD_GATEWAY ||
	       response->status == HTTP_GATEWAY_TIMEOUT;
}

int cache_client_unexpected(struct http *http, int status, struct error *err)
{
	const char *url = http->settings->lab.url;

	if (status == HTTP_UNAUTHORIZED || status == HTTP_FORBIDDEN) {
		error_set(err, STATUS_SOURCE, CAUSE_SOURCE_DENIED,
			  "'%s' asks for a valid token (HTTP %d)", url, status);
		return error_advice(err, "Name the file that holds yours with --token-file.");
	}
	if (status == HTTP_TOO_LARGE)
		return error_set(err, STATUS_SOURCE, CAUSE_SOURCE_FAILED,
				 "'%s' takes nothing so large (HTTP %d)", url, status);
	return error_set(err, STATUS_SOURCE, CAUSE_SOURCE_FAILED,
			 "'%s' did not answer as a lab's cache does (HTTP %d)", url, status);
}

int cache_client_ask(struct arena *arena, struct http *http, const char *path,
		     const struct transfer *transfer, struct response *out, struct error *err)
{
	if (cache_client_exchange(arena, http, path, transfer, out, err) < 0)
		return -1;
	if (out->status / 100 == 2 || out->status == HTTP_NOT_FOUND ||
	    out->status == HTTP_CONFLICT || cache_client_points_upstream(out))
		return 0;
	return cache_client_unexpected(http, out->status, err);
}

int cache_client_change(struct http *http, const char *path, const struct transfer *transfer,
			struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct response response;

	if (cache_client_ask(scratch, http, path, transfer, &response, err) < 0)
		return -1;
	if (response.status == HTTP_NOT_FOUND)
		return error_set(err, STATUS_SOURCE, CAUSE_NOT_FOUND, "the lab's cache has no '%s'",
				 path);
	return cache_client_points_upstream(&response)
		       ? cache_client_unexpected(http, response.status, err)
		       : 0;
}

static int too_large(struct error *err)
{
	return error_set(err, STATUS_SOURCE, CAUSE_SOURCE_FAILED, "its answer is too large");
}

static int collect(void *body, struct slice bytes, struct error *err)
{
	buffer_add(body, bytes.data, bytes.length);
	return ((struct buffer *)body)->length > DOCUMENT_LIMIT ? too_large(err) : 0;
}

int cache_client_get(struct arena *arena, struct http *http, const char *path, struct slice *out,
		     struct error *err)
{
	struct buffer body = {.arena = arena};
	struct response response;

	if (cache_client_ask(arena, http, path,
			     &(struct transfer){.receive = collect, .context = &body}, &response,
			     err) < 0)
		return -1;
	*out = response.status == HTTP_OK ? buffer_slice(&body) : (struct slice){0};
	/* For what the cache keeps itself, a failed gateway is a proxy in front of a dead one. */
	return cache_client_points_upstream(&response)
		       ? cache_client_unexpected(http, response.status, err)
		       : 0;
}

struct sink {
	int fd;
	const char *path;
	int64_t room;
};

static int write_down(void *context, struct slice bytes, struct error *err)
{
	struct sink *sink = context;

	sink->room -= (int64_t)bytes.length;
	if (sink->room < 0)
		return too_large(err);
	return fd_write_all(sink->fd, bytes.data, bytes.length) < 0
		       ? error_errno(err, "cannot write '%s'", sink->path)
		       : 0;
}

int cache_client_download(struct http *http, const char *path, const char *file, int64_t limit,
			  struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	AUTO_CLOSE int fd = open(file, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
	struct sink sink = {fd, file, limit};
	struct response response;

	if (fd < 0)
		return error_errno(err, "cannot create '%s'", file);
	if (cache_client_ask(scratch, http, path,
			     &(struct transfer){.receive = write_down, .context = &sink}, &response,
			     err) < 0)
		return -1;
	return response.status == HTTP_OK;
}

int cache_client_describe(struct arena *arena, struct http *http, struct cache_server_facts *out,
			  struct error *err)
{
	struct slice text;
	cJSON *root;

	if (cache_client_get(arena, http, "/lab", &text, err) < 0)
		return -1;
	if (!text.data || json_parse(arena, text, &root, err) < 0 ||
	    json_integer(root, "format") != LAB_FORMAT)
		return cache_client_unexpected(http, text.data ? HTTP_OK : HTTP_NOT_FOUND, err);
	*out = (struct cache_server_facts){json_strings(arena, root, "keys"),
					   json_strings(arena, root, "revoked"),
					   cJSON_IsNull(json_get(root, "token"))};
	return 0;
}
