/*
 * drive_fetch '{"options": {...}, "threads": N, "steps": [{"do": "get", "url": ...}, ...]}'
 *
 * Configures one job, runs its steps, and prints what each gave as a JSON array. SIGINT cancels.
 */
#include <signal.h>
#include <stdio.h>

#include "base/error.h"
#include "base/thread.h"
#include "config/load.h"
#include "formats/binary/zip.h"
#include "net/http.h"
#include "net/page_cache.h"
#include "net/session.h"
#include "sources/git/git_source.h"

struct step {
	struct arena *arena;
	struct http *http;
	const cJSON *in;
	cJSON *out;
};

static struct http_request request_of(const struct step *step)
{
	return (struct http_request){
		.url = json_string(step->in, "url"),
		.accept = json_string(step->in, "accept"),
		.limit = (size_t)json_integer(step->in, "limit"),
		.forbidden_is_absent = json_flag(step->in, "forbidden_is_absent"),
	};
}

static int get(const struct step *step, struct error *err)
{
	const struct http_request request = request_of(step);
	struct http_page page;

	if ((json_get(step->in, "max_age")
		     ? page_cache_get(step->arena, step->http, &request,
				      json_integer(step->in, "max_age"), &page, err)
		     : http_get(step->arena, step->http, &request, &page, err)) < 0)
		return -1;
	cJSON_AddBoolToObject(step->out, "absent", page.absent);
	json_put(step->out, "body", page.body.data);
	json_put(step->out, "url", page.url);
	json_put(step->out, "type", page.content_type);
	return 0;
}

static int exists(const struct step *step, struct error *err)
{
	const struct http_request request = request_of(step);
	bool found;

	if (http_exists(step->http, &request, &found, err) < 0)
		return -1;
	cJSON_AddBoolToObject(step->out, "exists", found);
	return 0;
}

static void count_bytes(void *counter, int64_t added)
{
	*(int64_t *)counter += added;
}

static int download(const struct step *step, struct error *err)
{
	char sha256[SHA256_HEX_SIZE];
	int64_t counted = 0;
	const struct download wanted = {
		.url = json_string(step->in, "url"),
		.path = json_string(step->in, "path"),
		.sha256 = json_string(step->in, "sha256"),
		.prefix_bytes = json_integer(step->in, "prefix_bytes"),
		.label = "file",
		.on_bytes = count_bytes,
		.context = &counted,
	};

	if (http_download(step->http, &wanted, sha256, err) < 0)
		return -1;
	json_put(step->out, "sha256", sha256);
	cJSON_AddNumberToObject(step->out, "counted", (double)counted);
	return 0;
}

static int member(const struct step *step, struct error *err)
{
	const struct http_request request = request_of(step);
	struct remote_member found;

	if (remote_zip_read(step->arena, step->http, &request,
			    arena_printf(step->arena, "*%s", json_string(step->in, "suffix")),
			    &found, err) < 0)
		return -1;
	json_put_or_null(step->out, "name", found.name);
	json_put_or_null(step->out, "content", found.content.data);
	return 0;
}

static int unzip(const struct step *step, struct error *err)
{
	cJSON *members = cJSON_AddObjectToObject(step->out, "members");
	struct zip_entries entries;
	struct zip_source source;

	if (zip_open(step->arena, json_string(step->in, "path"), &source, err) < 0 ||
	    zip_list(step->arena, &source, &entries, err) < 0)
		return -1;
	VEC_EACH(entry, &entries) {
		struct slice content;

		if (zip_read(step->arena, &source, entry, 16 << 20, &content, err) < 0)
			return -1;
		json_put(members, entry->name,
			 arena_printf(step->arena, "%o %s", entry->mode,
				      sha256_of(step->arena, content)));
	}
	return 0;
}

static int git(const struct step *step, struct error *err)
{
	const char *folder = json_string(step->in, "folder"), *commit;
	struct git_source source;

	if (git_source_parse(step->arena, json_string(step->in, "url"), &source, err) < 0 ||
	    git_source_resolve(step->arena, step->http, &source, &commit, err) < 0)
		return -1;
	json_put(step->out, "commit", commit);
	json_put(step->out, "subdirectory", source.subdirectory);
	return folder ? git_source_export(step->http, source.url, commit, folder, err) : 0;
}

