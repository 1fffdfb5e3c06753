#include "commands/job.h"
#include "compat/choose.h"

static void put_nodes(struct job *job)
{
	cJSON *nodes =
		job->context->nodes.count ? cJSON_AddArrayToObject(job->result, "nodes") : NULL;

	VEC_EACH(kind, &job->context->nodes) {
		cJSON *item = json_append(nodes);

		json_put(item, "machine", kind->name);
		host_to_json(job->arena, &kind->host, cJSON_AddObjectToObject(item, "host"));
	}
}

int command_detect(struct job *job, struct error *err)
{
	static const char *const stand_ins[] = {"host",  "gpu", "driver",
						"glibc", "cpu", "partition"};
	const struct detection *detection = &job->context->detection;

	if (context_open(job->context, err) < 0)
		return -1;
	for (size_t i = 0; i < COUNT_OF(stand_ins); i++) {
		if (!json_get(job->options, stand_ins[i]))
			continue;
		if (context_choose_host(job->context, NULL, err) < 0)
			return -1;
		host_to_json(job->arena, &job->context->host,
			     cJSON_AddObjectToObject(job->result, "host"));
		put_nodes(job);
		return 0;
	}
	host_to_json(job->arena, &detection->host, cJSON_AddObjectToObject(job->result, "host"));
	json_put_or_null(job->result, "method", detection->method);
	return detection_check(job->arena, detection, err);
}
