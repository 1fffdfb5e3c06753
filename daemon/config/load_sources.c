/* The settings that say where packages come from: indexes, channels, mirrors and their proxies. */
#include "base/file.h"
#include "config/entries.h"
#include "config/index_address.h"
#include "formats/web/url.h"

static int to_address(struct arena *arena, const struct setting_entry *entry, const char *text,
		      struct address *out, struct error *err)
{
	const char *url = place_is_path(text)
				  ? url_from_path(arena, setting_entry_path(arena, entry, text))
				  : text;
	const char *files = map_get(&entry->files, text);
	size_t length = strlen(url);

	if (url_check_download(url, err) < 0)
		return setting_entry_blame(entry, err);
	while (length > strlen("file:///") && url[length - 1] == '/')
		length--;
	*out = (struct address){.url = arena_strndup(arena, url, length),
				.built_in = entry->built_in,
				.is_projects = files,
				.origin = files ? files : entry->origin};
	return 0;
}

/* A page keeps its final slash: servers tell the two apart, and relative links depend on it. */
static int to_addresses(struct arena *arena, const struct setting_entry *entry, bool are_pages,
			struct addresses *out, struct error *err)
{
	if (setting_entry_is_none(entry))
		return 0;
	VEC_EACH(text, &entry->values) {
		struct address address = {.url = ""};

		if (to_address(arena, entry, *text, &address, err) < 0)
			return -1;
		if (are_pages && text_ends(*text, "/") && text_starts(address.url, "http"))
			address.url = arena_printf(arena, "%s/", address.url);
		VEC_PUSH(arena, out, address);
	}
	return 0;
}

int setting_entry_to_address(struct arena *arena, const struct setting_entry *entry,
			     struct address *out, struct error *err)
{
	return setting_entry_is_none(entry)
		       ? 0
		       : to_address(arena, entry, entry->values.items[0], out, err);
}

/* no-index turns off each index that is not given somewhere stronger. */
static const struct setting_entry *find_index(const struct setting_entries *entries,
					      const char *key, bool no_index)
{
	const struct setting_entry *entry = setting_entries_find(entries, key);

	return entry && no_index && setting_entries_find(entries, "no-index") < entry ? NULL
										      : entry;
}

static int add_extra_index(struct arena *arena, const struct setting_entry *entry, const char *text,
			   struct settings *out, struct error *err)
{
	struct address index = {.url = ""};

	if (to_address(arena, entry, text, &index, err) < 0)
		return -1;
	if (index_is_retired(index.url))
		return 0;
	/* An index that is given twice is kept once, in the spelling that has a login. */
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
static int load_extra_indexes(const struct setting_entries *entries, bool no_index,
			      struct settings *out, struct error *err)
{
	const struct setting_entry *last =
		no_index ? setting_entries_find(entries, "no-index") : NULL;
	const struct setting_entry *first = setting_entries_find(entries, "index-url");
	bool wants_uvs = first && text_equal(first->program, "pip");

	VEC_EACH(entry, entries) {
		const bool is_uvs = wants_uvs && text_equal(entry->key, "index-url") &&
				    text_equal(entry->program, "uv");

		if (entry == last)
			break;
		wants_uvs &= !is_uvs;
		if (!text_equal(entry->key, "extra-index-url") &&
		    (!is_uvs || index_is_default(entry->values.items[0])))
			continue;
		VEC_EACH(text, &entry->values) {
			if (text_equal(*text, "none"))
				return 0;
			if (add_extra_index(entries->arena, entry, *text, out, err) < 0)
				return -1;
		}
	}
	return 0;
}

/* The values that every place gives, down to the first "none". */
static struct strings all_values(const struct setting_entries *entries, const char *key)
{
	struct strings values = {0};

	VEC_EACH(entry, entries) {
		if (!text_equal(entry->key, key))
			continue;
		VEC_EACH(value, &entry->values) {
			if (text_equal(*value, "none"))
				return values;
			strings_add_once(entries->arena, &values, *value);
		}
	}
	return values;
}

static int load_conda_channel(const struct setting_entries *entries, struct settings *out,
			      struct error *err)
{
	struct addresses all = {0};