/* A built-in address is marked with a leading "?". */
static void put_addresses(const struct step *step, const char *key, const struct address *list,
			  size_t count)
{
	struct strings urls = {0};

	for (size_t i = 0; i < count; i++)
		if (list[i].url)
			VEC_PUSH(step->arena, &urls,
				 arena_printf(step->arena, "%s%s", list[i].built_in ? "?" : "",
					      list[i].url));
	json_put_strings(step->out, key, &urls);
}

static int show_settings(const struct step *step, struct error *err)
{
	const struct settings *settings = step->http->settings;

	(void)err;
	json_put(step->out, "home", settings->home);
	put_addresses(step, "index", &settings->index, 1);
	put_addresses(step, "extra", settings->extra_indexes.items, settings->extra_indexes.count);
	put_addresses(step, "links", settings->find_links.items, settings->find_links.count);
	put_addresses(step, "torch", &settings->torch_index, 1);
	put_addresses(step, "conda", &settings->conda_channel, 1);
	put_addresses(step, "debian", settings->debian_mirrors.items,
		      settings->debian_mirrors.count);
	put_addresses(step, "redist", &settings->nvidia_redist, 1);
	json_put_strings(step->out, "cuda_homes", &settings->cuda_homes);
	json_put_strings(step->out, "allow_hosts", &settings->allow_hosts);
	json_put_or_null(step->out, "ca_bundle", settings->ca_bundle);
	json_put_or_null(step->out, "proxy", settings->proxy);
	cJSON_AddBoolToObject(step->out, "offline", settings->offline);
	return 0;
}

static void put_error(cJSON *out, const struct error *err)
{
	cJSON_AddNumberToObject(out, "status", err->status);
	json_put(out, "code", cause_name(err->cause));
	json_put(out, "message", err->message);
	json_put(out, "advice", err->advice);
}

static int run_step(void *steps, size_t index, struct error *err)
{
	static const struct {
		const char *name;
		int (*run)(const struct step *, struct error *);
	} actions[] = {
		{"get", get},
		{"exists", exists},
		{"download", download},
		{"member", member},
		{"unzip", unzip},
		{"git", git},
		{"settings", show_settings},
	};
	AUTO_ARENA struct arena *arena = arena_new();
	struct step step = ((struct step *)steps)[index];

	step.arena = arena;
	for (size_t i = 0; i < COUNT_OF(actions); i++)
		if (text_equal(actions[i].name, json_string(step.in, "do")) &&
		    actions[i].run(&step, err) < 0)
			put_error(step.out, err);
	return 0;
}

static void on_interrupt(int number)
{
	(void)number;
	cancel_request();
}

int main(int argc, char **argv)
{
	AUTO_ARENA struct arena *arena = arena_new();
	const struct sigaction interrupt = {.sa_handler = on_interrupt};
	cJSON *results = cJSON_AddArrayToObject(json_new(arena), "results"), *job;
	struct VEC(struct step) steps = {0};
	struct given_settings given;
	struct settings settings;
	const cJSON *list, *in;
	struct http *http;
	struct error err;

	sigaction(SIGINT, &interrupt, NULL);
	if (argc != 2 || json_parse(arena, slice_of(argv[1]), &job, &err) < 0)
		return 2;
	if (given_settings_parse(arena, json_get(job, "options"), &given, &err) < 0 ||
	    settings_load(arena, &given, NULL, &settings, &err) < 0) {
		put_error(json_append(results), &err);
	} else {
		http = http_new(arena, &settings, NULL);
		list = json_get(job, "steps");
		cJSON_ArrayForEach(in, list)
			VEC_PUSH(arena, &steps,
				 (struct step){NULL, http, in, json_append(results)});
		parallel_for(steps.count, (size_t)json_integer(job, "threads"), run_step,
			     steps.items, &err);
	}
	puts(json_compact(arena, results));
	return 0;
}
