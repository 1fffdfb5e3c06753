#include "formats/envd/lab_protocol.h"

#include <inttypes.h>

#include "base/hash.h"
#include "formats/web/url.h"

const char *lab_repository_of(struct arena *arena, const char *url)
{
	url = url_without_end(arena, url_without_credentials(arena, url), "/");
	return url_without_end(arena, url, ".git");
}

const char *lab_link_digest(struct arena *arena, const char *url)
{
	return arena_strndup(arena, sha256_of(arena, slice_of(url)), LINK_DIGEST_DIGITS);
}

const char *lab_source_digest(struct arena *arena, const char *url)
{
	return sha256_of(arena, slice_of(arena_printf(arena, "source %s", url)));
}

const char *lab_repository_digest(struct arena *arena, const char *url)
{
	return sha256_of(arena, slice_of(arena_printf(arena, "repository %s", url)));
}

struct slice lab_answer_statement(struct arena *arena, const struct lab_answer *answer)
{
	const bool is_part = answer->status == 206;
	const char *texts[] = {
		answer->nonce,
		answer->url,
		answer->accept ? answer->accept : "*/*",
		answer->if_none_match,
		answer->content_type,
		answer->etag,
		answer->upstream_url,
		answer->cache_state,
		answer->body_sha256,
	};
	struct buffer statement = {.arena = arena};

	buffer_printf(&statement,
		      "envd answer 1\n%" PRId64 " %" PRId64 " %d\n%d %" PRId64 " %" PRId64 "\n",
		      answer->range.offset < 0 ? -1 : answer->range.offset, answer->range.length,
		      answer->fresh, answer->status, is_part ? answer->offset : 0,
		      is_part ? answer->file_size : 0);
	/* With its length before it, no text can pass for the start of the next. */
	for (size_t i = 0; i < COUNT_OF(texts); i++)
		buffer_printf(&statement, "%zu %s\n", texts[i] ? strlen(texts[i]) : 0,
			      texts[i] ? texts[i] : "");
	return buffer_slice(&statement);
}
