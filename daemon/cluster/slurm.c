#include "cluster/slurm.h"

#include "base/file.h"
#include "base/process.h"

#define DIGITS "0123456789"
/* Marks the lines that were asked for, among any warnings and a site's greetings. */
#define ROW "envd|"

enum {
	/* Slurm's own commands retry for about a minute while the controller is busy. */
	ANSWER_SECONDS = 120
};

bool slurm_is_in_job(void)
{
	return variable_value("SLURM_JOB_ID");
}

static struct strings words(struct arena *arena, const char *text)
{
	return strings_split(arena, text, " ");
}

static int run(struct arena *arena, struct process process, const char **output, struct error *err)
{
	const char *name = process.arguments.items[0];
	struct process_result result;

	process.arguments.items[0] = process_find(arena, name);
	process.timeout_seconds = ANSWER_SECONDS;
	*output = "";
	if (!process.arguments.items[0]) {
		error_set(err, STATUS_LOCAL, CAUSE_SLURM_FAILED, "Slurm's '%s' is not on PATH",
			  name);
		return error_advice(err, "Run this on the cluster's login node, with any module "
					 "for Slurm loaded.");
	}
	if (process_run(arena, &process, &result, err) < 0)
		return -1;
	*output = slice_dup(arena, slice_trim(slice_of(result.output)));
	if (result.timed_out)
		return error_set(err, STATUS_LOCAL, CAUSE_SLURM_FAILED,
				 "'%s' did not answer within %d s", name, ANSWER_SECONDS);
	if (result.exit_status)
		return error_set(err, STATUS_LOCAL, CAUSE_SLURM_FAILED, "'%s' failed\n%s", name,
				 *output);
	return 0;
}

struct rows {
	struct arena *arena;
	struct strings lines;
};

/* A large cluster's list of nodes is longer than process_run() would collect. */
static void take_row(void *context, struct slice line)
{
	struct rows *rows = context;

	VEC_PUSH(rows->arena, &rows->lines, slice_dup(rows->arena, line));
}

/* *out gets the marked lines, less the mark. */
static int run_for_rows(struct arena *arena, struct strings command, struct strings *out,
			struct error *err)
{
	struct rows rows = {.arena = arena};
	const char *unused;

	*out = (struct strings){0};
	if (run(arena,
		(struct process){.arguments = command, .on_line = take_row, .context = &rows},
		&unused, err) < 0) {
		if (rows.lines.count && err->cause == CAUSE_SLURM_FAILED)
			error_set(err, err->status, err->cause, "%s%s", err->message,
				  strings_join(arena, &rows.lines, "\n"));
		return -1;
	}
	VEC_EACH(line, &rows.lines)
		if (text_starts(*line, ROW))
			VEC_PUSH(arena, out, *line + strlen(ROW));
	return 0;
}

/* Slurm writes an empty field as "(null)", and no reason as "None". */
static const char *next_field(struct arena *arena, struct slice *row)
{
	struct slice field;

	if (!slice_next(row, '|', &field) || slice_is(field, "(null)") || slice_is(field, "None"))
		return "";
	return slice_dup(arena, slice_trim(field));
}

/* From "gpu:v100:4(S:0-1),gpu:2,shard:8". A type may start with a digit, as "2080ti" does. */
static struct strings gpu_types_of(struct arena *arena, const char *resources)
{
	const struct strings each = strings_split(arena, resources, ",");
	struct strings types = {0};

	VEC_EACH(resource, &each) {
		const struct strings parts = strings_split(
			arena, arena_strndup(arena, *resource, strcspn(*resource, "(")), ":");

		if (!parts.count || !text_equal(parts.items[0], "gpu") ||
		    text_equal(parts.items[parts.count - 1], "0"))
			continue;
		strings_add_once(arena, &types,
				 parts.count > 2 && !text_equal(parts.items[1], "no_consume")
					 ? parts.items[1]
					 : "");
	}
	return types;
}

static struct slurm_node node_of(struct arena *arena, struct slice row)
{
	struct slurm_node node = {0};

	node.name = next_field(arena, &row);
	node.partition = next_field(arena, &row);
	node.takes_jobs = !path_matches("@(down*|drain*|drng*|fail*|futr*|inval*|maint*|unk*|*[*])",
					next_field(arena, &row));
	node.cpus = strtol(next_field(arena, &row), NULL, 10);
	node.gpu_types = gpu_types_of(arena, next_field(arena, &row));
	node.features = next_field(arena, &row);
	return node;
}

