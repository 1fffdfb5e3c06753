/* The paths that give upstream's bytes as they are. */
#include "formats/envd/lab_protocol.h"
#include "formats/text/scan.h"
#include "formats/web/url.h"
#include "server/access.h"
#include "server/policy.h"
#include "server/project_pages.h"
#include "server/public.h"
#include "server/routes.h"
#include "server/send.h"

enum {
	COMMIT_DIGITS = 40
};

static int not_a_source(struct error *err)
{
	return error_set(err, STATUS_USAGE, CAUSE_NOT_A_SOURCE,
			 "that is none of this server's sources");
}

static int read_url(struct call *call, const char **out, struct error *err)
{
	*out = call_argument(call, "url");
	if (!*out)
		return error_input(err, "the query has no 'url'");
	if (policy_check_path(*out, err) < 0 || url_check(*out, err) < 0)
		return -1;
	/* The answer is stored for everyone, so it must not depend on one client's secret. */
	*out = url_without_fragment(call->arena, url_without_credentials(call->arena, *out));
	call->named_url = true;
	return 0;
}

/* The client may have read the page that lists it long ago, or from another server. */
static int may_fetch(struct call *call, const char *url, struct error *err)
{
	const int allowed = policy_allows(call->lab, url, err);

	if (allowed != 0)
		return allowed;
	project_pages_look_for(call->lab, url_file_name(call->arena, url));
	return policy_allows(call->lab, url, err);
}

int route_fetch(struct call *call, struct error *err)
{
	const char *sha256 = call_argument(call, "sha256"), *url;
	struct obtained obtained;
	struct wanted wanted;
	int known = 0;

	if (read_url(call, &url, err) < 0)
		return -1;
	if (sha256 && !sha256_is_valid(sha256))
		return error_input(err, "'sha256' must be 64 lower-case hex digits");
	/* With a hash the client chooses the bytes, and they need not be those at the URL. */
	if (!sha256 && call_is(call, "GET"))
		call->nonce = call_header(call, "Envd-Nonce");
	wanted = wanted_url(call->arena, url, sha256, call_header(call, "Accept"),
			    call_wants_revalidation(call));
	if (sha256)
		known = public_shelf_has(call->lab, sha256, err);
	if (known < 0)
		return -1;
	known = known ? policy_allows(call->lab, url, err) : may_fetch(call, url, err);
	if (known < 0)
		return -1;
	if (known)
		return sha256 ? send_wanted(call, &wanted, err)
			      : send_wanted_or_part(call, &wanted, err);
	if (!sha256)
		return not_a_source(err);
	/* The client has another mirror, and the lab may have the same bytes from its own. */
	wanted = wanted_blob(call->arena, sha256);
	if (obtain(call->arena, call->lab, &wanted, &obtained, err) < 0)
		return -1;
	if (obtained.content.resource.status != MHD_HTTP_OK)
		return not_a_source(err);
	return send_obtained(call, &obtained, sha256, err);
}

int route_sources(struct call *call, struct error *err)
{
	struct strings ids = {0}, sources = {0}, repositories = {0};
	cJSON *document = call_document(call);
	struct arena *arena = call->arena;
	struct credentials keys = {0};

	if (access_keys(arena, call->lab, &keys, err) < 0)
		return -1;
	VEC_EACH(key, &keys)
		VEC_PUSH(arena, &ids, key->id);
	VEC_EACH(url, &call->lab->sources)
		VEC_PUSH(arena, &sources, lab_source_digest(arena, *url));
	VEC_EACH(url, &call->lab->git_sources)
		VEC_PUSH(arena, &repositories, lab_repository_digest(arena, *url));
	json_put_strings(document, "keys", &ids);
	json_put_strings(document, "sources", &sources);
	json_put_strings(document, "repositories", &repositories);
	return call_answer_json(call, MHD_HTTP_OK, document);
}

int route_links(struct call *call, struct error *err)
{
	const char *file = call_argument(call, "file");
	cJSON *document = call_document(call);
	struct strings digests = {0};

	if (strlen(call->rest) != LINK_QUESTION_DIGITS)
		return error_input(err, "a link is asked for by %d digits", LINK_QUESTION_DIGITS);
	if (lab_link_digests(call->arena, call->lab->db, call->rest, &digests, err) < 0)
		return -1;
	if (!digests.count && file) {
		project_pages_look_for(call->lab, file);
		if (lab_link_digests(call->arena, call->lab->db, call->rest, &digests, err) < 0)
			return -1;
	}
	json_put_strings(document, "links", &digests);
	return call_answer_json(call, MHD_HTTP_OK, document);
}

int route_conda(struct call *call, struct error *err)
{
	struct arena *arena = call->arena;
	const char *channel = call->lab->settings.conda_channel.url;
	struct wanted wanted;

	if (channel)
		channel = url_without_credentials(arena, channel);
	if (!channel || !policy_is_source(call->lab, channel))
		return error_set(err, STATUS_USAGE, CAUSE_NOT_FOUND,
				 "this server has no conda channel");
	wanted = wanted_url(arena,
			    arena_printf(arena, "%s/%s", channel, url_encode(arena, call->rest)),
			    NULL, NULL, call_wants_revalidation(call));
	return send_wanted_or_part(call, &wanted, err);
}

const char *commit_key(struct arena *arena, const char *commit)
{
	if (strspn(commit, DIGITS "abcdef") != COMMIT_DIGITS || commit[COMMIT_DIGITS])
		return NULL;
	return arena_printf(arena, "commit %s", commit);
}

int route_git(struct call *call, struct error *err)
{
	struct wanted wanted = {.key = commit_key(call->arena, call->rest), .commit = call->rest};

	if (!wanted.key)
		return error_input(err, "a commit is 40 lower-case hex digits");
	if (read_url(call, &wanted.url, err) < 0)
		return -1;
	if (!policy_allows_git(call->lab, wanted.url))
		return not_a_source(err);
	return send_wanted(call, &wanted, err);
}
