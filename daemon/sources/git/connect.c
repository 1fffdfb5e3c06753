/* Reaching a git server without HTTP: gitprotocol-pack(5), "Git Transport" and "SSH Transport". */
#include "sources/git/transport.h"

#include <fcntl.h>
#include <sys/socket.h>

#include "base/error.h"
#include "base/file.h"
#include "base/process.h"
#include "formats/web/url.h"
#include "net/session.h"
#include "sources/git/cache.h"

#define GIT_PORT "9418"

enum {
	CONNECT_SECONDS = 15,
	POLL_MS = 100,
	LENGTH_DIGITS = 4,
	REQUEST_MAX_BYTES = 8192,
};

struct remote_address {
	const char *user, *port; /* NULL where the address has none */
	const char *host, *path;
	const char *authority; /* the host and any port, as in a URL */
};

static struct remote_address parse_address(struct arena *arena, const char *address)
{
	const char *url = git_url_of(arena, address), *credentials = url_credentials(arena, url);
	const char *rest = strstr(url_without_user(arena, url), "://") + strlen("://");
	struct remote_address remote = {.host = url_host(arena, url),
					.authority =
						arena_strndup(arena, rest, strcspn(rest, "/"))};
	const char *colon = strrchr(remote.authority, ':');

	if (credentials)
		remote.user = url_decode(
			arena, arena_strndup(arena, credentials, strcspn(credentials, ":")));
	if (colon && colon[1] && !strchr(colon, ']'))
		remote.port = colon + 1;
	/* After a colon, and with a tilde, a path is relative to a home on the server. */
	remote.path = url_scheme(arena, address)
			      ? url_decode(arena, rest + strlen(remote.authority))
			      : strchr(address, ':') + 1;
	remote.path += text_starts(remote.path, "/~");
	return remote;
}

/* Returns the socket, or -1. */
static int await_connection(CURLM *connections, CURL *curl, const struct remote_address *remote,
			    struct error *err)
{
	curl_socket_t connected = CURL_SOCKET_BAD;
	const CURLMsg *done;
	int running, queued, fd;

	while (curl_multi_perform(connections, &running) == CURLM_OK && running) {
		if (cancel_check(err) < 0)
			return -1;
		curl_multi_poll(connections, NULL, 0, POLL_MS, NULL);
	}
	done = curl_multi_info_read(connections, &queued);
	if (!done || done->data.result != CURLE_OK)
		return error_set(err, STATUS_SOURCE, CAUSE_SOURCE_UNREACHABLE,
				 "'%s' is unreachable (%s)", remote->authority,
				 curl_easy_strerror(done ? done->data.result : CURLE_FAILED_INIT));
	curl_easy_getinfo(curl, CURLINFO_ACTIVESOCKET, &connected);
	fd = fcntl(connected, F_DUPFD_CLOEXEC, 0);
	return fd < 0 ? error_errno(err, "cannot connect to '%s'", remote->authority) : fd;
}

/*
 * libcurl is used only to connect, since its name look-up can be cancelled and getaddrinfo()
 * cannot.
 */
static int connect_socket(struct arena *arena, struct http *http,
			  const struct remote_address *remote, struct error *err)
{
	CURLM *connections = session_borrow(http);
	CURL *curl = connections ? curl_easy_init() : NULL;
	int fd;

	if (!curl)
		return error_set(err, STATUS_LOCAL, CAUSE_LOCAL_FAULT, "libcurl cannot start");
	curl_easy_setopt(curl, CURLOPT_URL,
			 arena_printf(arena, "http://%s%s/", remote->authority,
				      remote->port ? "" : ":" GIT_PORT));
	curl_easy_setopt(curl, CURLOPT_CONNECT_ONLY, 1L);
	curl_easy_setopt(curl, CURLOPT_FRESH_CONNECT, 1L);
	curl_easy_setopt(curl, CURLOPT_PROXY, "");
	curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
	curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
#if CURL_AT_LEAST_VERSION(7, 87, 0)
	curl_easy_setopt(curl, CURLOPT_QUICK_EXIT, 1L);
#endif
	curl_multi_add_handle(connections, curl);
	fd = await_connection(connections, curl, remote, err);
	curl_multi_remove_handle(connections, curl);
	curl_easy_cleanup(curl);
	curl_multi_cleanup(connections);
	return fd;
}

