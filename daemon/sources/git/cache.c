#include "sources/git/cache.h"

#include <pthread.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

#include "base/error.h"
#include "base/file.h"
#include "formats/web/url.h"
#include "net/session.h"
#include "sources/git/transport.h"
#include "store/ownership.h"
#include "store/usage.h"

enum {
	SHORTEST_COMMIT = 4,
	FULL_COMMIT = 40,
};

struct fetch {
	struct fetch_state state; /* first, since all callbacks share one payload */
	struct git_cache *cache;
	git_remote *remote;
	git_fetch_options options;
};

/* libgit2 1.5 loses a little memory for each config key that it matches against a pattern. */
static void expect_leaks(bool is_expected)
{
#ifdef __SANITIZE_ADDRESS__
	if (is_expected)
		__lsan_disable();
	else
		__lsan_enable();
#else
	(void)is_expected;
#endif
}

int git_open_local(git_repository **out, const char *path, unsigned flags)
{
	int result;

	expect_leaks(true);
	result = git_repository_open_ext(out, path, flags, NULL);
	expect_leaks(false);
	return result;
}

const char *git_url_of(struct arena *arena, const char *address)
{
	const size_t host = strcspn(address, ":/");
	const char *path;

	if (address[host] != ':' || url_scheme(arena, address))
		return address;
	path = address + host + 1;
	return arena_printf(arena, "ssh://%.*s/%s", (int)host, address, path + (*path == '/'));
}

static const char *last_reason(void)
{
	const git_error *error = git_error_last();

	return error && error->message ? error->message : "libgit2 gives no reason";
}

int git_cache_failed(const struct git_cache *cache, struct error *err)
{
	return error_set(err, STATUS_SOURCE, CAUSE_SOURCE_FAILED,
			 "cannot read the git repository '%s': %s", cache->name, last_reason());
}

static pthread_once_t options_once = PTHREAD_ONCE_INIT;

/* Unless packs are synced, a power cut can leave one with holes that only a checkout finds. */
static void set_options(void)
{
	git_libgit2_opts(GIT_OPT_ENABLE_FSYNC_GITDIR, 1);
}

static void stop_library(void *unused)
{
	(void)unused;
	git_libgit2_shutdown();
}

static void free_repository(void *repository)
{
	git_repository_free(repository);
}

static void free_remote(void *remote)
{
	git_remote_free(remote);
}

static const char *bare_path(struct arena *arena, struct http *http, const char *url)
{
	return arena_printf(arena, "%s/cache/git/%s", http->settings->home,
			    sha256_of(arena, slice_of(url_without_credentials(arena, url))));
}

static int open_bare(struct git_cache *cache, struct error *err)
{
	struct arena *arena = cache->arena;
	const char *path = bare_path(arena, cache->http, cache->url);
	int lock;

	if (path_exists(path) && !is_own_repository(path))
		return refuse_foreign(path, err);
	lock = file_lock(arena_printf(arena, "%s.lock", path), true, err);
	if (lock < 0)
		return -1;
	close_with_arena(arena, lock);
	if (git_packs_are_whole(path) && git_repository_open_bare(&cache->repository, path) == 0)
		return 0;
	tree_remove(path);
	if (git_repository_init(&cache->repository, path, true) < 0)
		return error_set(err, STATUS_LOCAL, CAUSE_LOCAL_FAULT, "cannot create '%s': %s",
				 path, last_reason());
	return 0;
}

int git_cache_open_unheld(struct arena *arena, struct http *http, const char *url,
			  struct git_cache *out, struct error *err)
{
	const char *path = url_to_path(arena, url);

	*out = (struct git_cache){arena, http, url, url_without_credentials(arena, url),
				  path,  NULL};
	if (!path && url_check(url, err) < 0)
		return -1;
	session_remember_credentials(http, url);
	if (git_libgit2_init() < 0)
		return error_set(err, STATUS_LOCAL, CAUSE_LOCAL_FAULT, "libgit2 cannot start: %s",
				 last_reason());
	arena_defer(arena, stop_library, NULL);
	pthread_once(&options_once, set_options);
	if (!path && open_bare(out, err) < 0)
		return -1;
	if (path && git_open_local(&out->repository, path, GIT_REPOSITORY_OPEN_NO_SEARCH) < 0)
		return git_cache_failed(out, err);
	arena_defer(arena, free_repository, out->repository);
	return 0;
}

int git_cache_open(struct arena *arena, struct http *http, const char *url, struct git_cache *out,
		   struct error *err)
{
	/* A build borrows the repository's objects after the lock has been released. */
	usage_hold(http->settings->home, bare_path(arena, http, url));
	return git_cache_open_unheld(arena, http, url, out, err);
}

