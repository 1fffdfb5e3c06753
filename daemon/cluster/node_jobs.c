#include "cluster/node_jobs.h"

#include <poll.h>
#include <sys/param.h>

#include "base/file.h"
#include "cluster/slurm.h"
#include "defaults.h"
#include "store/usage.h"

#define TASK_NAME "task.json"
#define ANSWER_NAME "answer.json"
#define LOG_NAME "log"

enum {
	FILE_LIMIT = 256 << 20,
	TICK_MS = 200,
	/* Slurm is asked less and less often, since a whole cluster shares its controller. */
	LEAST_ASKING_MS = 500,
	MOST_ASKING_MS = 15 * 1000,
	OUT_OF_REACH_MS = 10 * 60 * 1000,
	/* NFS may take this long to show a file that another machine has written. */
	SHARED_DISK_MS = 60 * 1000,
	LOG_LINES = 10,
};

struct submitted {
	struct node_job *job;
	const char *folder, *id;
	struct slurm_state state; /* as it was last told to the user */
	const char *label;        /* of its line of progress, or NULL */
	int64_t since;            /* when it came into that state */
	bool has_ended;
};

struct batch {
	struct arena *arena;
	const struct settings *settings;
	const struct reporter *reporter;
	struct VEC(struct submitted) jobs;
};

static void add_option(struct arena *arena, struct strings *words, const char *name,
		       const char *value)
{
	if (value)
		VEC_PUSH(arena, words, arena_printf(arena, "--%s=%s", name, value));
}

/* The node reads the same variables and config files, but would not see this command's flags. */
static struct strings node_command(const struct batch *batch, const char *folder)
{
	const struct settings *settings = batch->settings;
	struct arena *arena = batch->arena;
	struct strings words = {0};

	VEC_PUSH(arena, &words, path_absolute(arena, "/proc/self/exe"));
	VEC_PUSH(arena, &words, "slurm-job");
	VEC_PUSH(arena, &words, folder);
	VEC_PUSH(arena, &words, "--offline");
	add_option(arena, &words, "home", settings->home);
	add_option(arena, &words, "cache-server", "none");
	add_option(arena, &words, "sandbox", settings->sandbox == SANDBOX_OFF ? "off" : "auto");
	add_option(arena, &words, "jobs",
		   settings->jobs ? arena_printf(arena, "%zu", settings->jobs) : NULL);
	add_option(arena, &words, "cuda-home",
		   settings->cuda_homes.count ? strings_join(arena, &settings->cuda_homes, ":")
					      : NULL);
	return words;
}

/* Of two options that set one thing sbatch takes the later, so the user's come last. */
static struct strings sbatch_options(const struct batch *batch, const struct node_job *job,
				     const char *folder)
{
	const struct slurm_settings *slurm = &batch->settings->slurm;
	struct arena *arena = batch->arena;
	/* A job that Slurm put back into the queue would hide that it had been pre-empted. */
	struct strings words =
		strings_split(arena, "--nodes=1 --ntasks=1 --no-requeue --output=" LOG_NAME, " ");

	add_option(arena, &words, "job-name", arena_printf(arena, "envd: %s", job->purpose));
	add_option(arena, &words, "chdir", folder);
	add_option(arena, &words, "partition", job->partition);
	strings_extend(arena, &words, &job->options);
	add_option(arena, &words, "account", slurm->account);
	add_option(arena, &words, "qos", slurm->qos);
	add_option(arena, &words, "time",
		   slurm->time || getenv("SBATCH_TIMELIMIT") ? slurm->time : job->usual_time);
	strings_extend(arena, &words, &slurm->options);
	return words;
}

static int submit(struct batch *batch, struct node_job *job, struct error *err)
{
	struct arena *arena = batch->arena;
	struct submitted new = {.job = job, .state = {.name = "", .reason = "", .node = ""}};
	cJSON *task = json_copy(arena, job->task);
	struct strings options, command;

	json_put(task, "envd", ENVD_VERSION);
	if (cancel_check(err) < 0 ||
	    scratch_make(arena, batch->settings->home, "job", &new.folder, err) < 0 ||
	    file_publish(path_join(arena, new.folder, TASK_NAME),
			 slice_of(json_compact(arena, task)), err) < 0)
		return -1;
	options = sbatch_options(batch, job, new.folder);
	command = node_command(batch, new.folder);
	if (slurm_submit(arena, &options, &command, &new.id, err) < 0) {
		if (!*err->advice)
			error_advice(err, "--account, --qos, --time and --sbatch-option give a job "
					  "what the cluster asks for.");
		return error_context(err, "cannot submit the job to %s", job->purpose);
	}
	report_note(batch->reporter, "submitted job %s to the partition %s, to %s", new.id,
		    job->partition, job->purpose);
	VEC_PUSH(arena, &batch->jobs, new);
	return 0;
}

static void end_progress(const struct batch *batch, struct submitted *each)
{
	if (each->label)
		report_progress(batch->reporter, each->label, PROGRESS_SECONDS, 1, 1);
	each->label = NULL;
}

