/* Private to manifests/: the manifests in a project, and what their names say they are for. */
#pragma once

#include "project/readers/reader.h"

enum manifest_use {
	USE_MAIN,
	USE_FEATURE,  /* its name has an unknown word, such as "train" */
	USE_OPTIONAL, /* it is read only if nothing else asks for a package */
	USE_OTHER,    /* it is never read */
};

enum manifest_hardware {
	HARDWARE_ANY,
	HARDWARE_CPU,
	HARDWARE_GPU,
};

struct manifest_file {
	const char *path;
	enum manifest_kind kind;
	enum manifest_use use;
	enum manifest_hardware hardware;
	long cuda;          /* 118 for 11.8; 0 if the name has none */
	const char *reason; /* why it would be passed over; NULL for USE_MAIN */
	bool is_auxiliary; /* in a folder such as docker/, and not at the top or in requirements/ */
	bool is_foreign;   /* in the folder of an example or a sub-project */
	size_t mention;    /* its place among the documented files; SIZE_MAX if it has none */
	bool is_chosen;
};

struct manifest_files VEC(struct manifest_file);

/* In the order of their paths. */
struct manifest_files manifest_files_find(struct arena *arena, const struct project_tree *tree,
					  const struct strings *documented);
