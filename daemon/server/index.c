#include "server/index.h"

#include "base/file.h"
#include "config/index_address.h"
#include "formats/web/url.h"
#include "server/policy.h"
#include "server/visibility.h"

enum {
	PAGE_LIMIT = 64 << 20
};

/* One page is parsed at a time: that takes a few times its size, which can be many megabytes. */
static pthread_mutex_t reading = PTHREAD_MUTEX_INITIALIZER;

static void add_index(struct arena *arena, const struct server *server,
		      const struct address *address, struct index_sources *out)
{
	struct index_source index = {.is_extra = address != &server->settings.index};

	if (!address->url || (index.is_extra && index_is_retired(address->url)))
		return;
	index.url = url_without_credentials(arena, address->url);
	index.is_served = policy_is_source(server, index.url);
	index.has_login = operator_has_login(server, index.url) || url_path_has_token(index.url);
	index.needs_probe = !index_is_public(&server->settings, index.url) &&
			    (!index.is_served || (index.has_login && !server->is_private));
	if (index.is_served || index.needs_probe)
		VEC_PUSH(arena, out, index);
}

const struct index_sources *index_sources_list(struct arena *arena, const struct server *server)
{
	struct index_sources *indexes = NEW(arena, struct index_sources);

	add_index(arena, server, &server->settings.index, indexes);
	VEC_EACH(index, &server->settings.extra_indexes)
		add_index(arena, server, index, indexes);
	return indexes;
}

int index_read(struct arena *arena, const struct content *page, struct index_files *out,
	       struct error *err)
{
	const size_t size = (size_t)page->blob.size;

	if (!page->resource.sha256)
		return 0;
	if (page->blob.size > PAGE_LIMIT)
		return error_set(err, STATUS_SOURCE, CAUSE_BAD_INDEX, "the page '%s' is too long",
				 page->resource.url);

	AUTO_LOCK(&reading);
	AUTO_ARENA struct arena *scratch = arena_new();
	char *text = arena_alloc(scratch, size + 1, 1);

	if (pread(page->blob.fd, text, size, 0) != (ssize_t)size)
		return error_errno(err, "cannot read the stored page of '%s'", page->resource.url);
	return index_page_parse(arena, (struct slice){text, size}, page->resource.url, out, err);
}

static bool may_list_files(const char *url, const struct resource *page)
{
	const char *type = page->content_type ? page->content_type : "";

	return strstr(type, "html") || strstr(type, "vnd.pypi") || text_ends(url, "/") ||
	       text_ends(url, ".html");
}

int index_note_links(const struct server *server, const char *url, const struct content *page,
		     struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct index_files files = {0};
	struct strings elsewhere = {0};

	if (!policy_is_source(server, url) || !may_list_files(url, &page->resource))
		return 0;
	if (index_read(scratch, page, &files, err) < 0)
		return err->status == STATUS_SOURCE ? 0 : -1;
	VEC_EACH(file, &files)
		if (!policy_is_source(server, file->url))
			VEC_PUSH(scratch, &elsewhere, file->url);
	return elsewhere.count ? db_links_add(server->db, &elsewhere, err) : 0;
}