static void take_state(struct batch *batch, struct submitted *each, const struct slurm_state *now)
{
	const bool is_pending = text_equal(now->name, "PENDING");
	struct arena *arena = batch->arena;

	if (is_pending && *now->reason && !text_equal(now->reason, each->state.reason))
		report_note(batch->reporter, "job %s is queued (%s)", each->id, now->reason);
	if (*now->node && !*each->state.node)
		report_note(batch->reporter, "job %s has started on %s", each->id, now->node);
	if (!text_equal(now->name, each->state.name)) {
		end_progress(batch, each);
		each->since = clock_ms();
		each->label = arena_printf(arena, "job %s %s", each->id,
					   is_pending ? "queued" : text_lower(arena, now->name));
	}
	each->state = (struct slurm_state){
		each->id, arena_strdup(arena, now->name), arena_strdup(arena, now->reason),
		*now->node ? arena_strdup(arena, now->node) : each->state.node};
}

static struct strings open_ids(struct arena *arena, const struct batch *batch)
{
	struct strings ids = {0};

	VEC_EACH(each, &batch->jobs)
		if (!each->has_ended)
			VEC_PUSH(arena, &ids, each->id);
	return ids;
}

static int ask_slurm(struct batch *batch, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const struct strings ids = open_ids(scratch, batch);
	struct slurm_states states;

	if (slurm_ask_states(scratch, &ids, &states, err) < 0)
		return -1;
	VEC_EACH(each, &batch->jobs) {
		/* One that Slurm has forgotten has ended, and only its answer can say how. */
		struct slurm_state now = {each->id, "COMPLETED", "", ""};

		VEC_EACH(state, &states)
			if (text_equal(state->id, each->id))
				now = *state;
		if (!each->has_ended)
			take_state(batch, each, &now);
	}
	return 0;
}

/* The folder is listed, since NFS remembers for a while that a name was not there. */
static const cJSON *read_answer(const struct batch *batch, const struct submitted *each)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const struct strings names = folder_names(scratch, each->folder);
	cJSON *answer;

	if (!strings_contain(&names, ANSWER_NAME) ||
	    json_parse(batch->arena,
		       file_read_or_empty(scratch, path_join(scratch, each->folder, ANSWER_NAME),
					  FILE_LIMIT),
		       &answer, IGNORE_ERROR) < 0)
		return NULL;
	return answer;
}

static const char *end_of_log(struct arena *arena, const char *folder)
{
	struct strings lines = strings_split(
		arena,
		file_read_or_empty(arena, path_join(arena, folder, LOG_NAME), FILE_LIMIT).data,
		"\n");

	if (lines.count > LOG_LINES)
		lines = (struct strings){.items = lines.items + lines.count - LOG_LINES,
					 .count = LOG_LINES};
	return lines.count ? strings_join(arena, &lines, "\n") : "It left no output.";
}

/* Returns whether it was Slurm that ended the job. The node's own answer then says only
 * "cancelled". */
static bool blame_slurm(const struct submitted *each, struct error *err)
{
	static const struct {
		const char *state;
		enum cause cause;
		const char *fate, *advice;
	} endings[] = {
		{"CANCELLED", CAUSE_SLURM_CANCELLED, "was cancelled", "Give the command again."},
		{"PREEMPTED", CAUSE_SLURM_PREEMPTED, "was pre-empted",
		 "Give the command again, or choose a --qos or a partition that is not "
		 "pre-empted."},
		{"TIMEOUT", CAUSE_SLURM_TIMEOUT, "ran out of time",
		 "Give it longer, as with --time 2:00:00."},
		{"DEADLINE", CAUSE_SLURM_TIMEOUT, "could not end by its deadline",
		 "Give it a later one."},
		{"OUT_OF_MEMORY", CAUSE_OUT_OF_MEMORY, "ran out of memory",
		 "Give it more, as with --sbatch-option=--mem=32G, or compile less at once with "
		 "--jobs."},
		{"@(NODE|BOOT)_FAIL", CAUSE_SLURM_FAILED, "lost its node",
		 "Give the command again."},
	};

	for (size_t i = 0; i < COUNT_OF(endings); i++) {
		if (!path_matches(endings[i].state, each->state.name))
			continue;
		error_set(err, STATUS_LOCAL, endings[i].cause, "Slurm job %s, to %s, %s", each->id,
			  each->job->purpose, endings[i].fate);
		error_advice(err, "%s Finished downloads and builds are kept.", endings[i].advice);
		return true;
	}
	return false;
}

static void blame_silence(const struct batch *batch, const struct submitted *each,
			  struct error *err)
{
	error_set(err, STATUS_LOCAL, CAUSE_SLURM_FAILED,
		  "Slurm job %s, to %s, ended with no answer\n%s", each->id, each->job->purpose,
		  end_of_log(batch->arena, each->folder));
	error_advice(err,
		     "The nodes have to see this envd (%s) and its home (%s) at the same paths.",
		     path_absolute(batch->arena, "/proc/self/exe"), batch->settings->home);
}

