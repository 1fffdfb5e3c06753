/* The server's blobs, and the resources, links and pins that lead to them. */
#include "db/server_db_query.h"
#include "formats/envd/lab_protocol.h"

#define PINNED_BLOBS                                                                               \
	"SELECT name, coalesce(resources.sha256, item) AS sha256 FROM pins"                        \
	" LEFT JOIN resources ON key = item"
#define UNPINNED "FROM blobs WHERE sha256 NOT IN (SELECT sha256 FROM (" PINNED_BLOBS "))"

int db_blob_find(struct server_db *db, const char *sha256, struct blob_row *out, struct error *err)
{
	AUTO_QUERY const struct query query = query_begin(
		db, "SELECT size, stamp, used FROM blobs WHERE sha256 = ?", VALUES(TEXT(sha256)));
	const int found = query_next(&query, err);

	if (found > 0)
		*out = (struct blob_row){query_number(&query, 0), query_number(&query, 1),
					 query_number(&query, 2)};
	return found;
}

int db_blob_put(struct server_db *db, const char *sha256, struct blob_row row, struct error *err)
{
	return query_write(
		db, "REPLACE INTO blobs VALUES (?, ?, ?, ?)",
		VALUES(TEXT(sha256), NUMBER(row.size), NUMBER(row.stamp), NUMBER(row.used_ms)),
		err);
}

int db_blob_touch(struct server_db *db, const char *sha256, int64_t used_ms, struct error *err)
{
	return query_run(db, "UPDATE blobs SET used = ? WHERE sha256 = ?",
			 VALUES(NUMBER(used_ms), TEXT(sha256)), err);
}

int db_blob_forget(struct server_db *db, const char *sha256, struct error *err)
{
	if (query_write(db, "DELETE FROM resources WHERE sha256 = ?", VALUES(TEXT(sha256)), err) <
		    0 ||
	    query_write(db, "DELETE FROM blobs WHERE sha256 = ?", VALUES(TEXT(sha256)), err) < 0)
		return -1;
	/* A build's wheel may come back from the bucket. */
	return query_write(db,
			   "DELETE FROM public_blobs WHERE sha256 = ?1"
			   " AND NOT EXISTS (SELECT 1 FROM builds WHERE sha256 = ?1)",
			   VALUES(TEXT(sha256)), err);
}

int db_blob_openness(struct server_db *db, const char *sha256, struct error *err)
{
	int64_t is_proven;
	const int found =
		query_one_number(db, "SELECT is_proven FROM public_blobs WHERE sha256 = ?",
				 VALUES(TEXT(sha256)), &is_proven, err);

	if (found <= 0)
		return found < 0 ? -1 : BLOB_RESTRICTED;
	return is_proven ? BLOB_PUBLIC : BLOB_UNRECORDED;
}

int db_blob_make_public(struct server_db *db, const char *sha256, struct error *err)
{
	return query_write(db,
			   "INSERT INTO public_blobs VALUES (?, 1)"
			   " ON CONFLICT (sha256) DO UPDATE SET is_proven = 1 WHERE NOT is_proven",
			   VALUES(TEXT(sha256)), err);
}

int db_blob_is_named(struct server_db *db, const char *sha256, struct error *err)
{
	return query_run(db,
			 "SELECT 1 FROM resources WHERE sha256 = ?1"
			 " UNION ALL SELECT 1 FROM builds WHERE sha256 = ?1"
			 " UNION ALL SELECT 1 FROM pins WHERE item = ?1",
			 VALUES(TEXT(sha256)), err);
}

int db_blob_is_pinned(struct server_db *db, const char *sha256, struct error *err)
{
	return query_run(db, "SELECT 1 FROM (" PINNED_BLOBS ") WHERE sha256 = ?",
			 VALUES(TEXT(sha256)), err);
}

int db_blob_totals(struct server_db *db, struct blob_totals *out, struct error *err)
{
	AUTO_QUERY const struct query query =
		query_begin(db, "SELECT count(*), sum(size) FROM blobs", NULL);

	if (query_next(&query, err) < 0)
		return -1;
	*out = (struct blob_totals){query_number(&query, 0), query_number(&query, 1)};
	return 0;
}

int db_blob_list(struct arena *arena, struct server_db *db, struct strings *out, struct error *err)
{
	return query_list(arena, db, "SELECT sha256 FROM blobs", NULL, out, err);
}

int db_blob_list_evictable(struct arena *arena, struct server_db *db, bool with_builds,
			   struct strings *out, struct error *err)
{
	return query_list(arena, db,
			  "SELECT sha256 " UNPINNED " AND (? OR NOT EXISTS"
			  " (SELECT 1 FROM builds WHERE builds.sha256 = blobs.sha256))"
			  " ORDER BY used LIMIT 256",
			  VALUES(NUMBER(with_builds)), out, err);
}

int db_blob_evictable_bytes(struct server_db *db, int64_t *out, struct error *err)
{
	return query_one_number(db, "SELECT sum(size) " UNPINNED, NULL, out, err);
}

