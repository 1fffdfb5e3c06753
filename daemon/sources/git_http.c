/* gitprotocol-http(5): a GET lists the refs, and each round of negotiation is a POST. */
#include "sources/git_http.h"

#include <fcntl.h>
#include <git2/sys/transport.h>

#include "base/file.h"
#include "net/transfer.h"

static const char refs_path[] = "/info/refs?service=git-upload-pack";

struct client {
	git_smart_subtransport base;
	struct arena *arena;
	struct git_link *link;
	const char *url; /* of the repository, once any redirect of the first request is known */
};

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
		return error_errno(err, "cannot write in '%s'", round->client->link->spool_folder);
	return 0;
}

static int spool_answer(void *context, struct slice bytes, struct error *err)
{
	const struct round *round = context;

	if (fd_write_all(round->spool, bytes.data, bytes.length) < 0)
		return error_errno(err, "cannot write in '%s'", round->client->link->spool_folder);
	return 0;
}

static int send_request(struct round *round, struct error *err)
{
	struct client *client = round->client;
	struct arena *arena = round->arena;
	char *spool = path_join(arena, client->link->spool_folder, "answer-XXXXXX");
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
		return error_errno(err, "cannot write in '%s'", client->link->spool_folder);
	unlink(spool);
	/* Some hosts speak the protocol only to a client that calls itself git. */
	VEC_PUSH(arena, &transfer.headers, "User-Agent: git/2.0 (envd)");
	if (!round->lists_refs) {
		VEC_PUSH(arena, &transfer.headers,
			 "Content-Type: application/x-git-upload-pack-request");
		VEC_PUSH(arena, &transfer.headers, "Accept: application/x-git-upload-pack-result");
	}
	if (transfer_run(arena, client->link->http, &transfer, &response, err) < 0)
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
	struct git_link *link = round->client->link;
	ssize_t length = -1;

	if (round->spool >= 0 || send_request(round, link->err) == 0) {
		length = TEMP_FAILURE_RETRY(read(round->spool, buffer, size));
		if (length < 0)
			error_errno(link->err, "cannot read in '%s'", link->spool_folder);
	}
	link->failed = link->failed || length < 0;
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

/* The connections are the job's, and stay open. */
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
	*client = (struct client){{start_round, close_client, free_client}, arena, link, NULL};
	*out = &client->base;
	return 0;
}

int git_http_transport(git_transport **out, git_remote *remote, void *link)
{
	git_smart_subtransport_definition definition = {
		.callback = new_client, .rpc = 1, .param = link};

	return git_transport_smart(out, remote, &definition);
}
