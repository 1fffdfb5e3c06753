/*
 * Pulls an image by the OCI distribution protocol. Manifests and blobs are kept by their hashes, in
 * HOME/cache/images/. So is the hash that each tag last had, for use offline.
 */
#include <fcntl.h>

#include "base/file.h"
#include "formats/web/url.h"
#include "image/base_source.h"
#include "net/session.h"
#include "net/transfer.h"
#include "store/cache_items.h"
#include "store/usage.h"

#define ACCEPT_MANIFESTS                                                                           \
	"Accept: application/vnd.oci.image.index.v1+json, "                                        \
	"application/vnd.oci.image.manifest.v1+json, "                                             \
	"application/vnd.docker.distribution.manifest.list.v2+json, "                              \
	"application/vnd.docker.distribution.manifest.v2+json"

struct registry {
	struct catalog *catalog;
	struct arena *arena;
	const struct reference *reference;
	const char *login;         /* NULL for an anonymous pull */
	const char *authorization; /* the latest token as a header's value, or NULL */
};

static const char *registry_url(const struct registry *registry, const char *kind, const char *name)
{
	const struct reference *reference = registry->reference;

	return arena_printf(registry->arena, "%s://%s/v2/%s/%s/%s", reference->scheme,
			    reference->registry, reference->repository, kind, name);
}

static const char *cached_path(const struct registry *registry, const char *sha256)
{
	const char *path =
		catalog_home_path(registry->catalog, "cache/images",
				  arena_printf(registry->arena, IMAGE_BLOB_PREFIX "%s", sha256));

	usage_hold(registry->catalog->settings->home, path);
	return path;
}

static int begin_body(void *context, const struct response *response, struct error *err)
{
	struct buffer *body = context;

	(void)response;
	(void)err;
	*body = (struct buffer){.arena = body->arena};
	return 0;
}

static int collect(void *context, struct slice bytes, struct error *err)
{
	struct buffer *body = context;

	buffer_add(body, bytes.data, bytes.length);
	return body->length > IMAGE_DOCUMENT_LIMIT
		       ? error_set(err, STATUS_SOURCE, CAUSE_SOURCE_FAILED,
				   "the answer is too large")
		       : 0;
}

static int ask(const struct registry *registry, struct transfer transfer, struct response *response,
	       struct slice *out, struct error *err)
{
	struct buffer body = {.arena = registry->arena};

	transfer.begin = begin_body;
	transfer.receive = collect;
	transfer.context = &body;
	if (transfer_run(registry->arena, registry->catalog->http, &transfer, response, err) < 0)
		return -1;
	*out = buffer_slice(&body);
	return 0;
}

/* Registries answer so for a repository that does not exist too. */
static int refuse_denied(const struct registry *registry, struct error *err)
{
	error_set(err, STATUS_SOURCE, CAUSE_SOURCE_DENIED,
		  "'%s' has no such image, or denies it %s", registry->reference->registry,
		  registry->login ? "to your login" : "without a login");
	return error_advice(err, "Check the name. A login is read from ~/.netrc, and from the "
				 "files of 'docker login' and "
				 "'podman login', but not from a credential helper.");
}

/* The value in `SCHEME NAME="VALUE",NAME=VALUE`, or NULL. */
static const char *challenge_value(struct arena *arena, const char *challenge, const char *name)
{
	const char *at = challenge + strcspn(challenge, " ");

	while (*(at += strspn(at, " ,"))) {
		const char *key = text_lower(arena, arena_strndup(arena, at, strcspn(at, "=")));
		bool is_quoted;
		size_t length;

		at += strlen(key);
		at += *at == '=';
		is_quoted = *at == '"';
		length = strcspn(at += is_quoted, is_quoted ? "\"" : ",");
		if (text_equal(key, name))
			return arena_strndup(arena, at, length);
		at += length + (at[length] == '"');
	}
	return NULL;
}

