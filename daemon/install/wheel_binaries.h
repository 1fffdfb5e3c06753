/*
 * Reading the binaries of a set's wheels, after the fetch and before the prefix is touched. It
 * holds their GPU code to the host, and sees to the libraries of CUDA's that they need. torch and
 * the recipes' prebuilt wheels have stricter checks of their own (install/verify.h).
 */
#pragma once

#include "install/apply.h"
#include "install/context.h"
#include "plan/problem.h"

/* What lasts from one plan to the next. It starts zeroed. */
struct binary_search {
	struct binary_findings findings; /* for the next plan */
	struct strings ruled_out;        /* "NAME==VERSION", for each wheel that has been */
	struct strings given_up;         /* names of which no nearby release runs either */
};

/* One plan's wheels. */
struct binary_review {
	const struct context *context;
	struct application *apply;
	const struct host *host;
	const struct locked_set *earlier; /* may be NULL */
	struct binary_search *search;     /* NULL where no new plan can be made */
};

/* Returns an enum replan, or -1. With REPLAN_NONE, the spec has its preloads. */
int wheel_binaries_review(const struct binary_review *review, struct error *err);

/* wheel_libraries.c */

/* A wheel of the set that has GPU code, or needs CUDA. */
struct read_wheel {
	const struct fetch_item *item;
	struct wheel_code code;
	struct wheel_verdict by_row;
	enum gpu_code_need need;
};

struct read_wheels VEC(struct read_wheel);

/* Notes for the next plan each library that the set lacks, and returns whether any is news. */
bool wheel_libraries_find_lacking(const struct binary_review *review,
				  const struct read_wheels *wheels);
/* Warns of those that it still lacks, and lists those that have to be loaded for their packages. */
struct env_preloads wheel_libraries_finish(const struct binary_review *review,
					   const struct read_wheels *wheels);