static int connect_to_daemon(struct arena *arena, struct http *http,
			     const struct remote_address *remote, struct coprocess *out,
			     struct error *err)
{
	struct buffer request = {.arena = arena}, packet = {.arena = arena};

	buffer_printf(&request, "git-upload-pack %s", remote->path);
	buffer_add(&request, "", 1);
	buffer_printf(&request, "host=%s", remote->authority);
	buffer_add(&request, "", 1);
	if (request.length > REQUEST_MAX_BYTES)
		return error_input(err, "the address is longer than %d bytes", REQUEST_MAX_BYTES);
	buffer_printf(&packet, "%04zx", LENGTH_DIGITS + request.length);
	buffer_add(&packet, request.data, request.length);
	*out = (struct coprocess){connect_socket(arena, http, remote, err), -1};
	if (out->channel < 0)
		return -1;
	close_with_arena(arena, out->channel);
	/* A new socket has room for the request, and the first read shows if the server hung up. */
	send(out->channel, packet.data, packet.length, MSG_NOSIGNAL);
	return 0;
}

/* git-shell takes no other quoting than this. */
static const char *quoted(struct arena *arena, const char *path)
{
	return arena_printf(
		arena, "'%s'",
		text_replace(arena, text_replace(arena, path, "'", "'\\''"), "!", "'\\!'"));
}

/* ssh may put a host and a user into the shell command of a ProxyCommand. */
static bool is_plain(const char *name)
{
	return path_matches("[A-Za-z0-9_:]*([A-Za-z0-9_.:@+-])", name);
}

static int connect_by_ssh(struct arena *arena, const struct remote_address *remote,
			  struct coprocess *out, struct error *err)
{
	/* A URL from a lock names no user, and every hosting site calls its user "git". */
	const char *user = remote->user ? remote->user : "git", *ssh = process_find(arena, "ssh");
	struct strings arguments = {0};

	if (!is_plain(user) || !is_plain(remote->host) || *remote->path == '-')
		return error_input(err, "ssh cannot safely be given its user, host or path");
	if (!ssh) {
		error_set(err, STATUS_LOCAL, CAUSE_LOCAL_FAULT, "there is no 'ssh' on PATH");
		return error_advice(err, "Install OpenSSH's client, or use an https address.");
	}
	/* A job has no terminal to ask on. The time limits end an ssh whose job was killed. */
	const char *const fixed[] = {
		ssh,  "-T", "-oBatchMode=yes", "-oConnectTimeout=60", "-oServerAliveInterval=60",
		"-l", user};

	for (size_t i = 0; i < COUNT_OF(fixed); i++)
		VEC_PUSH(arena, &arguments, fixed[i]);
	if (remote->port)
		VEC_PUSH(arena, &arguments, arena_printf(arena, "-p%s", remote->port));
	VEC_PUSH(arena, &arguments, remote->host);
	VEC_PUSH(arena, &arguments,
		 arena_printf(arena, "git-upload-pack %s", quoted(arena, remote->path)));
	return coprocess_start(arena, &arguments, out, err);
}

int git_connect(struct arena *arena, struct http *http, const char *address, struct coprocess *out,
		struct error *err)
{
	struct remote_address remote;

	if (url_check(git_url_of(arena, address), err) < 0)
		return -1;
	remote = parse_address(arena, address);
	return text_equal(url_scheme(arena, address), "git")
		       ? connect_to_daemon(arena, http, &remote, out, err)
		       : connect_by_ssh(arena, &remote, out, err);
}