static int refuse_partition(struct arena *arena, const char *partition, struct error *err)
{
	struct strings names = {0};
	struct slurm_nodes all;

	if (slurm_list_nodes(arena, NULL, &all, err) < 0)
		return -1;
	VEC_EACH(node, &all)
		strings_add_once(arena, &names, node->partition);
	error_input(err, "Slurm shows no nodes in a partition '%s'", partition);
	return error_advice(err, "Its partitions are: %s.", strings_join(arena, &names, ", "));
}

int slurm_list_nodes(struct arena *arena, const char *partition, struct slurm_nodes *out,
		     struct error *err)
{
	struct strings command =
		words(arena, "sinfo --noheader --Node --format=" ROW "%N|%R|%t|%c|%G|%f");
	struct strings rows;

	*out = (struct slurm_nodes){0};
	if (partition)
		VEC_PUSH(arena, &command, arena_printf(arena, "--partition=%s", partition));
	if (run_for_rows(arena, command, &rows, err) < 0)
		return -1;
	VEC_EACH(row, &rows)
		VEC_PUSH(arena, out, node_of(arena, slice_of(*row)));
	return out->count || !partition ? 0 : refuse_partition(arena, partition, err);
}

const char *slurm_boot_stamp(struct arena *arena, const char *node)
{
	struct strings command = words(arena, "scontrol show node");
	const char *output, *found;

	VEC_PUSH(arena, &command, node);
	if (run(arena, (struct process){.arguments = command}, &output, IGNORE_ERROR) < 0 ||
	    !(found = strstr(output, "BootTime=")))
		return "";
	/* Slurm works the time out from the node's uptime, so its seconds are not steady. */
	return arena_strndup(arena, found, strlen("BootTime=2000-01-01T00:00"));
}

int slurm_submit(struct arena *arena, const struct strings *options, const struct strings *command,
		 const char **id, struct error *err)
{
	struct strings arguments = words(arena, "sbatch --parsable"), lines;
	struct buffer script = {.arena = arena};
	const char *output;

	buffer_puts(&script, "--wrap=exec");
	VEC_EACH(word, command)
		buffer_printf(&script, " %s", text_shell_word(arena, *word));
	strings_extend(arena, &arguments, options);
	VEC_PUSH(arena, &arguments, buffer_text(&script));
	if (run(arena, (struct process){.arguments = arguments, .outlasts_cancel = true}, &output,
		err) < 0)
		return -1;
	lines = strings_split(arena, output, "\n");
	VEC_EACH(line, &lines) {
		if (!path_matches("+([0-9])?(;*)", *line))
			continue;
		*id = arena_strndup(arena, *line, strspn(*line, DIGITS));
		return 0;
	}
	return error_set(err, STATUS_LOCAL, CAUSE_SLURM_FAILED, "'sbatch' named no job\n%s",
			 output);
}

int slurm_ask_states(struct arena *arena, const struct strings *ids, struct slurm_states *out,
		     struct error *err)
{
	struct strings command =
		words(arena, "squeue --noheader --states=all --format=" ROW "%i|%T|%r|%N");
	struct strings rows;

	*out = (struct slurm_states){0};
	VEC_PUSH(arena, &command, arena_printf(arena, "--jobs=%s", strings_join(arena, ids, ",")));
	/* Only where it is asked for one job alone does squeue fail for one that it has forgotten.
	 */
	if (run_for_rows(arena, command, &rows, err) < 0)
		return strstr(err->message, "Invalid job id") ? 0 : -1;
	VEC_EACH(text, &rows) {
		struct slice row = slice_of(*text);
		struct slurm_state state;

		state.id = next_field(arena, &row);
		state.name = next_field(arena, &row);
		state.reason = next_field(arena, &row);
		state.node = next_field(arena, &row);
		VEC_PUSH(arena, out, state);
	}
	return 0;
}

bool slurm_job_runs_alone(void)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const char *command = arena_printf(
		scratch, "squeue --noheader --states=running --user=%u --format=" ROW "%%A",
		getuid());
	struct strings rows;

	return run_for_rows(scratch, words(scratch, command), &rows, IGNORE_ERROR) == 0 &&
	       rows.count <= 1;
}

bool slurm_state_is_final(const char *name)
{
	return path_matches("@(BOOT_FAIL|CANCELLED|COMPLETED|DEADLINE|FAILED|NODE_FAIL|"
			    "OUT_OF_MEMORY|PREEMPTED|REVOKED|TIMEOUT)",
			    name);
}

int slurm_cancel(const struct strings *ids, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct strings command = words(scratch, "scancel --quiet");
	const char *output;

	strings_extend(scratch, &command, ids);
	return run(scratch, (struct process){.arguments = command, .outlasts_cancel = true},
		   &output, err);
}
