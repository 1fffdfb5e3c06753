/* The paths that give upstream's bytes as they are. */
#include "formats/envd/lab_protocol.h"
#include "formats/text/scan.h"
#include "formats/web/url.h"
#include "server/access.h"
#include "server/policy.h"
#include "server/project_pages.h"
#include "server/routes.h"
#include "server/visibility.h"

enum {
	COMMIT_DIGITS = 40
};

static int not_a_source(struct error *err)
{
	return error_set(err, STATUS_USAGE, CAUSE_NOT_A_SOURCE,
			 "that is none of this server's sources");
}

static int read_url(struct client_request *request, const char **out, struct error *err)
{
	*out = request_argument(request, "url");
	if (!*out)
		return error_input(err, "the query has no 'url'");
	if (policy_check_path(*out, err) < 0 || url_check(*out, err) < 0)
		return -1;
	/* The answer is stored for everyone, so it must not depend on one client's secret. */
	*out = url_without_fragment(request->arena, url_without_credentials(request->arena, *out));
	request->named_url = true;
	return 0;
}

/*
 * The client may have read the page that lists the URL on another server, so that page is fetched.
 */
static int may_fetch(struct client_request *request, const char *url, struct error *err)
{
	const int allowed = policy_allows(request->server, url, err);

	if (allowed != 0)
		return allowed;
	project_pages_look_for(request->server, url_file_name(request->arena, url));
	return policy_allows(request->server, url, err);
}

int route_fetch(struct client_request *request, struct error *err)
{
	const char *sha256 = request_argument(request, "sha256"), *url;
	struct wanted wanted;
	int known = 0;

	if (read_url(request, &url, err) < 0)
		return -1;
	if (sha256 && !sha256_is_valid(sha256))
		return error_input(err, "'sha256' must be 64 lower-case hex digits");
	/* With a hash the client chooses the bytes, and they need not be those at the URL. */
	if (!sha256 && request_is(request, "GET"))
		request->nonce = request_header(request, "Envd-Nonce");
	wanted = wanted_url(request->arena, url, sha256, request_header(request, "Accept"),
			    request_wants_revalidation(request));
	if (sha256)
		known = blob_store_has(request->server, sha256, err);
	if (known > 0)
		known = visibility_allows(request->server, sha256, err);
	if (known < 0)
		return -1;
	known = known ? policy_allows(request->server, url, err) : may_fetch(request, url, err);
	if (known < 0)
		return -1;
	if (known)
		return sha256 ? send_wanted(request, &wanted, err)
			      : send_wanted_or_part(request, &wanted, err);
	/* The client has another mirror, and the lab may have the same bytes from its own. */
	known = sha256 ? send_blob(request, sha256, err) : 0;
	return known == 0 ? not_a_source(err) : known;
}

int route_sources(struct client_request *request, struct error *err)
{
	struct strings ids = {0}, sources = {0}, repositories = {0};
	cJSON *document = new_document(request);
	struct arena *arena = request->arena;
	struct credentials keys = {0};

	if (access_keys(arena, request->server, &keys, err) < 0)
		return -1;
	VEC_EACH(key, &keys)
		VEC_PUSH(arena, &ids, key->id);
	VEC_EACH(url, &request->server->sources)
		VEC_PUSH(arena, &sources, lab_source_digest(arena, *url));
	VEC_EACH(url, &request->server->git_sources)
		VEC_PUSH(arena, &repositories, lab_repository_digest(arena, *url));
	json_put_strings(document, "keys", &ids);
	json_put_strings(document, "sources", &sources);
	json_put_strings(document, "repositories", &repositories);
	return respond_json(request, MHD_HTTP_OK, document);
}

int route_links(struct client_request *request, struct error *err)
{
	const char *file = request_argument(request, "file");
	cJSON *document = new_document(request);
	struct strings digests = {0};

	if (strlen(request->rest) != LINK_QUESTION_DIGITS)
		return error_input(err, "a link is asked for by %d digits", LINK_QUESTION_DIGITS);
	if (db_link_digests(request->arena, request->server->db, request->rest, &digests, err) < 0)
		return -1;
	if (!digests.count && file) {
		project_pages_look_for(request->server, file);
		if (db_link_digests(request->arena, request->server->db, request->rest, &digests,
				    err) < 0)
			return -1;
	}
	json_put_strings(document, "links", &digests);
	return respond_json(request, MHD_HTTP_OK, document);
}

int route_conda(struct client_request *request, struct error *err)
{
	struct arena *arena = request->arena;
	const char *channel = request->server->settings.conda_channel.url;
	struct wanted wanted;

	if (channel)
		channel = url_without_credentials(arena, channel);
	if (!channel || !policy_is_source(request->server, channel))
		return error_set(err, STATUS_USAGE, CAUSE_NOT_FOUND,
				 "this server has no conda channel");
	wanted = wanted_url(arena,
			    arena_printf(arena, "%s/%s", channel, url_encode(arena, request->rest)),
			    NULL, NULL, request_wants_revalidation(request));
	return send_wanted_or_part(request, &wanted, err);
}

const char *commit_key(struct arena *arena, const char *commit)
{
	if (strspn(commit, DIGITS "abcdef") != COMMIT_DIGITS || commit[COMMIT_DIGITS])
		return NULL;
	return arena_printf(arena, "commit %s", commit);
}

int route_git(struct client_request *request, struct error *err)
{
	struct wanted wanted = {.key = commit_key(request->arena, request->rest),
				.commit = request->rest};

	if (!wanted.key)
		return error_input(err, "a commit is 40 lower-case hex digits");
	if (read_url(request, &wanted.url, err) < 0)
		return -1;
	if (!policy_allows_git(request->server, wanted.url))
		return not_a_source(err);
	return send_wanted(request, &wanted, err);
}
