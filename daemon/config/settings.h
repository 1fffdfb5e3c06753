/* One job's settings. config/load.h fills them in, and nothing changes them afterwards. */
#pragma once

#include <stdint.h>

#include "base/text.h"

struct address {
	const char *url;  /* no final slash, except on a page; NULL when the source is turned off */
	bool built_in;    /* nobody asked for it, so it is skipped when it cannot be reached */
	bool is_projects; /* only the project's files name it */
	const char *origin; /* the flag, variable or file that names it; may be NULL */
};

struct addresses VEC(struct address);

enum sandbox_wish {
	SANDBOX_ON, /* the settings auto and require */
	SANDBOX_OFF,
};

/* The lab's cache, as its client sees it. */
struct lab_settings {
	const char *url;        /* no final slash; NULL when there is none */
	struct strings keys;    /* whose signatures are trusted */
	const char *token_file; /* NULL when there is none for this server */
	bool publish;
	bool is_named; /* a setting names a cache, or says that there is none */
};

/* How work is handed to Slurm. Each text is NULL where nothing sets it. */
struct slurm_settings {
	const char *build_on; /* the partition that compiles */
	const char *account, *qos, *time;
	struct strings options; /* further ones of sbatch's */
};

/* A project says that one of the extra indexes or find-links pages has this package. */
struct index_use {
	const char *url;     /* NULL for the public index, or whichever mirror stands for it */
	const char *package; /* normalised; NULL if the index serves any package */
	/* A lock found it there and pins it by hash, so a copy from elsewhere will do. */
	bool is_hint;
};

struct index_uses VEC(struct index_use);

struct settings {
	const char *home; /* absolute; all stored state is below it */
	struct address index;
	struct addresses extra_indexes;
	struct index_uses index_uses;
	struct strings public_indexes; /* hosts and URLs that the user says are not private */
	struct addresses find_links;   /* pages or folders, the latter as file:// URLs */
	struct address torch_index;
	struct address conda_channel;
	struct addresses conda_mirrors; /* asked in order for what the channel fails to give */
	const char *conda_ca_bundle, *conda_proxy; /* conda's own, for those alone; or NULL */
	struct addresses debian_mirrors;           /* tried in order */
	struct address nvidia_redist;
	struct strings cuda_homes;    /* where to look for a toolkit on this machine */
	bool names_cuda_homes;        /* a setting gives them, and they were not just found */
	struct strings allow_hosts;   /* when not empty, any other host is unreachable */
	const char *ca_bundle;        /* NULL for the system's */
	struct strings trusted_hosts; /* HOST[:PORT], whose certificates are not checked */
	const char *proxy;            /* NULL leaves it to the usual variables */
	bool offline;
	bool anonymous; /* no login is sent to any source, whatever the settings and netrc hold */
	size_t jobs;    /* compilers at a time; 0 goes by cores and free memory */
	enum sandbox_wish sandbox;
	struct slurm_settings slurm;
	struct lab_settings lab;
	int64_t max_size; /* of what the home keeps, in bytes; 0 for no cap */
};
