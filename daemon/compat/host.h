/*
 * The machine, or the fleet of machines, that a plan is for. A host is a plain value whose strings
 * belong to an arena.
 */
#pragma once

#include "base/json.h"
#include "db/capability.h"
#include "db/matrix.h"

struct gpu {
	const char *name;   /* NULL when only the capability was given */
	int capability;     /* 0 only in a detection that host_complete() has not seen */
	const char *pci_id; /* four hex digits, where detection had nothing better; else NULL */
};

struct gpus VEC(struct gpu);

struct host {
	const char *machine;      /* "x86_64" */
	const char *glibc;        /* NULL when unknown, which constrains nothing */
	const char *newest_glibc; /* of a fleet whose machines differ in it; else NULL */
	const char *driver;       /* NULL when unknown too */
	/* The CUDA version that the driver reports, where that is more than its number implies. */
	const char *driver_cuda;
	struct gpus gpus;      /* empty for the CPU */
	bool is_cpu_by_choice; /* --cpu was given, so GPUs that are found later stay unused */
};

/* Fills an empty object: the "host" of `detect --json`. */
void host_to_json(struct arena *arena, const struct host *host, cJSON *object);
/* Takes that object, or one that holds it as "host". A GPU may lack its name or its capability. */
int host_from_json(struct arena *arena, const cJSON *object, struct host *out, struct error *err);
/* The same from a file, in any encoding. */
int host_read(struct arena *arena, const char *path, struct host *out, struct error *err);

/*
 * Adds a member to a fleet, which starts zeroed: every architecture once, and the lowest driver
 * and glibc. Fails if the machines differ.
 */
int host_join(struct arena *arena, struct host *fleet, const struct host *member,
	      struct error *err);

/* Ascending, without repeats. */
struct capabilities host_capabilities(struct arena *arena, const struct host *host);

/* Whether a plan for the one is a plan for the other. The GPUs' names do not count. */
bool hosts_are_alike(const struct host *a, const struct host *b);
/* A name for it: "RTX A5000", "V100+sm_90" or "cpu". */
NEVER_NULL const char *host_name(struct arena *arena, const struct host *host);

/* Whether the text has the form of a driver's version ("470", "470.82.01") or of glibc's. */
bool driver_is_valid(const char *text);
bool glibc_is_valid(const char *text);

/* gpu_name.c: GPU names, as people type them and as messages show them. */

/*
 * Takes "3090", "rtx a5000", "RTX3090Ti" or "A100-SXM4-40GB", and also "sm_86" or "8.6", for which
 * the result has no name. A name that is unknown, or that fits GPUs of different capabilities,
 * is STATUS_USAGE, with the candidates listed.
 */
int gpu_from_name(struct arena *arena, const struct matrix *matrix, const char *typed,
		  struct gpu *out, struct error *err);

/* To follow "the": "RTX A5000" for "NVIDIA RTX A5000", and "sm_86 GPU" for one with no name. */
NEVER_NULL const char *gpu_label(struct arena *arena, const struct gpu *gpu);
