/* Where conda and mamba are set to find conda-forge, and how they reach it. */
#include "base/file.h"
#include "base/process.h"
#include "config/entries.h"
#include "formats/text/encoding.h"
#include "formats/text/scan.h"
#include "formats/text/yaml_file.h"

static const char channel_name[] = "conda-forge";

/* What the strongest file to mention each says. */
struct condarc {
	struct setting_entry channel, alias, mirrors;
};

/* As in conda, "$NAME" and "${NAME}" stay as they are where the variable is not set. */
static const char *with_variables(struct arena *arena, const char *text)
{
	struct buffer expanded = {.arena = arena};

	for (const char *mark; (mark = strchr(text, '$'));) {
		const char *at = mark + 1, *value;
		const bool is_braced = scan_text(&at, "{");

		value = getenv(slice_dup(arena, scan_while(&at, LETTERS DIGITS "_")));
		if (is_braced && !scan_text(&at, "}"))
			value = NULL;
		buffer_add(&expanded, text, (size_t)((value ? mark : at) - text));
		buffer_puts(&expanded, value ? value : "");
		text = at;
	}
	buffer_puts(&expanded, text);
	return buffer_text(&expanded);
}

static const char *scalar(struct arena *arena, const yaml_node_t *node)
{
	return node && node->type == YAML_SCALAR_NODE
		       ? with_variables(arena, (const char *)node->data.scalar.value)
		       : NULL;
}

static const yaml_node_t *member(struct arena *arena, yaml_document_t *document,
				 const yaml_node_t *mapping, const char *key)
{
	if (!mapping || mapping->type != YAML_MAPPING_NODE)
		return NULL;
	for (const yaml_node_pair_t *pair = mapping->data.mapping.pairs.start;
	     pair < mapping->data.mapping.pairs.top; pair++)
		if (text_equal(scalar(arena, yaml_document_get_node(document, pair->key)), key))
			return yaml_document_get_node(document, pair->value);
	return NULL;
}

static bool is_location(const char *text)
{
	return text && (*text == '/' || strstr(text, "://"));
}

/* The addresses in a list whose last part is `name`, or all its addresses if that is NULL. */
static struct strings listed_addresses(struct arena *arena, yaml_document_t *document,
				       const yaml_node_t *list, const char *name)
{
	struct strings addresses = {0};

	if (!list || list->type != YAML_SEQUENCE_NODE)
		return addresses;
	for (const yaml_node_item_t *item = list->data.sequence.items.start;
	     item < list->data.sequence.items.top; item++) {
		const char *address = scalar(arena, yaml_document_get_node(document, *item));

		if (is_location(address) && (!name || text_ends(path_join(arena, address, ""),
								arena_printf(arena, "/%s/", name))))
			VEC_PUSH(arena, &addresses, address);
	}
	return addresses;
}

static struct strings channel_below(struct arena *arena, const char *base)
{
	return values_of(arena, is_location(base) ? path_join(arena, base, channel_name) : NULL,
			 "");
}

static void keep_first(struct setting_entry *kept, struct strings addresses, const char *origin)
{
	if (!kept->values.count)
		*kept = (struct setting_entry){
			.key = "conda-channel", .values = addresses, .origin = origin};
}

static void add_proxies(struct setting_entries *entries, yaml_document_t *document,
			const yaml_node_t *mapping, const char *path)
{
	struct arena *arena = entries->arena;

	if (!mapping || mapping->type != YAML_MAPPING_NODE)
		return;
	for (const yaml_node_pair_t *pair = mapping->data.mapping.pairs.start;
	     pair < mapping->data.mapping.pairs.top; pair++) {
		const char *target = scalar(arena, yaml_document_get_node(document, pair->key));
		const char *proxy = scalar(arena, yaml_document_get_node(document, pair->value));

		if (target && proxy)
			setting_entries_add_text(
				entries, arena_printf(arena, CONDA_PROXY_FOR "%s", target),
				path_matches("@(|~|null|[Ff]alse)", proxy) ? "none" : proxy, "",
				path);
	}
}

static void read_document(struct setting_entries *entries, yaml_document_t *document,
			  const char *path, struct condarc *found)
{
	struct arena *arena = entries->arena;
	const yaml_node_t *root = yaml_document_get_root_node(document);
	const yaml_node_t *channels = member(arena, document, root, "channels");
	const yaml_node_t *mirrors = member(arena, document, root, "mirrored_channels");
	const yaml_node_t *custom = member(arena, document, root, "custom_channels");
	const yaml_node_t *alias = member(arena, document, root, "channel_alias");

	mirrors = member(arena, document, mirrors, channel_name);
	custom = member(arena, document, custom, channel_name);
	keep_first(&found->channel, listed_addresses(arena, document, channels, channel_name),
		   path);
	keep_first(&found->channel, channel_below(arena, scalar(arena, custom)), path);
	keep_first(&found->alias, channel_below(arena, scalar(arena, alias)), path);
	keep_first(&found->mirrors, listed_addresses(arena, document, mirrors, NULL), path);
	setting_entries_add_text(entries, CONDA_SSL_VERIFY,
				 scalar(arena, member(arena, document, root, "ssl_verify")), "",
				 path);
	add_proxies(entries, document, member(arena, document, root, "proxy_servers"), path);
}

static void read_condarc(struct setting_entries *entries, const char *path, struct condarc *found)
{
	struct arena *arena = entries->arena;
	yaml_document_t *document;
	struct slice bytes;
	const char *text;
	struct error why;

	if (!config_file_read(arena, path, &bytes))
		return;
	/* libyaml refuses bytes that are not UTF-8, even in a comment, so they are replaced. */
	if (text_from_file(arena, bytes, &text, &why) < 0 ||
	    yaml_file_parse(arena, path_name(path),
			    slice_of(utf8_map(arena, text_plain_settings(arena, text), NULL)),
			    &document, &why) < 0)
		setting_entries_skip_file(entries, path, &why);
	else
		read_document(entries, document, path, found);
}

void setting_entries_from_conda(struct setting_entries *entries)
{
	struct arena *arena = entries->arena;
	const char *const paths[] = {
		variable_value("MAMBARC"),
		variable_value("CONDARC"),
		path_below(arena, variable_value("CONDA_PREFIX"), ".condarc"),
		home_path(arena, ".mambarc"),
		home_path(arena, ".condarc"),
		home_path(arena, ".conda/.condarc"),
		user_config_path(arena, "conda/.condarc"),
		user_config_path(arena, "conda/condarc"),
		path_below(arena, variable_value("MAMBA_ROOT_PREFIX"), ".mambarc"),
		path_below(arena, variable_value("CONDA_ROOT"), ".condarc"),
		system_path(arena, "/etc/conda/.mambarc"),
		system_path(arena, "/etc/conda/condarc"),
		system_path(arena, "/etc/conda/.condarc"),
	};
	struct condarc found = {0};

	keep_first(&found.channel, channel_below(arena, variable_value("CONDA_CHANNEL_ALIAS")),
		   "CONDA_CHANNEL_ALIAS");
	setting_entries_add_text(entries, CONDA_SSL_VERIFY, variable_value("CONDA_SSL_VERIFY"), "",
				 "CONDA_SSL_VERIFY");
	for (size_t i = 0; i < COUNT_OF(paths); i++)
		read_condarc(entries, paths[i], &found);
	/*
	 * The alias serves only a channel whose own address no file gives. Mirrors come last, since
	 * Miniforge lists some in every installation, and those must not outrank the user's own.
	 */
	setting_entries_add(entries, found.channel);
	setting_entries_add(entries, found.alias);
	setting_entries_add(entries, found.mirrors);
}
