/* file:// URLs, answered as a plain web server would answer them. */
#include <fcntl.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/file.h"
#include "formats/web/html.h"
#include "formats/web/url.h"
#include "net/exchange.h"

enum {
	CHUNK_BYTES = 256 * 1024
};

static int unreadable(const char *path, struct error *err)
{
	error_errno(err, "cannot read '%s'", path);
	return error_reclassify(err, STATUS_SOURCE, CAUSE_SOURCE_FAILED);
}

static int send_listing(struct arena *arena, const char *folder, const struct transfer *transfer,
			struct response *out, struct error *err)
{
	struct buffer page = {.arena = arena};
	struct strings names;
	int verdict;

	if (folder_list(arena, folder, &names, err) < 0)
		return error_reclassify(err, STATUS_SOURCE, CAUSE_SOURCE_FAILED);
	VEC_EACH(name, &names)
		buffer_printf(&page, "<a href=\"%s\">%s</a>\n", url_encode(arena, *name),
			      html_escape(arena, *name));
	out->status = HTTP_OK;
	out->content_type = "text/html";
	out->file_size = (int64_t)page.length;
	verdict = transfer->begin(transfer->context, out, err);
	return verdict ? verdict : transfer->receive(transfer->context, buffer_slice(&page), err);
}

static int send_span(int fd, const char *path, int64_t offset, int64_t end,
		     const struct transfer *transfer, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	char *chunk = arena_alloc(scratch, CHUNK_BYTES, 1);
	int verdict = 0;

	while (verdict == 0 && offset < end) {
		const size_t wanted =
			end - offset < CHUNK_BYTES ? (size_t)(end - offset) : CHUNK_BYTES;
		const ssize_t got = TEMP_FAILURE_RETRY(pread(fd, chunk, wanted, offset));

		if (got <= 0)
			return got < 0 ? unreadable(path, err) : 0;
		if (cancel_check(err) < 0)
			return -1;
		offset += got;
		verdict = transfer->receive(transfer->context, (struct slice){chunk, (size_t)got},
					    err);
	}
	return verdict;
}

static int send_file(const char *path, const struct transfer *transfer, struct response *out,
		     struct error *err)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	const int64_t length = transfer->length;
	struct stat status;
	int64_t size;
	int verdict;

	if (fd < 0 && (errno == ENOENT || errno == ENOTDIR)) {
		out->status = HTTP_NOT_FOUND;
		return 0;
	}
	if (fd < 0 || fstat(fd, &status) < 0)
		return unreadable(path, err);
	if (!S_ISREG(status.st_mode))
		return error_set(err, STATUS_SOURCE, CAUSE_SOURCE_FAILED,
				 "it is not a regular file");
	size = out->file_size = status.st_size;
	out->status = transfer->offset || length ? HTTP_PARTIAL : HTTP_OK;
	out->offset = transfer->offset >= 0 ? transfer->offset : size > length ? size - length : 0;
	if (text_ends(path, ".html") || text_ends(path, ".htm"))
		out->content_type = "text/html";
	verdict = transfer->begin(transfer->context, out, err);
	if (verdict != 0)
		return verdict;
	return send_span(fd, path, out->offset,
			 length && out->offset + length < size ? out->offset + length : size,
			 transfer, err);
}

int exchange_local(struct arena *arena, const char *path, const struct transfer *transfer,
		   struct response *out, struct error *err)
{
	/* Only a page may be compressed, and only a page may be a folder. */
	const bool is_listing = transfer->compressible && path_is_folder(path);
	const char *index = path_join(arena, path, "index.html");

	out->url = url_from_path(arena, is_listing ? path_join(arena, path, "") : path);
	if (is_listing && !path_exists(index))
		return send_listing(arena, path, transfer, out, err);
	return send_file(is_listing ? index : path, transfer, out, err);
}
