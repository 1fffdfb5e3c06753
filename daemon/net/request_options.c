#include <inttypes.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/process.h"
#include "defaults.h"
#include "formats/web/url.h"
#include "net/exchange.h"
#include "net/session.h"

enum {
	CONNECT_SECONDS = 15,
	IMPATIENT_CONNECT_SECONDS = 3,
	RECEIVE_BUFFER_BYTES = 512 * 1024,
	BUNDLE_MAX_BYTES = 16 * 1024 * 1024,
};

/* Pages link files whose names have spaces or accents, unescaped. All else is sent as it is. */
#define PUNCTUATION "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~"

static void set_credentials(struct arena *arena, CURL *curl, struct http *http, const char *url,
			    const struct transfer *transfer)
{
	const char *credentials = session_credentials(http, url);
	struct slice password, user;

	if (!credentials)
		credentials = netrc_credentials(arena, url, transfer->url ? transfer->url : url);
	password = slice_of(credentials ? credentials : "");
	if (slice_next(&password, ':', &user)) {
		curl_easy_setopt(curl, CURLOPT_USERNAME, url_decode(arena, slice_dup(arena, user)));
		curl_easy_setopt(curl, CURLOPT_PASSWORD, url_decode(arena, password.data));
	}
}

/* Whether the URL, as it was before any redirect, is below the conda channel or a mirror of it. */
static bool is_condas(const struct settings *settings, const char *url)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const char *bare =
		url && settings->conda_channel.url ? url_without_user(scratch, url) : NULL;

	if (!bare)
		return false;
	VEC_EACH(mirror, &settings->conda_mirrors)
		if (text_starts(bare, url_without_user(scratch, mirror->url)))
			return true;
	return text_starts(bare, url_without_user(scratch, settings->conda_channel.url));
}

/*
 * Whether `trusted-host` turns off the check of this server's certificate. The lab's cache vouches
 * for pages and builds, so its certificate is always checked.
 */
static bool is_trusted(struct arena *arena, const struct settings *settings, const char *url)
{
	const char *origin = url_origin(arena, url);

	if (settings->lab.url && text_equal(origin, url_origin(arena, settings->lab.url)))
		return false;
	VEC_EACH(host, &settings->trusted_hosts) {
		const char *named =
			strstr(*host, "://") ? *host : arena_printf(arena, "https://%s", *host);
		const bool has_port = path_matches("*:+([0-9])", *host) || named == *host;

		if (has_port ? text_equal(url_origin(arena, named), origin)
			     : text_equal(url_host(arena, named), url_host(arena, url)))
			return true;
	}
	return false;
}

static void set_proxy(CURL *curl, const struct settings *settings, const char *url,
		      const struct transfer *transfer)
{
	const char *proxy = settings->conda_proxy && is_condas(settings, transfer->url)
				    ? settings->conda_proxy
				    : settings->proxy;

	/* Of the usual variables, this is the one that pip reads and libcurl does not. */
	if (!proxy && text_starts(url, "http:") && !getenv("http_proxy"))
		proxy = variable_value("HTTP_PROXY");
	curl_easy_setopt(curl, CURLOPT_PROXY, proxy);
	curl_easy_setopt(curl, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
}

static const char *range_header(struct arena *arena, const struct transfer *transfer)
{
	if (transfer->offset < 0)
		return arena_printf(arena, "Range: bytes=-%" PRId64, transfer->length);
	if (!transfer->length)
		return arena_printf(arena, "Range: bytes=%" PRId64 "-", transfer->offset);
	return arena_printf(arena, "Range: bytes=%" PRId64 "-%" PRId64, transfer->offset,
			    transfer->offset + transfer->length - 1);
}

static void free_headers(void *list)
{
	curl_slist_free_all(list);
}

void request_options_headers(struct arena *arena, CURL *curl, const struct strings *headers)
{
	struct curl_slist *list = NULL;

	VEC_EACH(header, headers)
		list = curl_slist_append(list, *header);
	arena_defer(arena, free_headers, list);
	curl_easy_setopt(curl, CURLOPT_HTTPHEADER, list);
}

static void set_headers(struct arena *arena, CURL *curl, const char *url,
			const struct transfer *transfer)
{
	struct strings headers = {0};

	VEC_PUSH(arena, &headers, transfer->upload ? "Expect: 100-continue" : "Expect:");
	strings_extend(arena, &headers, &transfer->headers);
	if (transfer->authorization &&
	    text_equal(url_origin(arena, url), url_origin(arena, transfer->url)))
		VEC_PUSH(arena, &headers,
			 arena_printf(arena, "Authorization: %s", transfer->authorization));
	if (transfer->offset || transfer->length)
		VEC_PUSH(arena, &headers, range_header(arena, transfer));
	if (transfer->offset > 0 && transfer->if_range)
		VEC_PUSH(arena, &headers, arena_printf(arena, "If-Range: %s", transfer->if_range));
	/* Some servers label a .tar.gz as gzip-encoded; its hash is that of the bytes as sent. */
	if (transfer->compressible)
		curl_easy_setopt(curl, CURLOPT_ACCEPT_ENCODING, "");
	else
		VEC_PUSH(arena, &headers, "Accept-Encoding: identity");
	request_options_headers(arena, curl, &headers);
}

static void set_body(CURL *curl, const struct transfer *transfer)
{
	struct stat status;

	if (transfer->post.length) {
		curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE,
				 (curl_off_t)transfer->post.length);
		curl_easy_setopt(curl, CURLOPT_POSTFIELDS, transfer->post.data);
	}
	if (transfer->upload && fstat(fileno(transfer->upload), &status) == 0) {
		curl_easy_setopt(curl, CURLOPT_UPLOAD, 1L);
		curl_easy_setopt(curl, CURLOPT_READDATA, transfer->upload);
		curl_easy_setopt(curl, CURLOPT_INFILESIZE_LARGE, (curl_off_t)status.st_size);
	}
	curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, transfer->method);
}