/* Follows tags down to a commit. */
static bool look_up(const struct git_cache *cache, const char *name, git_oid *out)
{
	git_object *object;

	if (git_revparse_single(&object, cache->repository,
				arena_printf(cache->arena, "%s^{commit}", name)) < 0)
		return false;
	*out = *git_object_id(object);
	git_object_free(object);
	return true;
}

static bool is_hex(const char *ref, size_t least)
{
	const size_t digits = strspn(ref, "0123456789abcdefABCDEF");

	return !ref[digits] && digits >= least && digits <= FULL_COMMIT;
}

static int on_progress(const git_indexer_progress *progress, void *payload)
{
	struct fetch_state *state = payload;

	(void)progress;
	state->failed = state->failed || cancel_check(state->err) < 0;
	return state->failed ? GIT_EUSER : 0;
}

static int fetch_failed(const struct fetch *fetch)
{
	return fetch->state.failed ? -1 : git_cache_failed(fetch->cache, fetch->state.err);
}

static int create_remote_at(struct fetch *fetch, const char *url)
{
	int result;

	expect_leaks(true);
	result = git_remote_create_anonymous(&fetch->remote, fetch->cache->repository, url);
	expect_leaks(false);
	return result;
}

/*
 * GitHub turned the git protocol off in 2022, and older projects still name it. Such an address is
 * read as its https one, unless the user's url.*.insteadOf has already led it elsewhere.
 */
static int create_remote(struct fetch *fetch)
{
	const char *url = fetch->cache->url;

	if (create_remote_at(fetch, url) < 0)
		return -1;
	if (!text_starts(git_remote_url(fetch->remote), "git://github.com/"))
		return 0;
	url = arena_printf(fetch->cache->arena, "https%s",
			   git_remote_url(fetch->remote) + strlen("git"));
	git_remote_free(fetch->remote);
	return create_remote_at(fetch, url);
}

/*
 * For an anonymous fetch: an HTTP login can be left off the request, but an ssh key, a file's
 * permissions or a token in the URL cannot.
 */
static bool needs_no_credentials(const struct git_cache *cache, const char *url)
{
	const char *scheme = url_scheme(cache->arena, url);

	return (text_equal(scheme, "http") || text_equal(scheme, "https")) && !strchr(url, '?') &&
	       (text_equal(url, cache->url) || !url_path_has_token(url));
}

static int connect_to(struct fetch *fetch, struct error *err)
{
	struct git_cache *cache = fetch->cache;
	git_remote_callbacks *callbacks = &fetch->options.callbacks;
	const char *url, *scheme;

	git_fetch_options_init(&fetch->options, GIT_FETCH_OPTIONS_VERSION);
	fetch->options.download_tags = GIT_REMOTE_DOWNLOAD_TAGS_NONE;
	callbacks->payload = fetch;
	callbacks->transfer_progress = on_progress;
	if (create_remote(fetch) < 0)
		return fetch_failed(fetch);
	arena_defer(cache->arena, free_remote, fetch->remote);

	/* The user's url.*.insteadOf may have led elsewhere. */
	url = git_url_of(cache->arena, git_remote_url(fetch->remote));
	scheme = url_scheme(cache->arena, url);
	if (cache->http->settings->anonymous && !needs_no_credentials(cache, url))
		return error_set(
			err, STATUS_SOURCE, CAUSE_SOURCE_DENIED,
			"git's settings lead '%s' to an address that takes your credentials",
			cache->name);
	if (scheme && !text_equal(scheme, "file") && session_admit(cache->http, url, err) < 0)
		return error_context(err, "cannot fetch '%s'", cache->name);
	fetch->state.is_http = text_equal(scheme, "http") || text_equal(scheme, "https");
	if (scheme && path_matches("@(http|https|git|ssh|git+ssh|ssh+git)", scheme))
		callbacks->transport = git_transport_create;
	if (git_remote_connect(fetch->remote, GIT_DIRECTION_FETCH, callbacks, NULL, NULL) == 0)
		return 0;
	fetch_failed(fetch);
	return fetch->state.failed ? -1
				   : error_reclassify(err, STATUS_SOURCE, CAUSE_SOURCE_UNREACHABLE);
}

static int download(struct fetch *fetch, const char *first, const char *second)
{
	char *refspecs[] = {(char *)first, (char *)second};
	const git_strarray wanted = {refspecs, second ? 2 : 1};

	return git_remote_download(fetch->remote, &wanted, &fetch->options) < 0
		       ? fetch_failed(fetch)
		       : 0;
}