/* The net layer sends a login that it has seen in a URL to that URL's server, and to no other. */
static void offer_login(const struct registry *registry, const char *url)
{
	const char *rest = strstr(url, "://");

	if (registry->login && rest)
		session_remember_credentials(registry->catalog->http,
					     arena_printf(registry->arena, "%.*s://%s@%s",
							  (int)(rest - url), url, registry->login,
							  rest + 3));
}

static int fetch_token(struct registry *registry, const char *challenge, struct error *err)
{
	struct arena *arena = registry->arena;
	const char *realm = challenge_value(arena, challenge, "realm"),
		   *service = challenge_value(arena, challenge, "service");
	const char *scheme = realm ? url_scheme(arena, realm) : NULL, *token = NULL;
	struct transfer transfer = {0};
	struct response response;
	struct slice body;
	cJSON *answer;

	if (!scheme ||
	    !(text_equal(scheme, "https") || text_equal(scheme, registry->reference->scheme)))
		return error_set(err, STATUS_SOURCE, CAUSE_SOURCE_FAILED,
				 "the registry names no https address for its tokens");
	transfer.url = arena_printf(arena, "%s%sscope=repository:%s:pull%s%s",
				    url_without_user(arena, realm), strchr(realm, '?') ? "&" : "?",
				    registry->reference->repository, service ? "&service=" : "",
				    service ? url_encode_except(arena, service, "-._~") : "");
	offer_login(registry, transfer.url);
	if (ask(registry, transfer, &response, &body, err) < 0)
		return -1;
	if (response.status == HTTP_UNAUTHORIZED || response.status == HTTP_FORBIDDEN)
		return refuse_denied(registry, err);
	if (response.status != HTTP_OK)
		return transfer_refused(&transfer, &response, err);
	if (json_parse(arena, body, &answer, IGNORE_ERROR) == 0)
		token = json_string(answer,
				    json_string(answer, "token") ? "token" : "access_token");
	if (!token || text_has_control(token))
		return error_set(err, STATUS_SOURCE, CAUSE_SOURCE_FAILED, "'%s' gave no token",
				 url_origin(arena, realm));
	registry->authorization = arena_printf(arena, "Bearer %s", token);
	return 0;
}

/* Only the registry itself may say where the login goes, and not a server that it redirects to. */
static int answer_challenge(struct registry *registry, const char *url,
			    const struct response *response, struct error *err)
{
	struct arena *arena = registry->arena;

	if (!response->challenge ||
	    !text_equal(url_origin(arena, response->url), url_origin(arena, url)))
		return refuse_denied(registry, err);
	if (text_starts(text_lower(arena, response->challenge), "bearer "))
		return fetch_token(registry, response->challenge, err);
	offer_login(registry, url);
	return 0;
}

/* Asks once more after a challenge. */
static int get_authorized(struct registry *registry, const char *url, struct slice *out,
			  struct error *err)
{
	struct transfer transfer = {.url = url, .authorization = registry->authorization};
	struct response response;

	VEC_PUSH(registry->arena, &transfer.headers, ACCEPT_MANIFESTS);
	if (ask(registry, transfer, &response, out, err) < 0)
		return -1;
	if (response.status == HTTP_UNAUTHORIZED) {
		if (answer_challenge(registry, url, &response, err) < 0)
			return -1;
		transfer.authorization = registry->authorization;
		if (ask(registry, transfer, &response, out, err) < 0)
			return -1;
	}
	if (response.status == HTTP_UNAUTHORIZED || response.status == HTTP_FORBIDDEN)
		return refuse_denied(registry, err);
	return response_has_body(&response) ? 0 : transfer_refused(&transfer, &response, err);
}

static int keep(const struct registry *registry, const char *path, struct slice bytes,
		struct error *err)
{
	return folder_make(path_parent(registry->arena, path), err) < 0
		       ? -1
		       : file_publish(path, bytes, err);
}

static int download_manifest(struct registry *registry, const char *url, const char *sha256,
			     const char *path, struct error *err)
{
	struct slice body;

	if (get_authorized(registry, url, &body, err) < 0)
		return -1;
	if (!text_equal(sha256_of(registry->arena, body), sha256))
		return error_set(err, STATUS_SOURCE, CAUSE_HASH_MISMATCH,
				 "the manifest from '%s' does not have that hash", url);
	return keep(registry, path, body, err);
}