	if (to_addresses(entries->arena, setting_entries_find(entries, "conda-channel"), false,
			 &all, err) < 0)
		return -1;
	VEC_EACH(address, &all)
		if (address == all.items)
			out->conda_channel = *address;
		else
			VEC_PUSH(entries->arena, &out->conda_mirrors, *address);
	return 0;
}

static bool is_set_for_envd(const struct setting_entries *entries, const char *key)
{
	const struct setting_entry *entry = setting_entries_find(entries, key);

	return entry && !entry->program && !entry->built_in;
}

/* conda's ssl_verify is true, false, "truststore" or the path of a bundle. */
static void inherit_conda_trust(const struct setting_entries *entries, struct settings *out)
{
	struct arena *arena = entries->arena;
	const struct setting_entry *entry = setting_entries_find(entries, CONDA_SSL_VERIFY);
	bool verifies;

	if (!entry || !out->conda_channel.url || text_equal(entry->values.items[0], "truststore"))
		return;
	if (setting_entry_to_flag(arena, entry, &verifies, IGNORE_ERROR) < 0) {
		const char *path = setting_entry_path(arena, entry, entry->values.items[0]);

		if (!is_set_for_envd(entries, "ca-bundle") && !path_is_folder(path))
			out->conda_ca_bundle = path;
	} else if (!verifies && !is_set_for_envd(entries, "conda-channel") &&
		   !is_set_for_envd(entries, "trusted-host")) {
		VEC_PUSH(arena, &out->trusted_hosts, url_origin(arena, out->conda_channel.url));
		VEC_EACH(mirror, &out->conda_mirrors)
			VEC_PUSH(arena, &out->trusted_hosts, url_origin(arena, mirror->url));
	}
}

static int inherit_conda_proxy(const struct setting_entries *entries, struct settings *out,
			       struct error *err)
{
	struct arena *arena = entries->arena;
	const char *url = out->conda_channel.url, *scheme;
	const struct setting_entry *entry;

	if (!url || !text_starts(url, "http") || is_set_for_envd(entries, "proxy"))
		return 0;
	scheme = url_scheme(arena, url);
	entry = setting_entries_find(entries, arena_printf(arena, CONDA_PROXY_FOR "%s://%s", scheme,
							   url_host(arena, url)));
	if (!entry)
		entry = setting_entries_find(entries,
					     arena_printf(arena, CONDA_PROXY_FOR "%s", scheme));
	return setting_entry_to_proxy(arena, entry, &out->conda_proxy, err);
}

int setting_entry_to_proxy(struct arena *arena, const struct setting_entry *entry, const char **out,
			   struct error *err)
{
	if (!entry)
		return 0;
	/* To libcurl, an empty address means no proxy whatever the variables say. */
	*out = setting_entry_is_none(entry) ? "" : entry->values.items[0];
	if (**out &&
	    url_check(arena_printf(arena, "%s%s", strstr(*out, "://") ? "" : "http://", *out),
		      err) < 0)
		return setting_entry_blame(entry, err);
	return 0;
}

int settings_load_sources(const struct setting_entries *entries, struct settings *out,
			  struct error *err)
{
	struct arena *arena = entries->arena;
	bool no_index;

	if (setting_entry_to_flag(arena, setting_entries_find(entries, "no-index"), &no_index,
				  err) < 0 ||
	    setting_entry_to_address(arena, find_index(entries, "index-url", no_index), &out->index,
				     err) < 0)
		return -1;
	/* The main index serves any package, whoever names it. */
	out->index.is_projects = false;
	if (load_extra_indexes(entries, no_index, out, err) < 0 ||
	    setting_entry_to_address(arena, find_index(entries, "torch-index", no_index),
				     &out->torch_index, err) < 0 ||
	    to_addresses(arena, setting_entries_find(entries, "find-links"), true, &out->find_links,
			 err) < 0 ||
	    load_conda_channel(entries, out, err) < 0 ||
	    to_addresses(arena, setting_entries_find(entries, "debian-mirror"), false,
			 &out->debian_mirrors, err) < 0 ||
	    setting_entry_to_address(arena, setting_entries_find(entries, "nvidia-redist"),
				     &out->nvidia_redist, err) < 0)
		return -1;
	out->public_indexes = all_values(entries, "public-index");
	out->trusted_hosts = all_values(entries, "trusted-host");
	inherit_conda_trust(entries, out);
	return inherit_conda_proxy(entries, out, err);
}