/* As in pip, a branch goes before a tag of the same name. */
static const git_remote_head *find_advertised(const struct fetch *fetch, const char *ref)
{
	static const char *const prefixes[] = {"refs/heads/", "refs/tags/", "", "refs/"};
	const git_remote_head **heads;
	size_t count;

	if (git_remote_ls(&heads, &count, fetch->remote) < 0)
		return NULL;
	for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
		const char *name = arena_printf(fetch->cache->arena, "%s%s", prefixes[i], ref);

		for (size_t j = 0; j < count; j++)
			if (text_equal(heads[j]->name, name))
				return heads[j];
	}
	return NULL;
}

static int not_found(const struct git_cache *cache, const char *ref, struct error *err)
{
	error_set(err, STATUS_SOURCE, CAUSE_NOT_FOUND, "'%s' has no branch, tag or commit '%s'",
		  cache->name, ref);
	return error_advice(err, "'git ls-remote' lists its branches and tags.");
}

static struct fetch *new_fetch(struct git_cache *cache, struct error *err)
{
	struct fetch *fetch = NEW(cache->arena, struct fetch);

	fetch->state = (struct fetch_state){.http = cache->http,
					    .name = cache->name,
					    .spool_folder = git_repository_path(cache->repository),
					    .err = err};
	fetch->cache = cache;
	return fetch;
}

static int fetch_ref(struct git_cache *cache, const char *ref, git_oid *out, struct error *err)
{
	struct fetch *fetch = new_fetch(cache, err);
	const git_remote_head *head;

	if (connect_to(fetch, err) < 0)
		return -1;
	head = find_advertised(fetch, ref);
	if (head) {
		const char *id = arena_strdup(cache->arena, git_oid_tostr_s(&head->oid));

		if (!look_up(cache, id, out) &&
		    download(fetch, arena_strdup(cache->arena, head->name), NULL) < 0)
			return -1;
		return look_up(cache, id, out) ? 0 : not_found(cache, ref, err);
	}
	if (!is_hex(ref, SHORTEST_COMMIT))
		return not_found(cache, ref, err);
	/*
	 * Asking for the commit by its id downloads the least, and finds commits that are on no
	 * branch. But a server may refuse it.
	 */
	if (is_hex(ref, FULL_COMMIT)) {
		if (download(fetch, ref, NULL) == 0 && look_up(cache, ref, out))
			return 0;
		if (fetch->state.is_hopeless)
			return -1;
		fetch->state.failed = false;
		if (connect_to(fetch, err) < 0)
			return -1;
	}
	if (download(fetch, "refs/heads/*:refs/heads/*", "refs/tags/*:refs/tags/*") < 0)
		return -1;
	return look_up(cache, ref, out) ? 0 : not_found(cache, ref, err);
}

/*
 * A ref that records a fetch serves offline, and tells the next fetch what the server need not
 * send. Failing to write one is harmless.
 */
static void write_ref(const struct git_cache *cache, const char *saved_ref, const git_oid *commit)
{
	git_reference *reference = NULL;

	git_reference_create(&reference, cache->repository, saved_ref, commit, true, NULL);
	git_reference_free(reference);
}

int git_cache_find(struct git_cache *cache, const char *ref, git_oid *out, struct error *err)
{
	struct arena *arena = cache->arena;
	const char *saved_ref;

	ref = ref ? ref : "HEAD";
	if (cache->local)
		return look_up(cache, arena_printf(arena, "refs/heads/%s", ref), out) ||
				       look_up(cache, ref, out)
			       ? 0
			       : not_found(cache, ref, err);
	if (is_hex(ref, FULL_COMMIT) &&
	    (look_up(cache, ref, out) ||
	     (git_cache_take_from_lab(cache, ref) && look_up(cache, ref, out))))
		return 0;
	/* Named by hash, since the branch "a" of one day may become "a/b" on the next. */
	saved_ref = arena_printf(arena, "refs/fetched/%s", sha256_of(arena, slice_of(ref)));
	if (cache->http->settings->offline && look_up(cache, saved_ref, out))
		return 0;
	if (fetch_ref(cache, ref, out, err) < 0)
		return -1;
	write_ref(cache, saved_ref, out);
	return 0;
}

int git_cache_fetch_tags(struct git_cache *cache, struct error *err)
{
	struct fetch *fetch = new_fetch(cache, err);
	const git_remote_head **heads;
	size_t count;

	if (cache->local || cache->http->settings->offline)
		return 0;
	if (connect_to(fetch, err) < 0 || download(fetch, "refs/tags/*:refs/tags/*", NULL) < 0)
		return -1;
	if (git_remote_ls(&heads, &count, fetch->remote) < 0)
		return fetch_failed(fetch);
	for (size_t i = 0; i < count; i++)
		if (text_starts(heads[i]->name, "refs/tags/") && !text_ends(heads[i]->name, "^{}"))
			write_ref(cache, heads[i]->name, &heads[i]->oid);
	return 0;
}
