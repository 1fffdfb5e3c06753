#include "server/pulling.h"

#include <time.h>

#include "base/file.h"
#include "server/public.h"

/* Far above any package or index; they stop a server that never ends. */
static const int64_t file_limit = (int64_t)64 << 30, page_limit = (int64_t)2 << 30;

int pulling_fail(struct error *err, const char *problem)
{
	return error_set(err, STATUS_SOURCE, CAUSE_SOURCE_FAILED, "%s", problem);
}

void pulling_announce(struct pulling *pulling, int64_t size)
{
	struct content *content = pulling->content;

	pulling->announced = true;
	pulling->size = pulling->intake.expected_size = size;
	content->blob = (struct blob){pulling->intake.blob.fd, size};
	/* An empty body has no last byte to hold back. */
	if (size != 0)
		flight_announce(pulling->flight, content);
}

/* Readers have what is in the file already, so a sender that starts over must repeat it exactly. */
static int skip_repeated(struct pulling *pulling, struct slice *bytes, struct error *err)
{
	const struct blob *blob = &pulling->intake.blob;

	while (bytes->length && pulling->position < blob->size) {
		char ours[CHUNK_BYTES];
		const ssize_t got = pread(
			blob->fd, ours, bytes->length < sizeof(ours) ? bytes->length : sizeof(ours),
			pulling->position);

		if (got <= 0)
			return error_errno(err, "cannot read '%s'", pulling->intake.path);
		if (memcmp(ours, bytes->data, (size_t)got) != 0)
			return pulling_fail(err, "it changed while it was being fetched");
		pulling->position += got;
		*bytes = (struct slice){bytes->data + got, bytes->length - (size_t)got};
	}
	return 0;
}

int pulling_append(void *context, struct slice bytes, struct error *err)
{
	struct pulling *pulling = context;

	if (skip_repeated(pulling, &bytes, err) < 0 || intake_add(&pulling->intake, bytes, err) < 0)
		return -1;
	pulling->position += (int64_t)bytes.length;
	if (pulling->position > (pulling->wanted->is_page ? page_limit : file_limit))
		return pulling_fail(err, "it is too large");
	flight_advance(pulling->flight, pulling->intake.blob.size);
	return 0;
}

struct resource pulling_resource(const struct pulling *pulling, const struct response *response)
{
	return (struct resource){
		.key = pulling->wanted->key,
		.status = response->status,
		.url = response->url,
		.content_type = response->content_type,
		.etag = response->etag,
		.last_modified = response->last_modified,
		.offset = response->offset,
		.file_size = response->file_size,
		.checked = time(NULL),
	};
}

int pulling_keep(struct pulling *pulling, const char *name, struct error *err)
{
	struct intake *intake = &pulling->intake;
	struct content *content = pulling->content;

	if (pulling->position != intake->blob.size ||
	    (pulling->size >= 0 && pulling->size != intake->blob.size)) {
		pulling_fail(err, "it does not have the size that was announced");
	} else if (intake_keep(pulling->lab, intake, pulling->wanted->sha256, err) == 0) {
		content->blob = intake->blob;
		content->resource.sha256 = arena_strdup(pulling->arena, intake->sha256);
		return public_note_fetched(pulling->lab, intake->sha256, err);
	}
	if (err->status == STATUS_USAGE)
		error_reclassify(err, STATUS_SOURCE, CAUSE_HASH_MISMATCH);
	return error_context(err, "refused '%s'", name);
}
