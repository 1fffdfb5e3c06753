#include "server/policy.h"

#include <ctype.h>

#include "base/file.h"
#include "db/matrix.h"
#include "formats/envd/lab_protocol.h"
#include "formats/web/url.h"

static bool is_remote(const char *url)
{
	return url && (text_starts(url, "http://") || text_starts(url, "https://"));
}

/* A login can be left off a request, but a token in the path cannot. */
static bool leaves_out(struct arena *arena, struct server *server, const char *url)
{
	if (server->is_private || !url_path_has_token(url))
		return false;
	server->leaves_out_sources = true;
	report_warning(server->reporter, "credentials-unused",
		       "a source on '%s' is not served, since its path seems to hold a token\n"
		       "With --private it is served, to the holders of tokens.",
		       url_origin(arena, url));
	return true;
}

static void add_sources(struct arena *arena, const struct address *addresses, size_t count,
			struct server *server)
{
	for (size_t i = 0; i < count; i++) {
		const char *url = addresses[i].url;

		if (!is_remote(url))
			continue;
		url = url_without_end(arena, url_without_credentials(arena, url), "/");
		if (!addresses[i].built_in && leaves_out(arena, server, url))
			continue;
		strings_add_once(arena, &server->sources, url);
		if (addresses[i].built_in)
			strings_add_once(arena, &server->built_in_sources, url);
	}
}

/*
 * A site may be all of GitHub, so only the folder before the path's first placeholder is allowed.
 */
static void add_prebuilt(struct arena *arena, const struct matrix *matrix, const cJSON *prebuilt,
			 struct server *server)
{
	const struct wheel_site *site =
		matrix_wheel_site(matrix, json_string_or(prebuilt, "site", ""));
	const char *path = json_string_or(prebuilt, "path", "");
	const char *end = memrchr(path, '/', strcspn(path, "{"));
	struct address folder;

	if (!site)
		return;
	folder.url = arena_printf(arena, "%s/%.*s", url_without_end(arena, site->url, "/"),
				  end ? (int)(end - path) : 0, path);
	folder.built_in = !matrix_wheel_site_is_own(matrix, site->name);
	add_sources(arena, &folder, 1, server);
}

static int add_recipes(struct arena *arena, struct server *server, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const struct matrix *matrix;

	if (matrix_open(scratch, server->settings.home, &matrix, err) < 0)
		return -1;
	VEC_EACH(recipe, &matrix->recipes) {
		const cJSON *sources = json_get(recipe->document, "sources"), *each;
		const cJSON *prebuilt = json_get(recipe->document, "prebuilt");

		cJSON_ArrayForEach(each, sources) {
			const char *url = arena_strdup(arena, json_string(each, "git"));

			if (is_remote(url))
				strings_add_once(arena, &server->git_sources,
						 lab_repository_of(arena, url));
		}
		cJSON_ArrayForEach(each, prebuilt)
			add_prebuilt(arena, matrix, each, server);
	}
	return 0;
}

/* The channel's mirrors are asked when it fails, so those with a token are left out too. */
static void choose_conda_mirrors(struct arena *arena, struct server *server)
{
	struct addresses kept = {0};

	VEC_EACH(mirror, &server->settings.conda_mirrors)
		if (!leaves_out(arena, server, mirror->url))
			VEC_PUSH(arena, &kept, *mirror);
	server->settings.conda_mirrors = kept;
}

int policy_configure(struct arena *arena, struct server *server, struct error *err)
{
	const struct settings *settings = &server->settings;

	add_sources(arena, &settings->index, 1, server);
	add_sources(arena, settings->extra_indexes.items, settings->extra_indexes.count, server);
	add_sources(arena, settings->find_links.items, settings->find_links.count, server);
	add_sources(arena, &settings->torch_index, 1, server);
	add_sources(arena, &settings->conda_channel, 1, server);
	choose_conda_mirrors(arena, server);
	add_sources(arena, settings->debian_mirrors.items, settings->debian_mirrors.count, server);
	add_sources(arena, &settings->nvidia_redist, 1, server);
	VEC_EACH(url, &server->options->git_sources) {
		if (url_check(*url, err) < 0)
			return error_context(err, "--git-source");
		if (!is_remote(*url) || url_credentials(arena, *url)) {
			error_input(err,
				    "--git-source takes an http or https URL with no password");
			return error_advice(err, "Put any credentials in ~/.netrc.");
		}
		if (!leaves_out(arena, server, *url))
			strings_add_once(arena, &server->git_sources,
					 lab_repository_of(arena, *url));
	}
	return add_recipes(arena, server, err);
}

int policy_check_path(const char *path, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	/* Each proxy in front of a source may decode it once more. */
	const char *plain = url_decode(scratch, url_decode(scratch, path));

	if (strstr(plain, "/..") || strchr(plain, '\\') || strstr(plain, "%00") ||
	    strcasestr(plain, "%2e") || text_has_control(plain))
		return error_set(err, STATUS_USAGE, CAUSE_BAD_PATH,
				 "the path leaves its root, or has a control character");
	return 0;
}

static bool is_below_any(const struct strings *roots, const char *url)
{
	VEC_EACH(root, roots) {
		const size_t length = strlen(*root);

		if (strncmp(url, *root, length) == 0 && (!url[length] || url[length] == '/'))
			return true;
	}
	return false;
}

bool policy_is_source(const struct server *server, const char *url)
{
	return is_below_any(&server->sources, url);
}

int policy_allows(const struct server *server, const char *url, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();

	if (policy_is_source(server, url))
		return 1;
	return is_remote(url)
		       ? db_link_find(server->db, url_without_end(scratch, url, ".metadata"), err)
		       : 0;
}

bool policy_allows_git(const struct server *server, const char *url)
{
	AUTO_ARENA struct arena *scratch = arena_new();

	return !url_credentials(scratch, url) && !strpbrk(url, "?#") &&
	       is_below_any(&server->git_sources, lab_repository_of(scratch, url));
}

bool policy_names_a_file(struct arena *arena, const char *url)
{
	return path_matches("*.@(whl|metadata|conda|tar.bz2|tar.gz|tar.xz|tar.zst|tgz|zip|deb|run)",
			    url_file_name(arena, url));
}

/* Returns what to show for what follows "://". */
static const char *redact_address(struct arena *arena, const struct server *server, const char *url)
{
	const char *authority = strstr(url, "://") + strlen("://");
	const char *path = authority + strcspn(authority, "/?#");
	const char *bare =
		url_without_end(arena, arena_strndup(arena, url, strcspn(url, "?#")), "/");
	const bool shows_name =
		policy_names_a_file(arena, bare) ||
		(policy_is_source(server, bare) && !strings_contain(&server->sources, bare));

	if (!*path || is_below_any(&server->built_in_sources, url))
		return authority;
	return arena_printf(arena, "%.*s/...%s", (int)(path - authority), authority,
			    shows_name ? strrchr(bare, '/') : "");
}

const char *policy_redact(struct arena *arena, const struct server *server, const char *text)
{
	struct buffer clean = {.arena = arena};

	text = text_without_credentials(arena, text);
	for (const char *mark; (mark = strstr(text, "://"));) {
		const char *start = mark, *end = mark + strcspn(mark, " \t\n'\"");

		while (start > text && isalpha((unsigned char)start[-1]))
			start--;
		buffer_add(&clean, text, (size_t)(mark - text) + strlen("://"));
		buffer_puts(&clean,
			    redact_address(arena, server,
					   arena_strndup(arena, start, (size_t)(end - start))));
		text = end;
	}
	buffer_puts(&clean, text);
	return buffer_text(&clean);
}
