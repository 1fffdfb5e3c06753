#include "config/configure_sources.h"

#include "base/file.h"
#include "config/index_address.h"
#include "formats/web/url.h"

static int to_address(struct arena *arena, const struct choice *choice, const char *text,
		      struct address *out, struct error *err)
{
	const char *url =
		place_is_path(text) ? url_from_path(arena, choice_path(arena, choice, text)) : text;
	const char *files = map_get(&choice->files, text);
	size_t length = strlen(url);

	if (url_check_download(url, err) < 0)
		return choice_blame(choice, err);
	while (length > strlen("file:///") && url[length - 1] == '/')
		length--;
	*out = (struct address){.url = arena_strndup(arena, url, length),
				.built_in = choice->built_in,
				.is_projects = files,
				.origin = files ? files : choice->origin};
	return 0;
}

/* A page keeps its final slash: servers tell the two apart, and relative links depend on it. */
static int to_addresses(struct arena *arena, const struct choice *choice, bool are_pages,
			struct addresses *out, struct error *err)
{
	if (!choice || choice_is_none(choice))
		return 0;
	VEC_EACH(text, &choice->values) {
		struct address address = {.url = ""};

		if (to_address(arena, choice, *text, &address, err) < 0)
			return -1;
		if (are_pages && text_ends(*text, "/") && text_starts(address.url, "http"))
			address.url = arena_printf(arena, "%s/", address.url);
		VEC_PUSH(arena, out, address);
	}
	return 0;
}

int choice_to_address(struct arena *arena, const struct choice *choice, struct address *out,
		      struct error *err)
{
	return !choice || choice_is_none(choice)
		       ? 0
		       : to_address(arena, choice, choice->values.items[0], out, err);
}

/* no-index turns off each index that is not given somewhere stronger. */
static const struct choice *find_index(const struct choices *choices, const char *key,
				       bool no_index)
{
	const struct choice *choice = choices_find(choices, key);

	return choice && no_index && choices_find(choices, "no-index") < choice ? NULL : choice;
}

static int add_extra_index(struct arena *arena, const struct choice *choice, const char *text,
			   struct settings *out, struct error *err)
{
	struct address index = {.url = ""};

	if (to_address(arena, choice, text, &index, err) < 0)
		return -1;
	if (index_is_retired(index.url))
		return 0;
	/* Of two spellings, one may have the login. */
	for (size_t i = 0; i <= out->extra_indexes.count; i++) {
		struct address *known = i ? &out->extra_indexes.items[i - 1] : &out->index;

		if (!index_is_same(known->url, index.url))
			continue;
		if (!url_credentials(arena, known->url))
			known->url = index.url;
		known->is_projects &= index.is_projects;
		return 0;
	}
	VEC_PUSH(arena, &out->extra_indexes, index);
	return 0;
}

/*
 * They add up from every place, down to the first "none". If one list replaced another, naming
 * PyTorch's index in a project would drop the lab's, and let its names come from the public one.
 * For the same reason, uv's main index is kept where pip's takes its place.
 */
static int choose_extra_indexes(const struct choices *choices, bool no_index, struct settings *out,
				struct error *err)
{
	const struct choice *last = no_index ? choices_find(choices, "no-index") : NULL;
	const struct choice *first = choices_find(choices, "index-url");
	bool wants_uvs = first && text_equal(first->program, "pip");

	VEC_EACH(choice, choices) {
		const bool is_uvs = wants_uvs && text_equal(choice->key, "index-url") &&
				    text_equal(choice->program, "uv");

		if (choice == last)
			break;
		wants_uvs &= !is_uvs;
		if (!text_equal(choice->key, "extra-index-url") &&
		    (!is_uvs || index_is_default(choice->values.items[0])))
			continue;
		VEC_EACH(text, &choice->values) {
			if (text_equal(*text, "none"))
				return 0;
			if (add_extra_index(choices->arena, choice, *text, out, err) < 0)
				return -1;
		}
	}
	return 0;
}

/* The values that every place gives, down to the first "none". */
static struct strings all_values(const struct choices *choices, const char *key)
{
	struct strings values = {0};

	VEC_EACH(choice, choices) {
		if (!text_equal(choice->key, key))
			continue;
		VEC_EACH(value, &choice->values) {
			if (text_equal(*value, "none"))
				return values;
			strings_add_once(choices->arena, &values, *value);
		}
	}
	return values;
}

