/*
 * Fetching from http://, https:// and file:// URLs. A job has one struct http, which any number
 * of threads may use at once, each with its own arena. Connections are kept between requests.
 *
 * Every call retries what may pass, follows redirects, obeys `offline` and `allow_hosts` before it
 * looks a host up, and honours a cancel. Credentials come from the URL, from an earlier URL or a
 * configured source on the same server, or from netrc. They are in no message and no result.
 * The lab's cache is asked first, where there is one: see net/cache_client.h.
 *
 * A source's failure has STATUS_SOURCE and one of these codes:
 *	source-unreachable	no connection, not allowed, or offline
 *	source-denied		401, 403 or 407
 *	not-found		404 or 410, where the caller needs the file
 *	hash-mismatch		other bytes than expected
 *	source-failed		anything else
 */
#pragma once

#include "base/events.h"
#include "base/hash.h"
#include "config/settings.h"

struct http;

/* Cheap: libcurl starts with the first request. Lives as long as the arena and the settings. */
NEVER_NULL struct http *http_new(struct arena *arena, const struct settings *settings,
				 const struct reporter *reporter);

/* What cannot be had below `prefix` is asked for below `other`. Both end in a slash. */
void http_add_fallback(struct http *http, const char *prefix, const char *other);

struct http_request {
	const char *url;
	const char *accept;         /* the Accept header, or NULL */
	const char *etag;           /* of a copy that the caller has, or NULL */
	size_t limit;               /* on the decoded body; 0 means 256 MiB */
	bool forbidden_is_absent;   /* object stores answer 403 for what they lack */
	bool trusts_relayed_denial; /* a 403 that the lab's cache got is not asked about again */
	bool fresh;                 /* the lab's cache has to ask upstream again */
};

struct http_page {
	bool absent;              /* 404 or 410; the body is empty */
	bool unchanged;           /* the request's etag still holds; the body is empty */
	struct slice body;        /* NUL-terminated */
	const char *url;          /* after redirects: the base for its links */
	const char *content_type; /* in lower case, without parameters; "" when unknown */
	const char *etag;         /* NULL when there is none */
};

/* A local folder gives its index.html, or else an HTML page that links whatever is in it. */
int http_get(struct arena *arena, struct http *http, const struct http_request *request,
	     struct http_page *out, struct error *err);

/* Asks for the first byte only. */
int http_exists(struct http *http, const struct http_request *request, bool *out,
		struct error *err);

struct http_range {
	struct slice bytes;
	int64_t file_size;
	const char *url; /* to ask for the next range: after redirects, where that will do */
};

/*
 * Up to `length` bytes at `offset`, or with a negative offset the file's last `length` bytes. Fails
 * where the server sends only whole files.
 */
int http_get_range(struct arena *arena, struct http *http, const struct http_request *request,
		   int64_t offset, size_t length, struct http_range *out, struct error *err);

struct download {
	const char *url;
	const char *path;     /* appears, with its missing folders, only when whole and right */
	const char *sha256;   /* expected, or NULL */
	int64_t size;         /* expected, or 0; only for showing progress */
	int64_t prefix_bytes; /* when not 0, the file is cut to this length, and so hashed */
	bool fresh;
	const char *authorization; /* as in a transfer (net/transfer.h); may be NULL */
	const char *label;         /* reports progress under this label; NULL for none */
	/*
	 * For the caller's own progress: how many more bytes there are, or fewer after a restart.
	 */
	void (*on_bytes)(void *context, int64_t added);
	/* Is told the size that the server states, at the start of each answer. */
	void (*on_size)(void *context, int64_t size);
	/*
	 * Sees the bytes as they arrive, in order and not yet checked. A call with no bytes at
	 * offset 0 says that the download starts from the beginning. Returns 1 if it keeps the
	 * bytes itself and needs no file, else 0 or -1.
	 */
	int (*tap)(void *context, int64_t offset, struct slice bytes, struct error *err);
	void *context;
};

/*
 * Writes to PATH.part, which it locks, and then renames that. With an expected hash, the next
 * download resumes from a part that an interrupted one has left. If the tap needs no file, and the
 * download is too quick to be worth resuming, the rest is not written and PATH does not appear.
 */
int http_download(struct http *http, const struct download *download, char sha256[SHA256_HEX_SIZE],
		  struct error *err);

struct remote_member {
	const char *name;     /* NULL when no member was chosen */
	struct slice content; /* NUL-terminated */
};

/*
 * Reads one member of a zip archive on a server, in at most three Range requests: the first whose
 * path matches a shell's pattern. The request's limit applies to that member.
 */
int remote_zip_read(struct arena *arena, struct http *http, const struct http_request *request,
		    const char *pattern, struct remote_member *out, struct error *err);
