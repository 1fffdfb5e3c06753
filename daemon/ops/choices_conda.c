/* Where conda and mamba are set to find conda-forge. */
#include "base/file.h"
#include "base/process.h"
#include "formats/yaml_file.h"
#include "ops/choices.h"

static const char channel_name[] = "conda-forge";

/* What the strongest file to mention each says. */
struct condarc {
	struct choice channel, alias;
};

static const char *scalar(const yaml_node_t *node)
{
	return node && node->type == YAML_SCALAR_NODE ? (const char *)node->data.scalar.value
						      : NULL;
}

static const yaml_node_t *member(yaml_document_t *document, const yaml_node_t *mapping,
				 const char *key)
{
	if (!mapping || mapping->type != YAML_MAPPING_NODE)
		return NULL;
	for (const yaml_node_pair_t *pair = mapping->data.mapping.pairs.start;
	     pair < mapping->data.mapping.pairs.top; pair++)
		if (text_equal(scalar(yaml_document_get_node(document, pair->key)), key))
			return yaml_document_get_node(document, pair->value);
	return NULL;
}

static bool is_location(const char *text)
{
	return text && (*text == '/' || strstr(text, "://"));
}

/* The first address in a list whose last part is `name`, or any address if that is NULL. */
static const char *listed_address(struct arena *arena, yaml_document_t *document,
				  const yaml_node_t *list, const char *name)
{
	if (!list || list->type != YAML_SEQUENCE_NODE)
		return NULL;
	for (const yaml_node_item_t *item = list->data.sequence.items.start;
	     item < list->data.sequence.items.top; item++) {
		const char *address = scalar(yaml_document_get_node(document, *item));

		if (is_location(address) && (!name || text_ends(path_join(arena, address, ""),
								arena_printf(arena, "/%s/", name))))
			return address;
	}
	return NULL;
}

static const char *channel_below(struct arena *arena, const char *base)
{
	return is_location(base) ? path_join(arena, base, channel_name) : NULL;
}

static void keep_first(struct arena *arena, struct choice *kept, const char *address,
		       const char *origin)
{
	if (!kept->values.count)
		*kept = (struct choice){.key = "conda-channel",
					.values = values_of(arena, address, ""),
					.origin = origin};
}

static void read_document(struct arena *arena, yaml_document_t *document, const char *path,
			  struct condarc *found)
{
	const yaml_node_t *root = yaml_document_get_root_node(document);
	const yaml_node_t *mirrors =
		member(document, member(document, root, "mirrored_channels"), channel_name);
	const yaml_node_t *custom =
		member(document, member(document, root, "custom_channels"), channel_name);

	keep_first(
		arena, &found->channel,
		listed_address(arena, document, member(document, root, "channels"), channel_name),
		path);
	keep_first(arena, &found->channel, listed_address(arena, document, mirrors, NULL), path);
	keep_first(arena, &found->channel, channel_below(arena, scalar(custom)), path);
	keep_first(arena, &found->alias,
		   channel_below(arena, scalar(member(document, root, "channel_alias"))), path);
}

static void read_condarc(struct choices *choices, const char *path, struct condarc *found)
{
	yaml_document_t *document;
	struct slice text;
	struct error why;

	if (!read_if_there(choices->arena, path, &text))
		return;
	if (yaml_file_parse(choices->arena, path_name(path), text, &document, &why) < 0)
		choices_pass_over(choices, path, &why);
	else
		read_document(choices->arena, document, path, found);
}

void choices_from_conda(struct choices *choices)
{
	struct arena *arena = choices->arena;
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

	keep_first(arena, &found.channel,
		   channel_below(arena, variable_value("CONDA_CHANNEL_ALIAS")),
		   "CONDA_CHANNEL_ALIAS");
	for (size_t i = 0; i < COUNT_OF(paths); i++)
		read_condarc(choices, paths[i], &found);
	/* The alias serves only a channel whose own address no file gives. */
	choices_add(choices, found.channel);
	choices_add(choices, found.alias);
}
