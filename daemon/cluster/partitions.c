#include "cluster/partitions.h"

#include "base/file.h"
#include "base/hash.h"
#include "cluster/node_jobs.h"
#include "cluster/slurm.h"
#include "compat/choose.h"

#define DETECT_TIME "5"

enum {
	MEMORY_LIMIT = 1 << 20
};

struct group {
	struct node_kind kind;
	const char *gpu_type; /* "" for GPUs with no type; NULL for no GPUs */
	const char *features; /* "" where the type tells the kind */
	struct strings nodes;
	bool takes_jobs;
	struct node_job *job; /* NULL unless one has to find the host out */
};

struct groups VEC(struct group);

static void add_to_group(struct arena *arena, const struct slurm_node *node, const char *gpu_type,
			 const char *features, struct groups *groups)
{
	struct group *found = NULL;

	VEC_EACH(group, groups)
		if (text_equal(group->gpu_type, gpu_type) && text_equal(group->features, features))
			found = group;
	if (!found) {
		VEC_PUSH(arena, groups, (struct group){.gpu_type = gpu_type, .features = features});
		found = &groups->items[groups->count - 1];
	}
	VEC_PUSH(arena, &found->nodes, node->name);
	found->takes_jobs |= node->takes_jobs;
}

/* Asking for features would also allow the nodes that have more, so the others are excluded. */
static void describe_group(struct arena *arena, const char *partition,
			   const struct slurm_nodes *nodes, struct group *group)
{
	const bool has_type = group->gpu_type && *group->gpu_type;
	struct node_kind *kind = &group->kind;
	struct strings others = {0};

	kind->partition = partition;
	kind->name = has_type           ? path_join(arena, partition, group->gpu_type)
		     : *group->features ? path_join(arena, partition,
						    text_replace(arena, group->features, ",", "+"))
		     : group->nodes.count == nodes->count
			     ? partition
			     : path_join(arena, partition, group->gpu_type ? "gpu" : "cpu");
	if (group->gpu_type)
		VEC_PUSH(arena, &kind->options,
			 arena_printf(arena, "--gres=gpu:%s%s1", group->gpu_type,
				      has_type ? ":" : ""));
	VEC_EACH(node, nodes)
		if (!has_type && !strings_contain(&group->nodes, node->name))
			VEC_PUSH(arena, &others, node->name);
	if (others.count)
		VEC_PUSH(arena, &kind->options,
			 arena_printf(arena, "--exclude=%s", strings_join(arena, &others, ",")));
}

static int add_groups(struct arena *arena, const char *partition, bool only_gpus,
		      struct groups *out, struct error *err)
{
	struct groups groups = {0};
	struct slurm_nodes nodes;
	bool lists_gpus;

	if (slurm_list_nodes(arena, partition, &nodes, err) < 0)
		return -1;
	VEC_EACH(node, &nodes)
		VEC_EACH(type, &node->gpu_types)
			add_to_group(arena, node, *type, **type ? "" : node->features, &groups);
	/* Where Slurm lists no GPU at all, nodes may still have them, and only features tell. */
	lists_gpus = groups.count;
	VEC_EACH(node, &nodes)
		if (!node->gpu_types.count && !only_gpus)
			add_to_group(arena, node, NULL, lists_gpus ? "" : node->features, &groups);
	VEC_EACH(group, &groups) {
		describe_group(arena, partition, &nodes, group);
		VEC_PUSH(arena, out, *group);
	}
	return 0;
}

static const char *memory_path(struct arena *arena, const struct settings *settings,
			       const struct group *group)
{
	const char *identity = arena_printf(arena, "%s %s", group->kind.name,
					    strings_join(arena, &group->nodes, ","));

	return arena_printf(arena, "%s/cache/partitions/%s", settings->home,
			    sha256_of(arena, slice_of(identity)));
}

/* A kind that cannot be asked just now is taken to be as it was. */
static bool recall(struct arena *arena, const struct settings *settings, bool refresh,
		   struct group *group)
{
	const struct slice text =
		file_read_or_empty(arena, memory_path(arena, settings, group), MEMORY_LIMIT);
	cJSON *memory;

	if (json_parse(arena, text, &memory, IGNORE_ERROR) < 0 ||
	    !strings_contain(&group->nodes, json_string(memory, "node")))
		return false;
	if (group->takes_jobs &&
	    (refresh || !text_equal(json_string(memory, "boot"),
				    slurm_boot_stamp(arena, json_string(memory, "node")))))
		return false;
	return host_from_json(arena, memory, &group->kind.host, IGNORE_ERROR) == 0;
}