/*
 * The first bundle that a setting or a variable names, other than the system's own. Container
 * images often point all these variables at the system's.
 */
static const char *private_bundle(const char *named_bundle, const char *system_bundle)
{
	const char *named[] = {named_bundle, variable_value("SSL_CERT_FILE"),
			       variable_value("REQUESTS_CA_BUNDLE"),
			       variable_value("CURL_CA_BUNDLE")};

	for (size_t i = 0; i < COUNT_OF(named); i++)
		if (named[i] && !text_equal(named[i], system_bundle))
			return named[i];
	return NULL;
}

/* The tarball's libcurl was built on another machine, and knows nothing of this one's layout. */
static const char *find_system_bundle(const curl_version_info_data *built)
{
	const char *places[] = {
		built->cainfo,
		"/etc/ssl/certs/ca-certificates.crt",                /* Debian, Ubuntu, Arch */
		"/etc/pki/tls/certs/ca-bundle.crt",                  /* RHEL */
		"/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", /* Fedora */
		"/etc/ssl/ca-bundle.pem",                            /* SUSE */
	};

	for (size_t i = 0; i < COUNT_OF(places); i++)
		if (places[i] && access(places[i], R_OK) == 0)
			return places[i];
	return NULL;
}

#if CURL_AT_LEAST_VERSION(7, 77, 0)
/* libcurl takes one bundle. A private one that cannot be read is left for it to report. */
static void trust_both(CURL *curl, const char *private, const char *system)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct slice first, second;
	struct curl_blob both = {.flags = CURL_BLOB_COPY};

	if (file_read(scratch, private, BUNDLE_MAX_BYTES, &first, IGNORE_ERROR) < 0 ||
	    file_read(scratch, system, BUNDLE_MAX_BYTES, &second, IGNORE_ERROR) < 0)
		return;
	both.data = arena_printf(scratch, "%s\n%s", first.data, second.data);
	both.len = strlen(both.data);
	curl_easy_setopt(curl, CURLOPT_CAINFO_BLOB, &both);
	curl_easy_setopt(curl, CURLOPT_PROXY_CAINFO_BLOB, &both);
}
#endif

bool request_options_trust(CURL *curl, const char *named_bundle, bool with_bundle)
{
	const curl_version_info_data *built = curl_version_info(CURLVERSION_NOW);
	const char *folder =
		variable_value("SSL_CERT_DIR") ? variable_value("SSL_CERT_DIR") : built->capath;
	const char *system = find_system_bundle(built);
	const char *private = private_bundle(named_bundle, system);
	const bool left_out = !private && folder && !with_bundle;
	const char *bundle = private || left_out ? private : system;

	curl_easy_setopt(curl, CURLOPT_CAPATH, folder);
	curl_easy_setopt(curl, CURLOPT_PROXY_CAPATH, folder);
	curl_easy_setopt(curl, CURLOPT_CAINFO, bundle);
	curl_easy_setopt(curl, CURLOPT_PROXY_CAINFO, bundle);
#if CURL_AT_LEAST_VERSION(7, 77, 0)
	if (private && system && !built->capath)
		trust_both(curl, private, system);
#endif
	return left_out;
}

bool request_options_set(struct arena *arena, CURL *curl, struct http *http, const char *url,
			 const struct transfer *transfer)
{
	const struct settings *settings = http->settings;
	const bool takes_condas = settings->conda_ca_bundle && is_condas(settings, transfer->url);
	const bool quick = transfer->impatient && !session_has_answered(http, url);

	curl_easy_setopt(curl, CURLOPT_URL, url_encode_except(arena, url, PUNCTUATION));
	curl_easy_setopt(curl, CURLOPT_USERAGENT, "envd/" ENVD_VERSION);
	curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
	curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
	curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT,
			 (long)(quick ? IMPATIENT_CONNECT_SECONDS : CONNECT_SECONDS));
	if (!transfer->compressible)
		curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, (long)RECEIVE_BUFFER_BYTES);
#if CURL_AT_LEAST_VERSION(7, 87, 0)
	/* Or a timeout would still wait for a name server that never answers. */
	curl_easy_setopt(curl, CURLOPT_QUICK_EXIT, 1L);
#endif
	set_body(curl, transfer);
	if (!settings->anonymous)
		set_credentials(arena, curl, http, url, transfer);
	set_proxy(curl, settings, url, transfer);
	if (is_trusted(arena, settings, url)) {
		curl_easy_setopt(curl, CURLOPT_SSL_VERIFYPEER, 0L);
		curl_easy_setopt(curl, CURLOPT_SSL_VERIFYHOST, 0L);
	}
	set_headers(arena, curl, url, transfer);
	return request_options_trust(curl,
				     takes_condas ? settings->conda_ca_bundle : settings->ca_bundle,
				     http->needs_bundle);
}
