/* What the home keeps: how much it is, and keeping it below a cap. */
#include "base/error.h"
#include "commands/cache_verbs.h"
#include "formats/text/units.h"
#include "net/cache_client.h"
#include "store/cache_items.h"
#include "store/usage.h"

struct inventory {
	struct cache_items cache_items;
	struct strings pins;
	struct map pinned;
	int64_t bytes, pinned_bytes;
};

static int take_inventory(struct job *job, struct inventory *out, struct error *err)
{
	*out = (struct inventory){0};
	if (cache_items_list(job->arena, job->context->settings.home, &out->cache_items, err) < 0 ||
	    pins_read(job, &out->pins, &out->pinned, err) < 0)
		return -1;
	VEC_EACH(cache_item, &out->cache_items) {
		out->bytes += cache_item->size;
		out->pinned_bytes += map_get(&out->pinned, cache_item->id) ? cache_item->size : 0;
	}
	return 0;
}

static void put_number(cJSON *object, const char *key, int64_t value)
{
	cJSON_AddNumberToObject(object, key, (double)value);
}

static void show_kinds(const struct cache_items *cache_items, cJSON *array)
{
	static const char *const names[CACHE_ITEM_KINDS] = {
		"packages", "builds", "git", "indexes", "images", "objects", "tools"};

	for (enum cache_item_kind kind = 0; kind < CACHE_ITEM_KINDS; kind++) {
		cJSON *item = json_append(array);
		int64_t count = 0, bytes = 0;

		VEC_EACH(cache_item, cache_items) {
			count += cache_item->kind == kind;
			bytes += cache_item->kind == kind ? cache_item->size : 0;
		}
		json_put(item, "kind", names[kind]);
		put_number(item, "count", count);
		put_number(item, "bytes", bytes);
	}
}

static void show_lab(struct job *job, cJSON *object)
{
	const struct lab_settings *lab = &job->context->settings.lab;
	struct cache_server_facts facts = {0};

	json_put(object, "server", lab->url);
	cJSON_AddBoolToObject(object, "answers", cache_ask_lab(job, &facts));
	json_put_strings(object, "keys", &lab->keys);
	json_put_strings(object, "revoked", &facts.revoked);
	json_put(object, "token",
		 !lab->token_file      ? "none"
		 : facts.refuses_token ? "refused"
				       : "set");
	cJSON_AddBoolToObject(object, "publish", lab->publish);
}

int cache_status(struct job *job, struct error *err)
{
	struct inventory inventory;

	if (cache_open(job, err) < 0 || take_inventory(job, &inventory, err) < 0)
		return -1;
	json_put(job->result, "home", job->context->settings.home);
	show_kinds(&inventory.cache_items, cJSON_AddArrayToObject(job->result, "kinds"));
	put_number(job->result, "bytes", inventory.bytes);
	put_number(job->result, "pinned_bytes", inventory.pinned_bytes);
	json_put_strings(job->result, "pins", &inventory.pins);
	if (job->context->settings.max_size)
		put_number(job->result, "max_size", job->context->settings.max_size);
	if (job->context->settings.lab.url)
		show_lab(job, cJSON_AddObjectToObject(job->result, "lab"));
	return 0;
}

struct trimming {
	int64_t evicted, freed, left;
};

static int trim(struct job *job, struct trimming *out, struct error *err)
{
	const int64_t cap = job->context->settings.max_size;
	struct inventory inventory;

	if (take_inventory(job, &inventory, err) < 0)
		return -1;
	*out = (struct trimming){.left = inventory.bytes};
	VEC_EACH(cache_item, &inventory.cache_items) {
		int evicted;

		if (!cap || out->left <= cap || map_get(&inventory.pinned, cache_item->id))
			continue;
		evicted = cancel_check(err) < 0
				  ? -1
				  : cache_item_evict(job->context->settings.home, cache_item, err);
		if (evicted < 0)
			return -1;
		out->evicted += evicted;
		out->freed += evicted * cache_item->size;
		out->left -= evicted * cache_item->size;
	}
	if (cap && out->left > cap)
		report_warning(
			job->reporter, "over-cap",
			"the store holds %s, more than its cap: that much is pinned or in use",
			size_text(job->arena, out->left));
	return 0;
}

int cache_gc(struct job *job, struct error *err)
{
	struct trimming trimming;

	if (cache_open(job, err) < 0 || trim(job, &trimming, err) < 0)
		return -1;
	scratch_sweep(job->context->settings.home);
	cache_items_sweep(&job->context->catalog->store);
	if (!job->context->settings.max_size)
		report_note(job->reporter, "no cap is set, so nothing is evicted; see --max-size");
	put_number(job->result, "evicted", trimming.evicted);
	put_number(job->result, "freed", trimming.freed);
	put_number(job->result, "bytes", trimming.left);
	return 0;
}

void cache_apply_cap(struct job *job)
{
	struct trimming trimming;
	struct error why;

	if (!job->context->settings.max_size || !job->context->catalog)
		return;
	if (trim(job, &trimming, &why) < 0)
		report_warning(job->reporter, "over-cap", "the store's cap was not applied: %s",
			       why.message);
	else if (trimming.evicted)
		report_note(job->reporter, "evicted %s from the store",
			    size_text(job->arena, trimming.freed));
}