static void remember(struct arena *arena, const struct settings *settings,
		     const struct group *group, const char *node)
{
	cJSON *memory = json_new(arena);

	json_put(memory, "node", node);
	json_put(memory, "boot", slurm_boot_stamp(arena, node));
	host_to_json(arena, &group->kind.host, cJSON_AddObjectToObject(memory, "host"));
	file_publish_unsynced(memory_path(arena, settings, group),
			      slice_of(json_compact(arena, memory)), 0666, IGNORE_ERROR);
}

static struct node_job *detection_job(struct arena *arena, const struct node_kind *kind)
{
	struct node_job *job = NEW(arena, struct node_job);
	cJSON *task = json_new(arena);

	json_put(task, "task", TASK_DETECT);
	*job = (struct node_job){.purpose = arena_printf(arena, "detect a node of %s", kind->name),
				 .partition = kind->partition,
				 .options = kind->options,
				 .usual_time = DETECT_TIME,
				 .task = task};
	return job;
}

static int adopt_detection(struct arena *arena, const struct settings *settings,
			   struct group *group, struct error *err)
{
	const char *node = json_string_or(group->job->answer, "node", "");
	struct detection detection;

	if (group->job->has_failed) {
		*err = group->job->error;
		return -1;
	}
	if (detection_from_json(arena, group->job->answer, &detection, err) < 0 ||
	    detection_check(arena, &detection, err) < 0)
		return error_context(err, "on the node %s", node);
	if (group->gpu_type && !detection.host.gpus.count) {
		error_set(err, STATUS_PROBLEM, CAUSE_NO_GPU,
			  "Slurm gave a job a GPU on %s, and envd found none of NVIDIA's there",
			  node);
		return error_advice(
			err,
			"Name another partition, or describe the nodes with --gpu and --driver.");
	}
	group->kind.host = detection.host;
	remember(arena, settings, group, node);
	return 0;
}

int partitions_learn(struct arena *arena, const struct settings *settings,
		     const struct reporter *reporter, const struct partition_query *query,
		     struct node_kinds *out, struct error *err)
{
	struct node_jobs jobs = {0};
	struct groups groups = {0};
	int result = 0;

	*out = (struct node_kinds){0};
	VEC_EACH(partition, &query->partitions)
		if (add_groups(arena, *partition, query->only_gpus, &groups, err) < 0)
			return -1;
	VEC_EACH(group, &groups) {
		if (recall(arena, settings, query->refresh, group))
			continue;
		if (!group->takes_jobs) {
			report_warning(
				reporter, "nodes-down",
				"%s is left out, since none of its nodes takes jobs just now",
				group->kind.name);
			continue;
		}
		group->job = detection_job(arena, &group->kind);
		VEC_PUSH(arena, &jobs, group->job);
	}
	if (node_jobs_run(arena, settings, reporter, &jobs, err) < 0)
		return -1;
	/* What the other jobs have found is remembered though one has failed. */
	VEC_EACH(group, &groups) {
		if (group->job &&
		    adopt_detection(arena, settings, group, result ? IGNORE_ERROR : err) < 0)
			result = -1;
		if (group->kind.host.machine)
			VEC_PUSH(arena, out, group->kind);
	}
	if (result == 0 && !out->count && !query->only_gpus)
		return error_set(err, STATUS_LOCAL, CAUSE_SLURM_FAILED,
				 "no node of %s takes jobs just now",
				 strings_in_words(arena, &query->partitions, "or"));
	return result;
}

static const char *describe_partition(struct arena *arena, const struct slurm_nodes *nodes,
				      const char *partition)
{
	struct strings types = {0};

	VEC_EACH(node, nodes)
		if (text_equal(node->partition, partition))
			VEC_EACH(type, &node->gpu_types)
				strings_add_once(arena, &types,
						 **type ? *type : "GPUs of no stated type");
	return arena_printf(arena, "The partition %s has %s.", partition,
			    strings_in_words(arena, &types, "and"));
}

void partitions_offer(struct arena *arena, struct error *err)
{
	struct strings names = {0};
	struct slurm_nodes nodes;

	if (slurm_list_nodes(arena, NULL, &nodes, IGNORE_ERROR) < 0)
		return;
	VEC_EACH(node, &nodes)
		if (node->gpu_types.count)
			strings_add_once(arena, &names, node->partition);
	if (!names.count)
		return;
	VEC_EACH(name, &names)
		error_set(err, err->status, err->cause, "%s\n%s", err->message,
			  describe_partition(arena, &nodes, *name));
	error_advice(err,
		     "Add --partition %s, and envd looks at each kind of node with a short job. Or "
		     "describe the nodes with --gpu NAME or --host FILE, or pass --cpu.",
		     text_shell_word(arena, names.items[0]));
}
