#include "sources/git/transport.h"

#include <fcntl.h>
#include <git2/sys/transport.h>
#include <poll.h>
#include <sys/socket.h>

/* libgit2 1.8 moved git_error_set_str() here. */
#if __has_include(<git2/sys/errors.h>)
#include <git2/sys/errors.h>
#endif

#include "base/error.h"
#include "base/file.h"
#include "net/exchange.h"

enum {
	POLL_MS = 100,
	STDERR_MAX_BYTES = 2048,
};

static const char refs_path[] = "/info/refs?service=git-upload-pack";

struct client {
	git_smart_subtransport base;
	struct arena *arena;
	struct fetch_state *state;
	const char *url; /* HTTP: the repository's, after any redirect of the first request */
	struct connection *connection; /* git:// and ssh; libgit2 frees it */
};

/* HTTP, by gitprotocol-http(5): a GET lists the refs, and each round of negotiation is a POST. */
struct round {
	git_smart_subtransport_stream base;
	struct arena *arena;
	struct client *client;
	bool lists_refs;
	struct buffer request;
	int spool; /* -1 until the request is sent */
};

static int begin_answer(void *context, const struct response *response, struct error *err)
{
	const struct round *round = context;

	if (!response->content_type ||
	    !text_starts(response->content_type, "application/x-git-upload-pack-")) {
		error_set(err, STATUS_SOURCE, CAUSE_SOURCE_FAILED,
			  "the answer is not a git server's");
		return error_advice(err, "Use the address that 'git clone' takes.");
	}
	if (ftruncate(round->spool, 0) < 0 || lseek(round->spool, 0, SEEK_SET) < 0)
		return error_errno(err, "cannot write in '%s'", round->client->state->spool_folder);
	return 0;
}

static int spool_answer(void *context, struct slice bytes, struct error *err)
{
	const struct round *round = context;

	if (fd_write_all(round->spool, bytes.data, bytes.length) < 0)
		return error_errno(err, "cannot write in '%s'", round->client->state->spool_folder);
	return 0;
}

static int send_request(struct round *round, struct error *err)
{
	struct client *client = round->client;
	struct arena *arena = round->arena;
	char *spool = path_join(arena, client->state->spool_folder, "answer-XXXXXX");
	struct transfer transfer = {
		.url = arena_printf(arena, "%s%s", client->url,
				    round->lists_refs ? refs_path : "/git-upload-pack"),
		.compressible = true,
		.post = buffer_slice(&round->request),
		.begin = begin_answer,
		.receive = spool_answer,
		.context = round,
	};
	struct response response;

	round->spool = mkostemp(spool, O_CLOEXEC);
	if (round->spool < 0)
		return error_errno(err, "cannot write in '%s'", client->state->spool_folder);
	unlink(spool);
	/* Some hosts speak the protocol only to a client that calls itself git. */
	VEC_PUSH(arena, &transfer.headers, "User-Agent: git/2.0 (envd)");
	if (!round->lists_refs) {
		VEC_PUSH(arena, &transfer.headers,
			 "Content-Type: application/x-git-upload-pack-request");
		VEC_PUSH(arena, &transfer.headers, "Accept: application/x-git-upload-pack-result");
	}
	if (transfer_run(arena, client->state->http, &transfer, &response, err) < 0)
		return -1;
	if (response.status != HTTP_OK)
		return transfer_refused(&transfer, &response, err);
	if (text_ends(response.url, refs_path))
		client->url = arena_strndup(client->arena, response.url,
					    strlen(response.url) - strlen(refs_path));
	lseek(round->spool, 0, SEEK_SET);
	return 0;
}

static int read_round(git_smart_subtransport_stream *stream, char *buffer, size_t size, size_t *got)
{
	struct round *round = (struct round *)stream;
	struct fetch_state *state = round->client->state;
	ssize_t length = -1;

	if (round->spool >= 0 || send_request(round, state->err) == 0) {
		length = TEMP_FAILURE_RETRY(read(round->spool, buffer, size));
		if (length < 0)
			error_errno(state->err, "cannot read in '%s'", state->spool_folder);
	}
	state->failed = state->failed || length < 0;
	*got = length < 0 ? 0 : (size_t)length;
	return length < 0 ? GIT_EUSER : 0;
}

