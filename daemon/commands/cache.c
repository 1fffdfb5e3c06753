#include <sys/utsname.h>

#include "commands/cache_verbs.h"
#include "net/cache_client.h"

static const struct job_verb verbs[] = {
	{"status", cache_status, "", 0, 0},
	{"gc", cache_gc, " [--max-size SIZE]", 0, 0},
	{"verify", cache_verify, "", 0, 0},
	{"pin", cache_pin, " NAME [--lock FILE]", 1, 1},
	{"unpin", cache_unpin, " NAME", 1, 1},
	{"join", cache_join, " URL --key KEY [--token-file FILE]", 1, 1},
	{"leave", cache_leave, "", 0, 0},
	{"distrust", cache_distrust, " KEY", 1, 1},
	{"warm", cache_warm, "", 0, SIZE_MAX},
	{"pin-lab", cache_pin_in_lab, " NAME [--lock FILE]", 1, 1},
	{"unpin-lab", cache_unpin_in_lab, " NAME", 1, 1},
	{0},
};

int cache_open(struct job *job, struct error *err)
{
	if (context_open(job->context, err) < 0)
		return -1;
	context_open_sources(job->context, detect_machine(job->arena));
	return 0;
}

int cache_require_lab(struct job *job, struct error *err)
{
	struct cache_server_facts facts;

	if (!job->context->settings.lab.url) {
		error_input(err, "you have not joined a lab's cache");
		return error_advice(err, "Run 'envd cache join URL --key KEY', or name one with "
					 "--cache-server.");
	}
	if (cache_client_describe(job->arena, job->context->catalog->http, &facts, err) < 0)
		return error_context(err, "cannot use the lab's cache");
	return 0;
}

bool cache_ask_lab(struct job *job, struct cache_server_facts *out)
{
	struct http *http = job->context->catalog->http;
	struct error why;

	if (!cache_client_is_usable(http))
		return false;
	if (cache_client_describe(job->arena, http, out, &why) == 0)
		return true;
	cache_client_give_up(http, &why);
	return false;
}

int command_cache(struct job *job, struct error *err)
{
	return job_run_verb(job, "cache", verbs, err);
}
