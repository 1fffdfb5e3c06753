/* Gathers each use of a module or a name, and keeps the strongest. */
#pragma once

#include "project/code_file.h"

struct finding {
	const char *name;
	const char *path; /* of an absent module */
	const struct code_file *file;
	uint32_t line;
	enum reach reach;
	bool in_function;
};

struct finding_set {
	struct map by_name;
	struct VEC(struct finding *) all;
};

/* Start with only `arena` set. */
struct code_findings {
	struct arena *arena;
	struct finding_set imports, names, absent, loaders;
	struct map assigned_names; /* what the code itself puts into other modules */
	struct strings import_roots, assumed_roots;
};

/* Copies the strings that it keeps. */
void findings_add(struct code_findings *findings, struct finding_set *set, struct finding finding);
/* Fills the lists of `out`, in `arena`. */
void findings_report(const struct code_findings *findings, struct arena *arena,
		     struct project_code *out);
