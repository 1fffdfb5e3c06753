/*
 * The listening socket and libmicrohttpd, which gives each connection a thread. Its callbacks take
 * a request's head and body, and then run its route.
 */

#include <limits.h>
#include <netdb.h>
#include <sys/resource.h>

#include "base/file.h"
#include "formats/envd/build_record.h"
#include "formats/text/encoding.h"
#include "formats/text/scan.h"
#include "formats/text/units.h"
#include "server/metrics.h"
#include "server/routes.h"

#define DEFAULT_ADDRESS "127.0.0.1:8642"

enum {
	MOST_CONNECTIONS = 4096,
	/* Its socket, the signal for its thread, and files that it reads. */
	DESCRIPTORS_PER_CONNECTION = 4,
	STACK_BYTES = 1 << 20,
	PEM_LIMIT = 1 << 20,
	HIGHEST_PORT = 65535,
	PIN_LIMIT = 1 << 20,
	/* A client that is still sending would miss a refusal, so this much is read first. */
	DRAIN_LIMIT = 16 << 20,
};

struct listener {
	struct MHD_Daemon *daemon;
	int socket;
	bool is_loopback;
};

static int check_size(const struct client_request *request, int64_t size, struct error *err)
{
	int64_t limit = 0;

	if (request->route->body == BODY_FILE)
		limit = request->server->max_upload;
	else if (request->route->body == BODY_DOCUMENT)
		limit = request->route->answer == route_put_build ? BUILD_RECORD_LIMIT : PIN_LIMIT;
	if (size <= limit)
		return 0;
	return error_set(err, STATUS_USAGE, CAUSE_TOO_LARGE,
			 "the upload is larger than the limit of %s",
			 size_text(request->arena, limit));
}

static struct client_request *new_request(const struct server *server,
					  struct MHD_Connection *connection, const char *method,
					  const char *path, const char *version)
{
	struct arena *arena = arena_new();
	struct client_request *request = NEW(arena, struct client_request);

	*request =
		(struct client_request){.arena = arena,
					.server = server,
					.connection = connection,
					.method = arena_strdup(arena, method),
					.path = arena_strdup(arena, path),
					.started_ms = clock_ms(),
					.takes_chunks = !text_equal(version, MHD_HTTP_VERSION_1_0),
					.document.arena = arena,
					.build_seconds = -1};
	server->counts[COUNT_OPEN_REQUESTS]++;
	return request;
}

/* An answer that is sent before the body has been read ends the connection. */
static enum MHD_Result take_head(struct client_request *request)
{
	const char *length = request_header(request, "Content-Length");
	const int64_t declared = length ? strtoll(length, NULL, 10) : 0;
	struct error err;

	if (routes_admit(request, &err) == 0 && check_size(request, declared, &err) == 0 &&
	    (request->route->body != BODY_FILE ||
	     blob_writer_open(request->arena, request->server, &request->upload, &err) == 0)) {
		request->upload.expected_size = declared;
		return MHD_YES;
	}
	respond_error(request, &err);
	return declared > DRAIN_LIMIT || request_header(request, "Expect") ? response_send(request)
									   : MHD_YES;
}

static int keep_body(struct client_request *request, struct slice bytes, struct error *err)
{
	if (check_size(request, request->received, err) < 0)
		return -1;
	if (request->route->body == BODY_FILE)
		return blob_writer_add(&request->upload, bytes, err);
	buffer_add(&request->document, bytes.data, bytes.length);
	return 0;
}

static enum MHD_Result take_body(struct client_request *request, struct slice bytes)
{
	struct error err;

	request->received += (int64_t)bytes.length;
	if (request->status)
		return request->received > DRAIN_LIMIT ? MHD_NO : MHD_YES;
	if (keep_body(request, bytes, &err) < 0) {
		respond_error(request, &err);
		request->received = 0;
	}
	return MHD_YES;
}

static enum MHD_Result on_request(void *server, struct MHD_Connection *connection, const char *path,
				  const char *method, const char *version, const char *data,
				  size_t *size, void **state)
{
	const struct slice bytes = {data, *size};
	struct client_request *request = *state;
	struct error err;

	if (!request)
		return take_head(*state = new_request(server, connection, method, path, version));
	*size = 0;
	if (bytes.length)
		return take_body(request, bytes);
	if (!request->status && request->route->answer(request, &err) < 0)
		respond_error(request, &err);
	return response_send(request);
}

static void on_request_end(void *unused, struct MHD_Connection *connection, void **state,
			   enum MHD_RequestTerminationCode reason)
{
	(void)unused, (void)connection;
	if (*state)
		request_end(*state, reason == MHD_REQUEST_TERMINATED_COMPLETED_OK);
	*state = NULL;
}

static int split_address(struct arena *arena, const char *address, const char **host,
			 const char **port, struct error *err)
{
	const char *colon = strrchr(address, ':');
	const size_t bracket = colon && *address == '[' && colon[-1] == ']';

	*port = colon ? colon + 1 : "";
	if (!colon || colon == address || !**port || (*port)[strspn(*port, DIGITS)] ||
	    strtol(*port, NULL, 10) > HIGHEST_PORT) {
		error_input(err, "--listen takes ADDRESS:PORT, not '%s'", address);
		return error_advice(err, "For every interface, give 0.0.0.0:8642.");
	}
	*host = arena_strndup(arena, address + bracket, (size_t)(colon - address) - 2 * bracket);
	return 0;
}