static int choose_conda_channel(const struct choices *choices, struct settings *out,
				struct error *err)
{
	struct addresses all = {0};

	if (to_addresses(choices->arena, choices_find(choices, "conda-channel"), false, &all, err) <
	    0)
		return -1;
	VEC_EACH(address, &all)
		if (address == all.items)
			out->conda_channel = *address;
		else
			VEC_PUSH(choices->arena, &out->conda_mirrors, *address);
	return 0;
}

static bool is_set_for_envd(const struct choices *choices, const char *key)
{
	const struct choice *choice = choices_find(choices, key);

	return choice && !choice->program && !choice->built_in;
}

/* conda's ssl_verify is true, false, "truststore" or the path of a bundle. */
static void inherit_conda_trust(const struct choices *choices, struct settings *out)
{
	struct arena *arena = choices->arena;
	const struct choice *choice = choices_find(choices, CONDA_SSL_VERIFY);
	bool verifies;

	if (!choice || !out->conda_channel.url || text_equal(choice->values.items[0], "truststore"))
		return;
	if (choice_to_flag(arena, choice, &verifies, IGNORE_ERROR) < 0) {
		const char *path = choice_path(arena, choice, choice->values.items[0]);

		if (!is_set_for_envd(choices, "ca-bundle") && !path_is_folder(path))
			out->conda_ca_bundle = path;
	} else if (!verifies && !is_set_for_envd(choices, "conda-channel") &&
		   !is_set_for_envd(choices, "trusted-host")) {
		VEC_PUSH(arena, &out->trusted_hosts, url_origin(arena, out->conda_channel.url));
		VEC_EACH(mirror, &out->conda_mirrors)
			VEC_PUSH(arena, &out->trusted_hosts, url_origin(arena, mirror->url));
	}
}

static int inherit_conda_proxy(const struct choices *choices, struct settings *out,
			       struct error *err)
{
	struct arena *arena = choices->arena;
	const char *url = out->conda_channel.url, *scheme;
	const struct choice *choice;

	if (!url || !text_starts(url, "http") || is_set_for_envd(choices, "proxy"))
		return 0;
	scheme = url_scheme(arena, url);
	choice = choices_find(choices, arena_printf(arena, CONDA_PROXY_FOR "%s://%s", scheme,
						    url_host(arena, url)));
	if (!choice)
		choice = choices_find(choices, arena_printf(arena, CONDA_PROXY_FOR "%s", scheme));
	return choice_to_proxy(arena, choice, &out->conda_proxy, err);
}

int choice_to_proxy(struct arena *arena, const struct choice *choice, const char **out,
		    struct error *err)
{
	if (!choice)
		return 0;
	/* To libcurl, an empty address means no proxy whatever the variables say. */
	*out = choice_is_none(choice) ? "" : choice->values.items[0];
	if (**out &&
	    url_check(arena_printf(arena, "%s%s", strstr(*out, "://") ? "" : "http://", *out),
		      err) < 0)
		return choice_blame(choice, err);
	return 0;
}

int configure_sources(const struct choices *choices, struct settings *out, struct error *err)
{
	struct arena *arena = choices->arena;
	bool no_index;

	if (choice_to_flag(arena, choices_find(choices, "no-index"), &no_index, err) < 0 ||
	    choice_to_address(arena, find_index(choices, "index-url", no_index), &out->index, err) <
		    0)
		return -1;
	/* The main index serves any package, whoever names it. */
	out->index.is_projects = false;
	if (choose_extra_indexes(choices, no_index, out, err) < 0 ||
	    choice_to_address(arena, find_index(choices, "torch-index", no_index),
			      &out->torch_index, err) < 0 ||
	    to_addresses(arena, choices_find(choices, "find-links"), true, &out->find_links, err) <
		    0 ||
	    choose_conda_channel(choices, out, err) < 0 ||
	    to_addresses(arena, choices_find(choices, "debian-mirror"), false, &out->debian_mirrors,
			 err) < 0 ||
	    choice_to_address(arena, choices_find(choices, "nvidia-redist"), &out->nvidia_redist,
			      err) < 0)
		return -1;
	out->public_indexes = all_values(choices, "public-index");
	out->trusted_hosts = all_values(choices, "trusted-host");
	inherit_conda_trust(choices, out);
	return inherit_conda_proxy(choices, out, err);
}
