#include "compat/detect.h"

#include <gnu/libc-version.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/file.h"
#include "base/process.h"
#include "compat/probe.h"
#include "formats/binary/elf.h"
#include "formats/text/encoding.h"

enum {
	LD_CACHE_LIMIT = 64 << 20
};

static const struct {
	const char *name;
	struct probe (*run)(struct arena *arena, const char *root);
} methods[] = {
	{"nvml", probe_nvml},
	{"cuda", probe_cuda},
	{"nvidia-smi", probe_smi},
};

static const struct {
	const char *submit, *job_variable;
} schedulers[] = {
	{"sbatch", "SLURM_JOB_ID"},
	{"qsub", "PBS_JOBID"},
	{"qsub", "JOB_ID"}, /* Grid Engine */
	{"bsub", "LSB_JOBID"},
};

static const char *const state_names[] = {
	[DETECTED_GPU] = "ok",
	[DETECTED_NO_GPU] = "no-gpu",
	[DETECTED_DRIVER_MISSING] = "driver-missing",
	[DETECTED_DRIVER_BROKEN] = "driver-broken",
	[DETECTED_DRIVER_MISMATCH] = "driver-mismatch",
};

static bool is_login_node(struct arena *arena)
{
	bool can_submit = false;

	for (size_t i = 0; i < COUNT_OF(schedulers); i++) {
		if (getenv(schedulers[i].job_variable))
			return false;
		can_submit = can_submit || process_find(arena, schedulers[i].submit);
	}
	return can_submit;
}

const char *detect_machine(struct arena *arena)
{
	struct utsname system;

	return uname(&system) == 0 ? arena_strdup(arena, system.machine) : "unknown";
}

static const char *system_root(void)
{
	const char *moved = getenv("ENVD_SYSROOT");

	return moved && *moved ? moved : "/";
}

/* Drops names that are not text, which is what NVML gives under WSL with driver 555. */
static struct probe with_only_text(struct arena *arena, struct probe probe)
{
	const struct gpus found = probe.gpus;

	probe.gpus = (struct gpus){0};
	VEC_EACH(gpu, &found) {
		if (gpu->name && !utf8_is_printable(gpu->name))
			gpu->name = NULL;
		if (gpu->name || gpu->capability || gpu->pci_id)
			VEC_PUSH(arena, &probe.gpus, *gpu);
	}
	if (probe.state == DETECTED_GPU && found.count && !probe.gpus.count)
		return probe_fault(DETECTED_DRIVER_BROKEN, "the GPU's name is not text");
	if (probe.evidence)
		probe.evidence = text_decode(arena, slice_of(probe.evidence));
	return probe;
}

/* The first method that sees a GPU, or else the gravest complaint. */
static struct probe ask_driver(struct arena *arena, const char *root, const char **method)
{
	struct probe gravest = probe_silent();

	for (size_t i = 0; i < COUNT_OF(methods); i++) {
		const struct probe probe = with_only_text(arena, methods[i].run(arena, root));

		if (probe.state == DETECTED_GPU) {
			*method = methods[i].name;
			return probe;
		}
		if (probe.state > gravest.state)
			gravest = probe;
	}
	return gravest;
}

/*
 * When the driver names no GPU, the kernel's files tell whether there is a card that it should have
 * named.
 */
static struct probe weigh_complaint(const struct probe *complaint, struct probe kernel)
{
	if (complaint->state > DETECTED_DRIVER_MISSING) {
		kernel.state = complaint->state;
		kernel.evidence = complaint->evidence;
	} else if (complaint->state == DETECTED_DRIVER_MISSING && kernel.state == DETECTED_GPU) {
		kernel.state = DETECTED_DRIVER_BROKEN;
		kernel.evidence = complaint->evidence;
	} else if (kernel.state == DETECTED_NO_GPU) {
		kernel.driver = NULL;
	}
	return kernel;
}

void detect_host(struct arena *arena, struct detection *out)
{
	const char *root = system_root(), *method = NULL, *glibc = gnu_get_libc_version();
	struct probe found = ask_driver(arena, root, &method);

	if (found.state != DETECTED_GPU) {
		found = weigh_complaint(&found, with_only_text(arena, probe_kernel(arena, root)));
		method = found.gpus.count ? "kernel" : NULL;
	} else if (!found.driver) {
		found.driver = probe_kernel(arena, root).driver;
	}
	*out = (struct detection){
		.host = {.machine = detect_machine(arena),
			 .glibc = glibc_is_valid(glibc) ? glibc : NULL,
			 .driver = found.driver,
			 .driver_cuda = found.cuda,
			 .gpus = found.gpus},
		.state = found.state,
		.method = method,
		.evidence = found.evidence,
		.login_node = is_login_node(arena),
	};
}

bool detect_cuda_starts(struct arena *arena)
{
	return probe_cuda(arena, system_root()).state == DETECTED_GPU;
}

const char *detect_driver_without_plain_name(struct arena *arena)
{
	const char *in_wsl = path_join(arena, system_root(), WSL_FOLDER "/libcuda.so.1");
	struct strings paths;
	struct slice cache;

	/* WSL's libcuda.so is a copy and no link, so ldconfig does not list it. */
	if (path_exists(in_wsl))
		return in_wsl;
	cache = file_read_or_empty(arena, path_join(arena, system_root(), "etc/ld.so.cache"),
				   LD_CACHE_LIMIT);
	if (ld_cache_find(arena, cache, "libcuda.so").count)
		return NULL;
	paths = ld_cache_find(arena, cache, "libcuda.so.1");
	return paths.count ? paths.items[0] : NULL;
}

void detection_to_json(struct arena *arena, const struct detection *detection, cJSON *object)
{
	host_to_json(arena, &detection->host, cJSON_AddObjectToObject(object, "host"));
	json_put(object, "state", state_names[detection->state]);
	json_put(object, "method", detection->method);
	json_put(object, "evidence", detection->evidence);
	cJSON_AddBoolToObject(object, "login_node", detection->login_node);
}

int detection_from_json(struct arena *arena, const cJSON *object, struct detection *out,
			struct error *err)
{
	const char *state = json_string_or(object, "state", "");

	for (size_t i = 0; i < COUNT_OF(state_names); i++) {
		if (!text_equal(state, state_names[i]))
			continue;
		out->state = (enum detection_state)i;
		out->method = arena_strdup(arena, json_string(object, "method"));
		out->evidence = arena_strdup(arena, json_string(object, "evidence"));
		out->login_node = json_flag(object, "login_node");
		return host_from_json(arena, object, &out->host, err);
	}
	return error_input(err, "'%s' is not a state of detection", state);
}
