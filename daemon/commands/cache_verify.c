/* `envd cache verify`: removes what the home keeps that is damaged, or signed by a revoked key. */
#include "base/error.h"
#include "base/file.h"
#include "commands/cache_verbs.h"
#include "install/kept_build.h"
#include "store/cache_items.h"
#include "store/integrity.h"

/* What a running command uses cannot be removed, and is reported as a problem. */
static int drop(struct job *job, const struct cache_item *cache_item, const char *why,
		struct error *err)
{
	const int dropped = cache_item_evict(job->context->settings.home, cache_item, err);
	cJSON *item;

	if (dropped < 0)
		return -1;
	if (!dropped) {
		put_cause(job->arena, job->result, cause_name(CAUSE_BUSY),
			  arena_printf(job->arena, "'%s' is in use, though %s", cache_item->path,
				       why),
			  "Run this again once the other command has ended.", NULL);
		return 0;
	}
	item = json_append(json_get(job->result, "dropped"));
	json_put(item, "path", cache_item->path);
	json_put(item, "reason", why);
	return 0;
}

static const char *distrust_of(struct job *job, const struct cache_item *cache_item,
			       const struct strings *keys)
{
	const struct build_record *record =
		cache_item->kind == CACHE_ITEM_BUILD
			? kept_build_record(job->arena, cache_item->path)
			: NULL;

	if (cache_item->kind == CACHE_ITEM_ARCHIVE && entry_is_repacked(cache_item->path))
		return "this wheel came as a repack, which its hash does not vouch for";
	if (!record || !record->signer || !strings_contain(keys, record->signer))
		return NULL;
	return arena_printf(job->arena, "this build of %s was signed by %s", record->name,
			    record->signer);
}

int cache_drop_signed(struct job *job, const struct strings *keys, struct error *err)
{
	struct cache_items cache_items;

	if (cache_items_list(job->arena, job->context->settings.home, &cache_items, err) < 0)
		return -1;
	cJSON_AddArrayToObject(job->result, "dropped");
	VEC_EACH(cache_item, &cache_items) {
		const char *why = distrust_of(job, cache_item, keys);

		if (why && drop(job, cache_item, why, err) < 0)
			return -1;
	}
	return 0;
}

static int find_change(struct job *job, const struct cache_item *cache_item, const char **out,
		       struct error *err)
{
	const struct build_record *record;
	const char *wheel;

	if (cache_item->kind == CACHE_ITEM_ARCHIVE)
		return cache_item_find_change(job->arena, cache_item, out, err);
	record = kept_build_record(job->arena, cache_item->path);
	wheel = kept_build_wheel(job->arena, cache_item->path);
	*out = !record ? "record.json" : wheel ? path_name(wheel) : "*.whl";
	if (record && wheel && file_has_sha256(wheel, record->sha256))
		*out = NULL;
	return 0;
}

int cache_verify(struct job *job, struct error *err)
{
	struct cache_server_facts facts = {0};
	struct cache_items cache_items;
	int checked = 0;

	if (cache_open(job, err) < 0)
		return -1;
	cache_ask_lab(job, &facts);
	if (cache_drop_signed(job, &facts.revoked, err) < 0 ||
	    cache_items_list(job->arena, job->context->settings.home, &cache_items, err) < 0)
		return -1;
	VEC_EACH(cache_item, &cache_items) {
		const char *file;

		if (cache_item->kind != CACHE_ITEM_ARCHIVE && cache_item->kind != CACHE_ITEM_BUILD)
			continue;
		if (cancel_check(err) < 0 || find_change(job, cache_item, &file, err) < 0 ||
		    (file && drop(job, cache_item,
				  arena_printf(job->arena, "'%s' has changed", file), err) < 0))
			return -1;
		checked++;
	}
	cJSON_AddNumberToObject(job->result, "checked", checked);
	return 0;
}
