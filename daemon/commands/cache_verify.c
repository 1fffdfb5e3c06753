/* `envd cache verify`: removes what the home keeps that is damaged, or signed by a revoked key. */
#include "base/cancel.h"
#include "base/file.h"
#include "commands/cache_verbs.h"
#include "install/kept_build.h"
#include "store/holdings.h"
#include "store/repacked.h"

/* What a running command uses cannot be removed, and is reported as a problem. */
static int drop(struct job *job, const struct holding *holding, const char *why, struct error *err)
{
	const int dropped = holding_evict(job->context->settings.home, holding, err);
	cJSON *item;

	if (dropped < 0)
		return -1;
	if (!dropped) {
		put_cause(job->arena, job->result, cause_name(CAUSE_BUSY),
			  arena_printf(job->arena, "'%s' is in use, though %s", holding->path, why),
			  "Run this again once the other command has ended.", NULL);
		return 0;
	}
	item = json_append(json_get(job->result, "dropped"));
	json_put(item, "path", holding->path);
	json_put(item, "reason", why);
	return 0;
}

static const char *distrust_of(struct job *job, const struct holding *holding,
			       const struct strings *keys)
{
	const struct build_record *record = holding->kind == HOLDING_BUILD
						    ? kept_build_record(job->arena, holding->path)
						    : NULL;

	if (holding->kind == HOLDING_ARCHIVE && entry_is_repacked(holding->path))
		return "this wheel came as a repack, which its hash does not vouch for";
	if (!record || !record->signer || !strings_contain(keys, record->signer))
		return NULL;
	return arena_printf(job->arena, "this build of %s was signed by %s", record->name,
			    record->signer);
}

int cache_drop_signed(struct job *job, const struct strings *keys, struct error *err)
{
	struct holdings holdings;

	if (holdings_list(job->arena, job->context->settings.home, &holdings, err) < 0)
		return -1;
	cJSON_AddArrayToObject(job->result, "dropped");
	VEC_EACH(holding, &holdings) {
		const char *why = distrust_of(job, holding, keys);

		if (why && drop(job, holding, why, err) < 0)
			return -1;
	}
	return 0;
}

static int find_change(struct job *job, const struct holding *holding, const char **out,
		       struct error *err)
{
	const struct build_record *record;
	char sha256[SHA256_HEX_SIZE];
	const char *wheel;

	if (holding->kind == HOLDING_ARCHIVE)
		return holding_find_change(job->arena, holding, out, err);
	record = kept_build_record(job->arena, holding->path);
	wheel = kept_build_wheel(job->arena, holding->path);
	*out = !record ? "record.json" : wheel ? path_name(wheel) : "*.whl";
	if (record && wheel && sha256_of_file(wheel, sha256, err) == 0 &&
	    text_equal(sha256, record->sha256))
		*out = NULL;
	return 0;
}

int cache_verify(struct job *job, struct error *err)
{
	struct lab_facts facts = {0};
	struct holdings holdings;
	int checked = 0;

	if (cache_open(job, err) < 0)
		return -1;
	cache_ask_lab(job, &facts);
	if (cache_drop_signed(job, &facts.revoked, err) < 0 ||
	    holdings_list(job->arena, job->context->settings.home, &holdings, err) < 0)
		return -1;
	VEC_EACH(holding, &holdings) {
		const char *file;

		if (holding->kind != HOLDING_ARCHIVE && holding->kind != HOLDING_BUILD)
			continue;
		if (cancel_check(err) < 0 || find_change(job, holding, &file, err) < 0 ||
		    (file && drop(job, holding, arena_printf(job->arena, "'%s' has changed", file),
				  err) < 0))
			return -1;
		checked++;
	}
	cJSON_AddNumberToObject(job->result, "checked", checked);
	return 0;
}
