#include "compat/choose.h"

#include "compat/dotted.h"
#include "compat/host.h"
#include "compat/rules.h"

#define HOW_TO_DESCRIBE "--gpu NAME (with --driver VERSION), or --host FILE"

static void identify_by_pci_id(const struct gpu_models *models, struct gpu *gpu)
{
	VEC_EACH(model, models) {
		if (!strings_contain(&model->pci_ids, gpu->pci_id))
			continue;
		gpu->capability = model->capability;
		gpu->name = gpu->name ? gpu->name : model->name;
		gpu->pci_id = NULL;
		return;
	}
}

static struct gpu complete_gpu(struct arena *arena, const struct matrix *matrix, struct gpu gpu)
{
	struct gpu named;

	if (!gpu.capability && gpu.pci_id)
		identify_by_pci_id(&matrix->gpus, &gpu);
	if (!gpu.capability && gpu.name &&
	    gpu_from_name(arena, matrix, gpu.name, &named, IGNORE_ERROR) == 0)
		gpu.capability = named.capability;
	return gpu;
}

static void complete_driver(struct arena *arena, const struct matrix *matrix, struct host *host)
{
	const char *reported = host->driver_cuda, *implied;

	if (!reported)
		return;
	/* Where several branches report the same CUDA version, the oldest is the safe guess. */
	for (size_t i = 0; !host->driver && i < matrix->drivers.count; i++) {
		const struct driver_branch *row = &matrix->drivers.items[i];

		if (dotted_compare_minors(row->cuda, reported) >= 0 ||
		    i + 1 == matrix->drivers.count)
			host->driver = arena_printf(arena, "%d", row->branch);
	}
	host->driver_cuda = NULL;
	implied = driver_highest_cuda(matrix, host);
	if (!implied || dotted_compare_minors(reported, implied) > 0)
		host->driver_cuda = reported;
}

void host_complete(struct arena *arena, const struct matrix *matrix, struct host *host)
{
	struct gpus completed = {0};

	/* Into a new vector, since copies of a host share theirs. */
	VEC_EACH(gpu, &host->gpus)
		VEC_PUSH(arena, &completed, complete_gpu(arena, matrix, *gpu));
	host->gpus = completed;
	complete_driver(arena, matrix, host);
}

int detection_check(struct arena *arena, const struct detection *detection, struct error *err)
{
	const struct gpus *cards = &detection->host.gpus;
	const char *card =
		cards->count && cards->items->name ? gpu_label(arena, cards->items) : "NVIDIA card";
	const char *problem = "does not work", *remedy = "Once `nvidia-smi` works, try again.";

	if (detection->state == DETECTED_GPU || detection->state == DETECTED_NO_GPU)
		return 0;
	if (detection->state == DETECTED_DRIVER_MISSING) {
		problem = "is missing";
		remedy = "Install NVIDIA's driver or, in a container, pass the GPU in.";
	} else if (detection->state == DETECTED_DRIVER_MISMATCH) {
		problem = "does not match its kernel module";
		remedy = "This follows an upgrade of the driver: reboot.";
	}
	error_set(err, STATUS_PROBLEM, CAUSE_DRIVER_BROKEN,
		  "the driver of this machine's %s %s\nThe evidence: %s.", card, problem,
		  detection->evidence ? detection->evidence : "none was recorded");
	return error_advice(err, "%s To plan without it, pass " HOW_TO_DESCRIBE ", or --cpu.",
			    remedy);
}

bool host_options_describe(const struct host_options *options)
{
	return options->files.count || options->gpus.count || options->nodes.count;
}

static int check_options(const struct host_options *options, struct error *err)
{
	if (options->driver && !driver_is_valid(options->driver)) {
		error_input(err, "'%s' is not a driver version", options->driver);
		return error_advice(err,
				    "--driver takes what nvidia-smi shows as \"Driver Version\", "
				    "such as 470.82.01, not the CUDA version.");
	}
	if (options->glibc && !glibc_is_valid(options->glibc)) {
		error_input(err, "'%s' is not a glibc version", options->glibc);
		return error_advice(err, "--glibc takes what `ldd --version` shows, such as 2.31.");
	}
	if (options->cpu && options->gpus.count) {
		error_input(err, "'--cpu' and '--gpu' contradict each other");
		return error_advice(err, "To give each a set of its own in one lock, add --each.");
	}
	return 0;
}

static int check_driver_knows(struct arena *arena, const struct matrix *matrix, const char *driver,
			      const struct gpu *gpu, struct error *err)
{
	const struct architecture *row = matrix_architecture(matrix, gpu->capability);

	if (!row || !driver)
		return 0;
	if (dotted_major(driver) < row->first_driver)
		return error_set(err, STATUS_PROBLEM, CAUSE_DRIVER_TOO_OLD,
				 "driver %s is too old for the %s\n"
				 "%s GPUs (%s) need driver %d or later.",
				 driver, gpu_label(arena, gpu), row->name,
				 capability_sm(arena, gpu->capability), row->first_driver);
	if (row->last_driver && dotted_major(driver) > row->last_driver)
		return error_set(err, STATUS_PROBLEM, CAUSE_DRIVER_TOO_NEW,
				 "driver %s no longer supports the %s\n"
				 "The last driver for %s GPUs (%s) is %d.",
				 driver, gpu_label(arena, gpu), row->name,
				 capability_sm(arena, gpu->capability), row->last_driver);
	return 0;
}