static void adopt_answer(const struct batch *batch, struct node_job *job)
{
	const cJSON *failure = json_get(job->answer, "failure"),
		    *warnings = json_get(job->answer, "warnings"), *warning;

	job->has_failed = failure;
	cJSON_ArrayForEach(warning, warnings)
		report_warning(batch->reporter, json_string_or(warning, "code", ""), "%s",
			       json_string_or(warning, "message", ""));
	if (!failure)
		return;
	error_set(&job->error, (enum status)json_integer(failure, "status"),
		  (enum cause)json_integer(failure, "cause"), "%s",
		  json_string_or(failure, "message", ""));
	error_advice(&job->error, "%s", json_string_or(failure, "advice", ""));
	error_fix(&job->error, "%s", json_string_or(failure, "fix", ""));
}

/* A success needs no word from Slurm. After a failure, only Slurm can say whether it was the cause.
 */
static void look_for_end(const struct batch *batch, struct submitted *each)
{
	struct node_job *job = each->job;
	bool has_succeeded;

	if (!job->answer)
		job->answer = read_answer(batch, each);
	has_succeeded = job->answer && !json_get(job->answer, "failure");
	if (!has_succeeded && !slurm_state_is_final(each->state.name))
		return;
	if (!has_succeeded && blame_slurm(each, &job->error)) {
		job->answer = NULL;
		job->has_failed = true;
	} else if (job->answer) {
		adopt_answer(batch, job);
	} else if (!disk_may_be_shared(each->folder) || clock_ms() - each->since > SHARED_DISK_MS) {
		blame_silence(batch, each, &job->error);
		job->has_failed = true;
	} else {
		return;
	}
	each->has_ended = true;
	end_progress(batch, each);
}

static int wait_for_all(struct batch *batch, struct error *err)
{
	const int64_t start = clock_ms();
	int64_t asked = 0, answered = start;

	for (size_t open = batch->jobs.count; open;) {
		const int64_t now = clock_ms();

		if (now - asked >= MIN(MAX((now - start) / 10, LEAST_ASKING_MS), MOST_ASKING_MS)) {
			asked = now;
			if (ask_slurm(batch, err) == 0)
				answered = now;
			else if (now - answered > OUT_OF_REACH_MS)
				return -1;
		}
		poll(NULL, 0, TICK_MS);
		if (cancel_check(err) < 0)
			return -1;
		VEC_EACH(each, &batch->jobs) {
			if (each->has_ended)
				continue;
			look_for_end(batch, each);
			open -= each->has_ended;
			if (each->label)
				report_progress(batch->reporter, each->label, PROGRESS_SECONDS,
						(clock_ms() - each->since) / 1000, 0);
		}
	}
	return 0;
}

static void cancel_the_rest(struct batch *batch)
{
	const struct strings ids = open_ids(batch->arena, batch);
	const char *list = strings_join(batch->arena, &ids, " ");
	struct error err;

	VEC_EACH(each, &batch->jobs)
		end_progress(batch, each);
	if (!ids.count)
		return;
	if (slurm_cancel(&ids, &err) == 0)
		report_note(batch->reporter, "cancelled job%s %s", ids.count > 1 ? "s" : "", list);
	else
		report_warning(batch->reporter, cause_name(err.cause),
			       "jobs are left in the queue; end them with 'scancel %s': %s", list,
			       err.message);
}

int node_jobs_run(struct arena *arena, const struct settings *settings,
		  const struct reporter *reporter, const struct node_jobs *jobs, struct error *err)
{
	struct batch batch = {arena, settings, reporter, {0}};
	int result = 0;

	VEC_EACH(job, jobs)
		if (result == 0)
			result = submit(&batch, *job, err);
	if (result == 0)
		result = wait_for_all(&batch, err);
	cancel_the_rest(&batch);
	return result;
}

int node_job_read_task(struct arena *arena, const char *folder, cJSON **out, struct error *err)
{
	struct slice text;

	if (file_read(arena, path_join(arena, folder, TASK_NAME), FILE_LIMIT, &text, err) < 0 ||
	    json_parse(arena, text, out, err) < 0) {
		error_reclassify(err, STATUS_USAGE, CAUSE_BAD_INPUT);
		return error_context(err, "'%s' holds no task of envd's", folder);
	}
	/* Tasks and answers are no released format, and name causes by number. */
	if (!text_equal(json_string(*out, "envd"), ENVD_VERSION))
		return error_input(err, "the task is from envd %s, and this node has " ENVD_VERSION,
				   json_string_or(*out, "envd", "?"));
	return 0;
}

int node_job_write_answer(struct arena *arena, const char *folder, cJSON *answer,
			  const struct error *failure, struct error *err)
{
	if (failure) {
		cJSON *object = cJSON_AddObjectToObject(answer, "failure");

		cJSON_AddNumberToObject(object, "status", failure->status);
		cJSON_AddNumberToObject(object, "cause", failure->cause);
		json_put(object, "message", failure->message);
		json_put(object, "advice", failure->advice);
		json_put(object, "fix", failure->fix);
	}
	return file_publish(path_join(arena, folder, ANSWER_NAME),
			    slice_of(json_compact(arena, answer)), err);
}