static int ignore_body(void *context, const struct response *response, struct error *err)
{
	(void)context;
	(void)response;
	(void)err;
	return TRANSFER_ENOUGH;
}

/* A refused download does not tell its challenge, so the blob is asked for once more. */
static int renew_access(struct registry *registry, const char *url, struct error *err)
{
	struct transfer transfer = {.url = url, .begin = ignore_body};
	struct response response;

	if (transfer_run(registry->arena, registry->catalog->http, &transfer, &response, err) < 0)
		return -1;
	return response_has_body(&response) ? 0 : answer_challenge(registry, url, &response, err);
}

/* A token lasts for minutes, so it may have to be renewed between two large layers. */
static int download_blob(struct registry *registry, const char *url, const char *sha256,
			 const char *path, struct error *err)
{
	struct download download = {
		.url = url,
		.path = path,
		.sha256 = sha256,
		.authorization = registry->authorization,
		.label = arena_printf(registry->arena, "base image %.12s", sha256)};
	char actual[SHA256_HEX_SIZE];

	if (http_download(registry->catalog->http, &download, actual, err) == 0)
		return 0;
	if (err->cause == CAUSE_HASH_MISMATCH)
		return error_advice(
			err, "The registry's copy is damaged, or was changed on its way here.");
	if (err->cause != CAUSE_SOURCE_DENIED || renew_access(registry, url, err) < 0)
		return -1;
	download.authorization = registry->authorization;
	return http_download(registry->catalog->http, &download, actual, err);
}

static int get_blob(void *context, const char *sha256, bool is_manifest, const char **path,
		    struct error *err)
{
	struct registry *registry = context;
	const char *url = registry_url(registry, is_manifest ? "manifests" : "blobs",
				       arena_printf(registry->arena, DIGEST_PREFIX "%s", sha256));

	*path = cached_path(registry, sha256);
	if (file_has_sha256(*path, sha256)) {
		/* Eviction takes what has the oldest date first. */
		utimensat(AT_FDCWD, *path, NULL, 0);
		return 0;
	}
	return (is_manifest ? download_manifest : download_blob)(registry, url, sha256, *path, err);
}

/* A tag moves, so the registry is asked every time, unless envd is offline. */
static int resolve_tag(struct registry *registry, const char **sha256, struct error *err)
{
	struct arena *arena = registry->arena;
	const char *url = registry_url(registry, "manifests", registry->reference->tag);
	const char *memo = cached_path(registry, sha256_of(arena, slice_of(url)));
	struct slice body;

	*sha256 = file_read_or_empty(arena, memo, SHA256_HEX_SIZE).data;
	if (registry->catalog->settings->offline && sha256_is_valid(*sha256))
		return 0;
	if (get_authorized(registry, url, &body, err) < 0)
		return -1;
	if (json_parse(arena, body, &(cJSON *){NULL}, IGNORE_ERROR) < 0) {
		error_set(err, STATUS_SOURCE, CAUSE_SOURCE_FAILED,
			  "'%s' did not answer as a registry does", registry->reference->registry);
		return error_advice(err, "Name the host that serves the registry's API, which some "
					 "tools fill in for a shorter name.");
	}
	*sha256 = sha256_of(arena, body);
	return keep(registry, cached_path(registry, *sha256), body, err) < 0
		       ? -1
		       : keep(registry, memo, slice_of(*sha256), err);
}

int registry_pull(struct catalog *catalog, const struct reference *reference,
		  struct base_image *out, struct error *err)
{
	struct registry registry = {.catalog = catalog,
				    .arena = catalog->arena,
				    .reference = reference,
				    .login = registry_login(catalog->arena, reference)};
	const char *sha256 = reference->sha256;

	if (!sha256 && resolve_tag(&registry, &sha256, err) < 0)
		return -1;
	return base_follow(catalog, &(struct blob_source){get_blob, &registry}, sha256, out, err);
}