static int write_round(git_smart_subtransport_stream *stream, const char *data, size_t length)
{
	buffer_add(&((struct round *)stream)->request, data, length);
	return 0;
}

static void free_round(git_smart_subtransport_stream *stream)
{
	struct round *round = (struct round *)stream;

	close_cleanup(&round->spool);
	arena_free(round->arena);
}

static int start_round(git_smart_subtransport_stream **out, git_smart_subtransport *subtransport,
		       const char *url, git_smart_service_t service)
{
	struct client *client = (struct client *)subtransport;
	struct arena *arena = arena_new();
	struct round *round = NEW(arena, struct round);

	if (!client->url)
		client->url = arena_strndup(client->arena, url, strlen(url) - text_ends(url, "/"));
	*round = (struct round){
		.base = {subtransport, read_round, write_round, free_round},
		.arena = arena,
		.client = client,
		.lists_refs = service == GIT_SERVICE_UPLOADPACK_LS,
		.request.arena = arena,
		.spool = -1,
	};
	*out = &round->base;
	return 0;
}

/* git:// and ssh: one connection carries the list of refs, the negotiation and the pack. */
struct connection {
	git_smart_subtransport_stream base;
	struct arena *arena;
	struct client *client;
	struct coprocess server;
};

/* Makes libgit2 fail with this reason. */
static int fail(const char *reason)
{
	git_error_set_str(GIT_ERROR_NET, reason);
	return GIT_ERROR;
}

static int give_up(struct fetch_state *state)
{
	state->failed = state->is_hopeless = true;
	return GIT_EUSER;
}

static int await_server(const struct connection *connection, short event)
{
	struct fetch_state *state = connection->client->state;
	struct pollfd ready = {.fd = connection->server.channel, .events = event};
	const long patience = exchange_stall_seconds(&(struct transfer){0});
	const int64_t start = clock_ms();

	while (cancel_check(state->err) == 0) {
		if (poll(&ready, 1, POLL_MS) > 0)
			return 0;
		if ((clock_ms() - start) / 1000 >= patience) {
			error_set(state->err, STATUS_SOURCE, CAUSE_SOURCE_FAILED,
				  "cannot fetch '%s': nothing came for %ld s (ENVD_HTTP_TIMEOUT)",
				  state->name, patience);
			error_advice(state->err, "Check the server, and run the command again.");
			break;
		}
	}
	return give_up(state);
}

/* The reason is on ssh's stderr, which it writes before it closes its output. */
static int hung_up(const struct connection *connection)
{
	char text[STDERR_MAX_BYTES];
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

	/* libgit2 sends a last packet even after a failure, and that must not wait again. */
	while (length && !connection->client->state->is_hopeless) {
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
	struct fetch_state *state = client->state;

	*connection = (struct connection){
		.base = {&client->base, read_some, write_all, free_connection},
		.arena = arena,
		.client = client,
	};
	if (git_connect(arena, state->http, url, &connection->server, state->err) == 0) {
		client->connection = connection;
		return 0;
	}
	arena_free(arena);
	if (state->err->status != STATUS_CANCELLED)
		error_context(state->err, "cannot fetch '%s'", state->name);
	return give_up(state);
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

/* HTTP connections belong to the command, and the others are closed with their streams. */
static int close_client(git_smart_subtransport *subtransport)
{
	(void)subtransport;
	return 0;
}

static void free_client(git_smart_subtransport *subtransport)
{
	arena_free(((struct client *)subtransport)->arena);
}

static int new_client(git_smart_subtransport **out, git_transport *owner, void *payload)
{
	struct arena *arena = arena_new();
	struct client *client = NEW(arena, struct client);
	struct fetch_state *state = payload;

	(void)owner;
	*client = (struct client){
		.base = {state->is_http ? start_round : start_step, close_client, free_client},
		.arena = arena,
		.state = state};
	*out = &client->base;
	return 0;
}

int git_transport_create(git_transport **out, git_remote *remote, void *state)
{
	git_smart_subtransport_definition definition = {
		.callback = new_client,
		.rpc = ((struct fetch_state *)state)->is_http,
		.param = state};

	return git_transport_smart(out, remote, &definition);
}
