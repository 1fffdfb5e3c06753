#include "server/dispatch.h"

#include "formats/envd/build_record.h"
#include "formats/text/size.h"
#include "server/metrics.h"
#include "server/routes.h"

enum {
	PIN_LIMIT = 1 << 20,
	/* A client that is still sending would miss the refusal, so this much more is read. */
	DRAIN_LIMIT = 16 << 20,
};

static int check_size(const struct call *call, int64_t size, struct error *err)
{
	int64_t limit = 0;

	if (call->route->body == BODY_FILE)
		limit = call->lab->max_upload;
	else if (call->route->body == BODY_DOCUMENT)
		limit = call->route->answer == route_put_build ? BUILD_RECORD_LIMIT : PIN_LIMIT;
	if (size <= limit)
		return 0;
	return error_set(err, STATUS_USAGE, CAUSE_TOO_LARGE,
			 "the upload is larger than the limit of %s",
			 size_text(call->arena, limit));
}

static struct call *new_call(const struct lab *lab, struct MHD_Connection *connection,
			     const char *method, const char *path, const char *version)
{
	struct arena *arena = arena_new();
	struct call *call = NEW(arena, struct call);

	*call = (struct call){.arena = arena,
			      .lab = lab,
			      .connection = connection,
			      .method = arena_strdup(arena, method),
			      .path = arena_strdup(arena, path),
			      .started_ms = clock_ms(),
			      .takes_chunks = !text_equal(version, MHD_HTTP_VERSION_1_0),
			      .document.arena = arena,
			      .build_seconds = -1};
	metrics_add(lab->metrics, COUNT_OPEN_REQUESTS, 1);
	return call;
}

/* An answer that is sent before the body has been read ends the connection. */
static enum MHD_Result take_head(struct call *call)
{
	const char *length = call_header(call, "Content-Length");
	const int64_t declared = length ? strtoll(length, NULL, 10) : 0;
	struct error err;

	if (routes_admit(call, &err) == 0 && check_size(call, declared, &err) == 0 &&
	    (call->route->body != BODY_FILE ||
	     intake_open(call->arena, call->lab, &call->upload, &err) == 0)) {
		call->upload.expected_size = declared;
		return MHD_YES;
	}
	call_refuse(call, &err);
	return declared > DRAIN_LIMIT || call_header(call, "Expect") ? call_send(call) : MHD_YES;
}

static int keep_body(struct call *call, struct slice bytes, struct error *err)
{
	if (check_size(call, call->received, err) < 0)
		return -1;
	if (call->route->body == BODY_FILE)
		return intake_add(&call->upload, bytes, err);
	buffer_add(&call->document, bytes.data, bytes.length);
	return 0;
}

static enum MHD_Result take_body(struct call *call, struct slice bytes)
{
	struct error err;

	call->received += (int64_t)bytes.length;
	if (call->status)
		return call->received > DRAIN_LIMIT ? MHD_NO : MHD_YES;
	if (keep_body(call, bytes, &err) < 0) {
		call_refuse(call, &err);
		call->received = 0;
	}
	return MHD_YES;
}

enum MHD_Result dispatch_step(void *lab, struct MHD_Connection *connection, const char *path,
			      const char *method, const char *version, const char *data,
			      size_t *size, void **state)
{
	const struct slice bytes = {data, *size};
	struct call *call = *state;
	struct error err;

	if (!call)
		return take_head(*state = new_call(lab, connection, method, path, version));
	*size = 0;
	if (bytes.length)
		return take_body(call, bytes);
	if (!call->status && call->route->answer(call, &err) < 0)
		call_refuse(call, &err);
	return call_send(call);
}

void dispatch_end(void *unused, struct MHD_Connection *connection, void **state,
		  enum MHD_RequestTerminationCode reason)
{
	(void)unused, (void)connection;
	if (*state)
		call_end(*state, reason == MHD_REQUEST_TERMINATED_COMPLETED_OK);
	*state = NULL;
}