static int refuse_unidentified(struct arena *arena, const struct gpu *gpu, struct error *err)
{
	error_set(err, STATUS_USAGE, CAUSE_GPU_UNKNOWN,
		  "the compute capability of the %s is unknown", gpu_label(arena, gpu));
	return error_advice(err, "Give it with --gpu, as in --gpu 8.6.");
}

/* Each machine is held to its own driver: a fleet's lowest need not know its newest GPU. */
static int add_member(struct arena *arena, const struct matrix *matrix,
		      const struct host_options *options, struct host member, struct host *fleet,
		      struct error *err)
{
	if (options->driver) {
		member.driver = options->driver;
		member.driver_cuda = NULL;
	}
	if (options->cpu)
		member = (struct host){.machine = member.machine, .glibc = member.glibc};
	host_complete(arena, matrix, &member);
	VEC_EACH(gpu, &member.gpus) {
		if (!gpu->capability)
			return refuse_unidentified(arena, gpu, err);
		if (check_driver_knows(arena, matrix, member.driver, gpu, err) < 0)
			return -1;
	}
	return host_join(arena, fleet, &member, err);
}

static int add_described(struct arena *arena, const struct matrix *matrix,
			 const struct host_options *options, struct host *fleet, struct error *err)
{
	struct host_options for_files = *options;

	/* Beside --gpu, --driver describes those GPUs' machine and not these. */
	if (options->gpus.count)
		for_files.driver = NULL;
	VEC_EACH(path, &options->files) {
		struct host member;

		if (host_read(arena, *path, &member, err) < 0)
			return -1;
		if (add_member(arena, matrix, &for_files, member, fleet, err) < 0)
			return error_context(err, "in the host file '%s'", *path);
	}
	VEC_EACH(node, &options->nodes)
		if (add_member(arena, matrix, &for_files, *node, fleet, err) < 0)
			return -1;
	return 0;
}

/*
 * The GPUs of --gpu are taken to be in a machine like the host files' or, with none, like this one.
 */
static int add_named_gpus(struct arena *arena, const struct matrix *matrix,
			  const struct host *local, const struct host_options *options,
			  struct host *fleet, struct error *err)
{
	const struct host *like = fleet->machine ? fleet : local;
	struct host member = {.machine = like->machine, .glibc = like->glibc};

	VEC_EACH(name, &options->gpus) {
		struct gpu gpu;

		if (gpu_from_name(arena, matrix, *name, &gpu, err) < 0)
			return -1;
		VEC_PUSH(arena, &member.gpus, gpu);
	}
	return add_member(arena, matrix, options, member, fleet, err);
}

static int accept_no_gpu(const struct detection *detection, const struct host_options *options,
			 const struct reporter *reporter, struct error *err)
{
	if (options->driver) {
		error_input(err, "'--driver' was given, but no GPU was found or named");
		return error_advice(err, "Add --gpu NAME.");
	}
	if (detection->login_node) {
		error_set(err, STATUS_PROBLEM, CAUSE_NO_GPU,
			  "no GPU was found, and this looks like a cluster's login node\n"
			  "A plan for this machine would leave the GPUs of your jobs unused.");
		return error_advice(err, "Describe the compute nodes with " HOW_TO_DESCRIBE
					 " (from `envd detect --json` in a job), or pass --cpu.");
	}
	report_warning(reporter, "no-gpu",
		       "no NVIDIA GPU was found, so this plan is for the CPU; to plan for a GPU, "
		       "pass " HOW_TO_DESCRIBE ", and to silence this, --cpu");
	return 0;
}

static int add_detected(struct arena *arena, const struct matrix *matrix,
			const struct detection *detection, const struct host_options *options,
			const struct reporter *reporter, struct host *fleet, struct error *err)
{
	struct detection local = *detection;
	/* The cards are known, and the person has said which driver they will have. */
	const bool driver_replaced = options->driver && local.host.gpus.count;

	host_complete(arena, matrix, &local.host);
	if (!options->cpu && !driver_replaced && detection_check(arena, &local, err) < 0)
		return -1;
	if (!options->cpu && !local.host.gpus.count &&
	    accept_no_gpu(&local, options, reporter, err) < 0)
		return -1;
	return add_member(arena, matrix, options, local.host, fleet, err);
}

int host_choose(struct arena *arena, const struct matrix *matrix, const struct detection *detection,
		const struct host_options *options, const struct reporter *reporter,
		struct host *out, struct error *err)
{
	*out = (struct host){0};
	if (check_options(options, err) < 0 || add_described(arena, matrix, options, out, err) < 0)
		return -1;
	if (options->gpus.count &&
	    add_named_gpus(arena, matrix, &detection->host, options, out, err) < 0)
		return -1;
	if (out->machine && !out->gpus.count && !options->cpu)
		report_warning(reporter, "no-gpu", "no %s a GPU, so this plan is for the CPU",
			       options->files.count ? "host file names"
						    : "node of the partition has");
	if (!out->machine &&
	    add_detected(arena, matrix, detection, options, reporter, out, err) < 0)
		return -1;
	if (options->glibc) {
		out->glibc = options->glibc;
		out->newest_glibc = NULL;
	}
	out->is_cpu_by_choice = options->cpu;
	return 0;
}
