/* One connection carries the list of refs, the negotiation and the pack. */
#include "sources/git_stream.h"

#include <git2/sys/transport.h>
#include <poll.h>
#include <sys/socket.h>

/* libgit2 1.8 moved git_error_set_str() here. */
#if __has_include(<git2/sys/errors.h>)
#include <git2/sys/errors.h>
#endif

#include "base/cancel.h"
#include "base/events.h"
#include "base/file.h"
#include "net/exchange.h"
#include "sources/git_dial.h"

enum {
	POLL_MS = 100,
	COMPLAINT_MAX_BYTES = 2048,
};

struct client {
	git_smart_subtransport base;
	struct arena *arena;
	struct git_link *link;
	struct connection *connection; /* libgit2 frees it */
};

struct connection {
	git_smart_subtransport_stream base;
	struct arena *arena;
	struct client *client;
	struct coprocess server;
};

/* Has libgit2 fail for this reason. */
static int fail(const char *reason)
{
	git_error_set_str(GIT_ERROR_NET, reason);
	return GIT_ERROR;
}

static int give_up(struct git_link *link)
{
	link->failed = link->is_hopeless = true;
	return GIT_EUSER;
}

static int await_server(const struct connection *connection, short event)
{
	struct git_link *link = connection->client->link;
	struct pollfd ready = {.fd = connection->server.channel, .events = event};
	const long patience = exchange_stall_seconds(&(struct transfer){0});
	const int64_t start = clock_ms();

	while (cancel_check(link->err) == 0) {
		if (poll(&ready, 1, POLL_MS) > 0)
			return 0;
		if ((clock_ms() - start) / 1000 >= patience) {
			error_set(link->err, STATUS_SOURCE, CAUSE_SOURCE_FAILED,
				  "cannot fetch '%s': nothing came for %ld s (ENVD_HTTP_TIMEOUT)",
				  link->name, patience);
			error_advice(link->err, "Check the server, and run the command again.");
			break;
		}
	}
	return give_up(link);
}

/* ssh says why before it closes its output. */
static int hung_up(const struct connection *connection)
{
	char text[COMPLAINT_MAX_BYTES];
	const ssize_t length = connection->server.errors < 0
				       ? 0
				       : read(connection->server.errors, text, sizeof(text));

	if (length <= 0)
		return fail("the server hung up");
	return fail(text_replace(
		connection->arena,
		slice_dup(connection->arena, slice_trim((struct slice){text, (size_t)length})),
		"\r", ""));
}

static int read_some(git_smart_subtransport_stream *stream, char *buffer, size_t size, size_t *got)
{
	const struct connection *connection = (struct connection *)stream;
	ssize_t length;

	*got = 0;
	do {
		if (await_server(connection, POLLIN) < 0)
			return GIT_EUSER;
		length = recv(connection->server.channel, buffer, size, MSG_DONTWAIT);
	} while (length < 0 && (errno == EAGAIN || errno == EINTR));
	if (length <= 0)
		return hung_up(connection);
	*got = (size_t)length;
	return 0;
}

static int write_all(git_smart_subtransport_stream *stream, const char *data, size_t length)
{
	const struct connection *connection = (struct connection *)stream;

	/* libgit2 says goodbye even after a failure, and that must not wait again. */
	while (length && !connection->client->link->is_hopeless) {
		const ssize_t sent =
			send(connection->server.channel, data, length, MSG_DONTWAIT | MSG_NOSIGNAL);

		if (sent >= 0) {
			data += sent;
			length -= (size_t)sent;
		} else if (errno == EAGAIN || errno == EINTR) {
			await_server(connection, POLLOUT);
		} else {
			return hung_up(connection);
		}
	}
	return length ? GIT_EUSER : 0;
}

static void free_connection(git_smart_subtransport_stream *stream)
{
	struct connection *connection = (struct connection *)stream;

	if (connection->client->connection == connection)
		connection->client->connection = NULL;
	arena_free(connection->arena);
}

static int open_connection(struct client *client, const char *url)
{
	struct arena *arena = arena_new();
	struct connection *connection = NEW(arena, struct connection);
	struct git_link *link = client->link;

	*connection = (struct connection){
		.base = {&client->base, read_some, write_all, free_connection},
		.arena = arena,
		.client = client,
	};
	if (git_dial(arena, link->http, url, &connection->server, link->err) == 0) {
		client->connection = connection;
		return 0;
	}
	arena_free(arena);
	if (link->err->status != STATUS_CANCELLED)
		error_context(link->err, "cannot fetch '%s'", link->name);
	return give_up(link);
}

static int start_step(git_smart_subtransport_stream **out, git_smart_subtransport *subtransport,
		      const char *url, git_smart_service_t service)
{
	struct client *client = (struct client *)subtransport;

	if (service == GIT_SERVICE_UPLOADPACK_LS && open_connection(client, url) < 0)
		return GIT_EUSER;
	if (!client->connection)
		return fail("the connection has been closed");
	*out = &client->connection->base;
	return 0;
}

static int close_client(git_smart_subtransport *subtransport)
{
	(void)subtransport;
	return 0;
}

static void free_client(git_smart_subtransport *subtransport)
{
	arena_free(((struct client *)subtransport)->arena);
}

static int new_client(git_smart_subtransport **out, git_transport *owner, void *link)
{
	struct arena *arena = arena_new();
	struct client *client = NEW(arena, struct client);

	(void)owner;
	*client = (struct client){{start_step, close_client, free_client}, arena, link, NULL};
	*out = &client->base;
	return 0;
}

int git_stream_transport(git_transport **out, git_remote *remote, void *link)
{
	git_smart_subtransport_definition definition = {
		.callback = new_client, .rpc = 0, .param = link};

	return git_transport_smart(out, remote, &definition);
}
