#include "server/signing.h"

#include "base/signature.h"
#include "formats/envd/lab_protocol.h"
#include "server/access.h"
#include "server/send.h"

static struct lab_answer answer_of(const struct call *call)
{
	struct lab_answer answer = {
		.nonce = call->nonce,
		.url = call_argument(call, "url"),
		.accept = call_header(call, "Accept"),
		.if_none_match = call_header(call, "If-None-Match"),
		.fresh = call_wants_revalidation(call),
		.status = (int)call->status,
		.content_type = MHD_get_response_header(call->response, "Content-Type"),
		.etag = MHD_get_response_header(call->response, "ETag"),
		.upstream_url = MHD_get_response_header(call->response, "Envd-Url"),
		.cache_state = MHD_get_response_header(call->response, "Envd-Cache"),
		.body_sha256 = call->body_sha256 ? call->body_sha256 : "-",
	};

	if (!range_parse(call_header(call, "Range"), &answer.range))
		answer.range = (struct range){0};
	if (call->status == MHD_HTTP_PARTIAL_CONTENT)
		content_range_parse(MHD_get_response_header(call->response, "Content-Range"),
				    &answer.offset, &answer.file_size);
	return answer;
}

void call_sign(const struct call *call)
{
	const struct lab_answer answer = answer_of(call);
	const struct slice statement = lab_answer_statement(call->arena, &answer);
	struct buffer header = {.arena = call->arena};
	struct credentials keys = {0};
	struct error err;

	if (access_keys(call->arena, call->lab, &keys, &err) < 0)
		lab_warn(call->lab, &err);
	buffer_puts(&header, answer.body_sha256);
	VEC_EACH(key, &keys)
		buffer_printf(&header, " %s:%s", key->id,
			      signature_make(call->arena, key->secret, statement));
	call_add_header(call, "Envd-Signature", buffer_text(&header));
}