int db_resource_find(struct arena *arena, struct server_db *db, const char *key,
		     struct resource *out, struct error *err)
{
	AUTO_QUERY const struct query query =
		query_begin(db,
			    "SELECT status, sha256, url, content_type, etag, last_modified, start,"
			    " file_size, checked FROM resources WHERE key = ?",
			    VALUES(TEXT(key)));
	const int found = query_next(&query, err);

	if (found > 0)
		*out = (struct resource){
			.key = key,
			.status = (int)query_number(&query, 0),
			.sha256 = query_text(arena, &query, 1),
			.url = query_text(arena, &query, 2),
			.content_type = query_text(arena, &query, 3),
			.etag = query_text(arena, &query, 4),
			.last_modified = query_text(arena, &query, 5),
			.offset = query_number(&query, 6),
			.file_size = query_number(&query, 7),
			.checked = query_number(&query, 8),
		};
	return found;
}

int db_resource_put(struct server_db *db, const struct resource *resource, struct error *err)
{
	return query_write(db, "REPLACE INTO resources VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
			   VALUES(TEXT(resource->key), NUMBER(resource->status),
				  TEXT(resource->sha256), TEXT(resource->url),
				  TEXT(resource->content_type), TEXT(resource->etag),
				  TEXT(resource->last_modified), NUMBER(resource->offset),
				  NUMBER(resource->file_size), NUMBER(resource->checked)),
			   err);
}

int db_resource_keys(struct arena *arena, struct server_db *db, const char *prefix,
		     struct strings *out, struct error *err)
{
	return query_list(arena, db,
			  "SELECT key FROM resources WHERE key >= ?1 AND key < ?1 || char(127)"
			  " AND sha256 IS NOT NULL ORDER BY key",
			  VALUES(TEXT(prefix)), out, err);
}

int db_resource_keys_unrecorded(struct arena *arena, struct server_db *db, struct strings *out,
				struct error *err)
{
	return query_list(arena, db,
			  "SELECT key FROM public_blobs JOIN resources USING (sha256)"
			  " WHERE NOT is_proven AND key GLOB 'http*'",
			  NULL, out, err);
}

int db_resource_forget_refusals(struct server_db *db, int64_t checked_before, struct error *err)
{
	return query_run(db, "DELETE FROM resources WHERE sha256 IS NULL AND checked < ?",
			 VALUES(NUMBER(checked_before)), err);
}

static int insert_links(struct server_db *db, const void *context, struct error *err)
{
	const struct strings *digests = context;

	VEC_EACH(digest, digests)
		if (query_run(db, "INSERT OR IGNORE INTO links VALUES (?)", VALUES(TEXT(*digest)),
			      err) < 0)
			return -1;
	return 0;
}

/* A page may list thousands of long URLs, and only whether one was listed matters. */
int db_links_add(struct server_db *db, const struct strings *urls, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct strings digests = {0};

	VEC_EACH(url, urls)
		VEC_PUSH(scratch, &digests, lab_link_digest(scratch, *url));
	strings_sort(&digests);
	return transaction_run(db, MAY_BE_LOST, insert_links, &digests, err);
}

int db_link_find(struct server_db *db, const char *url, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();

	return query_run(db, "SELECT 1 FROM links WHERE digest = ?",
			 VALUES(TEXT(lab_link_digest(scratch, url))), err);
}

int db_link_digests(struct arena *arena, struct server_db *db, const char *start,
		    struct strings *out, struct error *err)
{
	return query_list(
		arena, db,
		"SELECT digest FROM links WHERE digest >= ?1 AND digest < ?1 || char(127)",
		VALUES(TEXT(start)), out, err);
}

struct new_pin {
	const char *name, *owner;
	const struct strings *items;
};

static int replace_pin(struct server_db *db, const void *context, struct error *err)
{
	const struct new_pin *pin = context;

	if (query_run(db, "DELETE FROM pins WHERE name = ?", VALUES(TEXT(pin->name)), err) < 0)
		return -1;
	VEC_EACH(item, pin->items)
		if (query_run(db, "INSERT OR IGNORE INTO pins VALUES (?, ?, ?)",
			      VALUES(TEXT(*item), TEXT(pin->name), TEXT(pin->owner)), err) < 0)
			return -1;
	return 0;
}

int db_pin_set(struct server_db *db, const char *name, const char *owner,
	       const struct strings *items, struct error *err)
{
	return transaction_run(db, DURABLE, replace_pin, &(struct new_pin){name, owner, items},
			       err);
}

int db_pin_list(struct arena *arena, struct server_db *db, struct pins *out, struct error *err)
{
	AUTO_QUERY const struct query query =
		query_begin(db,
			    "SELECT name, (SELECT owner FROM pins WHERE name = held.name), "
			    "count(size), sum(size)"
			    " FROM (" PINNED_BLOBS ") AS held LEFT JOIN blobs USING (sha256)"
			    " GROUP BY name ORDER BY name",
			    NULL);
	int step;

	while ((step = query_next(&query, err)) > 0)
		VEC_PUSH(arena, out,
			 (struct pin){query_text(arena, &query, 0),
				      query_text(arena, &query, 1),
				      {query_number(&query, 2), query_number(&query, 3)}});
	return step;
}
