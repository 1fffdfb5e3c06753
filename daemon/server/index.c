#include "server/index.h"

#include <pthread.h>

#include "base/file.h"
#include "config/index_address.h"
#include "formats/web/url.h"
#include "formats/web/url_token.h"
#include "net/transfer.h"
#include "server/policy.h"
#include "server/public.h"

enum {
	PAGE_LIMIT = 64 << 20
};

/* Reading a page takes a few times its size, and the longest are many megabytes. */
static pthread_mutex_t reading = PTHREAD_MUTEX_INITIALIZER;

static void add_index(struct arena *arena, const struct lab *lab, const struct address *address,
		      struct index_sources *out)
{
	struct index_source index = {.is_extra = address != &lab->settings.index};

	if (!address->url || (index.is_extra && index_is_retired(address->url)))
		return;
	index.url = url_without_credentials(arena, address->url);
	index.is_served = policy_is_source(lab, index.url);
	index.has_login = public_keeper_has_login(lab, index.url) || url_path_has_token(index.url);
	index.needs_probe = !index_is_public(&lab->settings, index.url) &&
			    (!index.is_served || (index.has_login && !lab->is_private));
	if (index.is_served || index.needs_probe)
		VEC_PUSH(arena, out, index);
}

const struct index_sources *index_general(struct arena *arena, const struct lab *lab)
{
	struct index_sources *indexes = NEW(arena, struct index_sources);

	add_index(arena, lab, &lab->settings.index, indexes);
	VEC_EACH(index, &lab->settings.extra_indexes)
		add_index(arena, lab, index, indexes);
	return indexes;
}

int index_probe(const struct lab *lab, const char *index, const char *project, bool revalidate,
		struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct wanted wanted = index_wanted_page(scratch, index, project, revalidate);
	struct obtained answer;

	wanted.key = arena_printf(scratch, "probe %s", wanted.url);
	wanted.is_probe = true;
	if (obtain_whole(scratch, lab, &wanted, &answer, err) < 0)
		return -1;
	return answer.content.resource.status == HTTP_OK;
}

struct wanted index_wanted_page(struct arena *arena, const char *index, const char *project,
				bool revalidate)
{
	return wanted_url(arena, arena_printf(arena, "%s/%s/", index, project), NULL,
			  INDEX_PAGE_TYPES, revalidate);
}

static int parse_page(struct arena *arena, const struct content *page, struct index_files *out,
		      struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const size_t size = (size_t)page->blob.size;
	char *text = arena_alloc(scratch, size + 1, 1);

	if (pread(page->blob.fd, text, size, 0) != (ssize_t)size)
		return error_errno(err, "cannot read the stored page of '%s'", page->resource.url);
	return index_page_parse(arena, (struct slice){text, size}, page->resource.url, out, err);
}

int index_read(struct arena *arena, const struct content *page, struct index_files *out,
	       struct error *err)
{
	int result;

	if (!page->resource.sha256)
		return 0;
	if (page->blob.size > PAGE_LIMIT)
		return error_set(err, STATUS_SOURCE, CAUSE_BAD_INDEX, "the page '%s' is too long",
				 page->resource.url);
	pthread_mutex_lock(&reading);
	result = parse_page(arena, page, out, err);
	pthread_mutex_unlock(&reading);
	return result;
}

static bool may_list_files(const char *url, const struct resource *page)
{
	const char *type = page->content_type ? page->content_type : "";

	return strstr(type, "html") || strstr(type, "vnd.pypi") || text_ends(url, "/") ||
	       text_ends(url, ".html");
}

int index_note_links(const struct lab *lab, const char *url, const struct content *page,
		     struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct index_files files = {0};
	struct strings elsewhere = {0};

	if (!policy_is_source(lab, url) || !may_list_files(url, &page->resource))
		return 0;
	if (index_read(scratch, page, &files, err) < 0)
		return err->status == STATUS_SOURCE ? 0 : -1;
	VEC_EACH(file, &files)
		if (!policy_is_source(lab, file->url))
			VEC_PUSH(scratch, &elsewhere, file->url);
	return elsewhere.count ? lab_links_add(lab->db, &elsewhere, err) : 0;
}
