/* The names that a shell can complete. Each is one word that needs no quotes. */
#include "commands/job.h"
#include "compat/host.h"
#include "config/entries.h"
#include "db/layers.h"
#include "install/lock_files.h"

static void add_name(struct job *job, const char *name, const char *about)
{
	cJSON *item = json_append(json_get(job->result, "names"));

	json_put(item, "name", name);
	json_put(item, "about", about);
}

static void add_gpu(struct job *job, const char *name, int capability, struct strings *added)
{
	const struct strings words = strings_split(job->arena, name, " /(),:");
	const char *word = strings_join(job->arena, &words, "-");

	if (strings_contain(added, word))
		return;
	VEC_PUSH(job->arena, added, word);
	add_name(job, word, capability_sm(job->arena, capability));
}

/* Nobody looks for the V100 under T, so a number is offered without its brand too. */
static void name_gpus(struct job *job)
{
	struct strings added = {0};

	VEC_EACH(model, &job->context->matrix->gpus) {
		const char *name = gpu_label(job->arena, &(struct gpu){.name = model->name});

		add_gpu(job, name, model->capability, &added);
		if (text_starts(name, "Tesla ") || text_starts(name, "RTX "))
			add_gpu(job, strchr(name, ' '), model->capability, &added);
	}
}

static int name_packages(struct job *job, struct error *err)
{
	const struct locked_set *set;

	if (require_prefix_lock(job->context, &set, err) < 0)
		return -1;
	VEC_EACH(package, &set->packages)
		add_name(job, package->name, package->version);
	return 0;
}

int command_names(struct job *job, struct error *err)
{
	const char *kind = json_string_or(job->options, "kind", "");

	cJSON_AddArrayToObject(job->result, "names");
	if ((text_equal(kind, "gpus") || text_equal(kind, "extensions")) &&
	    context_open(job->context, err) < 0)
		return -1;
	if (text_equal(kind, "packages"))
		return name_packages(job, err);
	if (text_equal(kind, "gpus")) {
		name_gpus(job);
	} else if (text_equal(kind, "extensions")) {
		VEC_EACH(recipe, &job->context->matrix->recipes)
			add_name(job, json_string(recipe->document, "name"),
				 json_string(recipe->document, "summary"));
	} else if (text_equal(kind, "settings")) {
		for (const struct setting *setting = setting_table; setting->name; setting++)
			add_name(job, setting->name, NULL);
	} else if (text_equal(kind, "tables")) {
		const struct strings tables = layers_table_names(job->arena);

		VEC_EACH(table, &tables)
			add_name(job, *table, NULL);
	}
	return 0;
}