static int bind_socket(const char *host, const char *port, const char *address, struct error *err)
{
	const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
	struct addrinfo *found;
	const int problem = getaddrinfo(host, port, &hints, &found);
	int fd;

	if (problem)
		return error_input(err, "cannot listen on '%s': %s", address,
				   gai_strerror(problem));
	fd = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) < 0 ||
	    bind(fd, found->ai_addr, found->ai_addrlen) < 0 || listen(fd, SOMAXCONN) < 0) {
		error_errno(err, "cannot listen on '%s'", address);
		error_advice(err, "Name another address or port with --listen.");
		close_cleanup(&fd);
		fd = -1;
	}
	freeaddrinfo(found);
	return fd;
}

/* The URL by which others reach the socket, as far as this machine can tell. */
static const char *own_url(struct arena *arena, struct listener *listener, const char *host,
			   bool with_tls)
{
	char number[NI_MAXHOST] = "", port[NI_MAXSERV] = "", name[HOST_NAME_MAX + 1] = "";
	struct sockaddr_storage bound;
	socklen_t length = sizeof(bound);

	if (getsockname(listener->socket, (struct sockaddr *)&bound, &length) == 0)
		getnameinfo((struct sockaddr *)&bound, length, number, sizeof(number), port,
			    sizeof(port), NI_NUMERICHOST | NI_NUMERICSERV);
	listener->is_loopback = text_starts(number, "127.") || text_equal(number, "::1");
	if ((text_equal(number, "0.0.0.0") || text_equal(number, "::")) &&
	    gethostname(name, sizeof(name) - 1) == 0)
		host = name;
	else if (strchr(host, ':'))
		host = arena_printf(arena, "[%s]", host);
	return arena_printf(arena, "%s://%s:%s", with_tls ? "https" : "http", host, port);
}

static unsigned connection_limit(void)
{
	struct rlimit files = {0};

	getrlimit(RLIMIT_NOFILE, &files);
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);
	if (files.rlim_cur / DESCRIPTORS_PER_CONNECTION < MOST_CONNECTIONS)
		return (unsigned)(files.rlim_cur / DESCRIPTORS_PER_CONNECTION);
	return MOST_CONNECTIONS;
}

static int read_pem(struct arena *arena, const char *path, struct MHD_OptionItem *item,
		    struct error *err)
{
	struct slice bytes;

	if (!path)
		return error_input(err, "--tls-cert and --tls-key go together");
	if (file_read(arena, path, PEM_LIMIT, &bytes, err) < 0)
		return error_reclassify(err, STATUS_USAGE, CAUSE_BAD_INPUT);
	item->ptr_value = (void *)text_decode(arena, bytes);
	return 0;
}

static int start_daemon(struct arena *arena, const struct server *server, bool with_tls,
			struct listener *listener, struct error *err)
{
	const char *certificate = server->options->tls_cert, *key = server->options->tls_key;
	const unsigned connections = connection_limit();
	struct MHD_OptionItem tls[] = {
		{MHD_OPTION_HTTPS_MEM_CERT, 0, NULL},
		{MHD_OPTION_HTTPS_MEM_KEY, 0, NULL},
		{MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"},
		{MHD_OPTION_END, 0, NULL},
	};

	if (with_tls && (read_pem(arena, certificate, &tls[0], err) < 0 ||
			 read_pem(arena, key, &tls[1], err) < 0))
		return -1;
	// clang-format off
	listener->daemon = MHD_start_daemon(
		MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC |
			(with_tls ? MHD_USE_TLS : 0),
		0, NULL, NULL, on_request, (void *)server,
		MHD_OPTION_LISTEN_SOCKET, listener->socket,
		MHD_OPTION_NOTIFY_COMPLETED, on_request_end, NULL,
		MHD_OPTION_CONNECTION_LIMIT, connections,
		/* However many one machine opens and leaves stalled, the others get in. */
		MHD_OPTION_PER_IP_CONNECTION_LIMIT, connections / 4 * 3,
		MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS,
		MHD_OPTION_THREAD_STACK_SIZE, (size_t)STACK_BYTES,
		MHD_OPTION_SIGPIPE_HANDLED_BY_APP, 1,
		MHD_OPTION_ARRAY, with_tls ? tls : &tls[COUNT_OF(tls) - 1],
		MHD_OPTION_END);
	// clang-format on
	if (listener->daemon)
		return 0;
	if (!with_tls)
		return error_errno(err, "cannot start the server");
	error_input(err, "cannot serve HTTPS with '%s' and '%s'", certificate, key);
	return error_advice(err, "Give a PEM certificate chain, and its key with no passphrase.");
}

int listener_start(struct arena *arena, struct server *server, struct listener **out,
		   struct error *err)
{
	const char *address = server->options->listen ? server->options->listen : DEFAULT_ADDRESS;
	const char *host, *port;
	const bool with_tls = server->options->tls_cert || server->options->tls_key;
	struct listener *listener = *out = NEW(arena, struct listener);

	if (split_address(arena, address, &host, &port, err) < 0)
		return -1;
	listener->socket = bind_socket(host, port, address, err);
	if (listener->socket < 0)
		return -1;
	server->url = own_url(arena, listener, host, with_tls);
	if (!with_tls && !listener->is_loopback)
		report_warning(
			server->reporter, "no-tls",
			"without --tls-cert, tokens and pip's index pages cross the network in "
			"the clear");
	return start_daemon(arena, server, with_tls, listener, err);
}

void listener_quiesce(struct listener *listener)
{
	/* libmicrohttpd may still be polling it, so it is closed only after that has stopped. */
	listener->socket = MHD_quiesce_daemon(listener->daemon);
	shutdown(listener->socket, SHUT_RDWR);
}

void listener_stop(struct listener *listener)
{
	MHD_stop_daemon(listener->daemon);
	close_cleanup(&listener->socket);
}
