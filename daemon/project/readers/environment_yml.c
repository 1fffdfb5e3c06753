/*
 * conda's environment.yml. Its match specs stay as written, for needs/conda_specs.c to translate.
 */
#include "base/file.h"
#include "formats/text/yaml_file.h"
#include "project/readers/reader.h"

/* What these offer, envd's own sources do. */
#define USUAL_CHANNEL "@(anaconda|conda-forge|defaults|nodefaults|nvidia|pytorch)"

struct environment {
	struct manifest_reader *reader;
	yaml_document_t *document;
};

struct nodes VEC(const yaml_node_t *);

/* NULL unless it is a scalar. */
static const char *text_of(const struct environment *environment, const yaml_node_t *node)
{
	if (node->type != YAML_SCALAR_NODE)
		return NULL;
	return slice_dup(environment->reader->arena,
			 slice_trim(slice_of((const char *)node->data.scalar.value)));
}

static int refuse(const struct environment *environment, const yaml_node_t *node,
		  const char *expected)
{
	return error_input(environment->reader->err, "%s:%zu: expected %s",
			   environment->reader->path, node->start_mark.line + 1, expected);
}

/* A key with nothing after it has an empty list. */
static int items_of(struct environment *environment, const yaml_node_t *node, struct nodes *out)
{
	*out = (struct nodes){0};
	if (text_equal(text_of(environment, node), ""))
		return 0;
	if (node->type != YAML_SEQUENCE_NODE)
		return refuse(environment, node, "a list, with '- ' before each item");
	for (const yaml_node_item_t *item = node->data.sequence.items.start;
	     item < node->data.sequence.items.top; item++)
		VEC_PUSH(environment->reader->arena, out,
			 yaml_document_get_node(environment->document, *item));
	return 0;
}

/* Calls read() for each pair of a mapping, with its key in lower case. */
static int read_pairs(struct environment *environment, const yaml_node_t *node,
		      int (*read)(struct environment *, const char *key, const yaml_node_t *value))
{
	if (node->type != YAML_MAPPING_NODE)
		return refuse(environment, node, "a key such as 'dependencies:' or 'pip:'");
	for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start;
	     pair < node->data.mapping.pairs.top; pair++) {
		const char *key = text_of(environment,
					  yaml_document_get_node(environment->document, pair->key));

		if (!key)
			return refuse(environment, node, "a plain key");
		if (read(environment, text_lower(environment->reader->arena, key),
			 yaml_document_get_node(environment->document, pair->value)) < 0)
			return -1;
	}
	return 0;
}

/* conda runs pip in the file's folder, and once wanted includes written as "-r file:NAME". */
static int read_pip_line(struct environment *environment, const yaml_node_t *node)
{
	struct manifest_reader *reader = environment->reader;
	struct project_needs *out = reader->out;
	const char *line = text_of(environment, node);
	const size_t before = out->entries.count;

	if (!line)
		return refuse(environment, node, "a line for pip");
	if (!text_starts(line, "-r file:/"))
		line = text_replace(reader->arena, line, "-r file:", "-r ");
	reader->line = node->start_mark.line + 1;
	if (requirements_read(reader, line) < 0)
		return -1;
	for (size_t i = before; i < out->entries.count; i++)
		if (!out->repairs_lines && text_starts(out->entries.items[i].text, "."))
			out->entries.items[i].text =
				reader_path(reader, out->entries.items[i].text);
	return 0;
}

static void add_spec(struct environment *environment, const yaml_node_t *node, const char *spec)
{
	environment->reader->line = node->start_mark.line + 1;
	reader_add(environment->reader, spec, NULL)->kind = NEED_CONDA;
}

static int read_nested(struct environment *environment, const char *key, const yaml_node_t *value)
{
	const char *spec = text_of(environment, value);
	struct nodes lines;

	if (spec && (text_equal(key, "sel(linux)") || text_equal(key, "sel(unix)")))
		add_spec(environment, value, spec);
	else if (!text_equal(key, "pip") && !text_equal(key, "sel(win)") &&
		 !text_equal(key, "sel(osx)"))
		reader_unmet(environment->reader, "the entry '%s:'", key);
	if (!text_equal(key, "pip"))
		return 0;
	if (items_of(environment, value, &lines) < 0)
		return -1;
	VEC_EACH(line, &lines)
		if (read_pip_line(environment, *line) < 0)
			return -1;
	return 0;
}

static int read_dependencies(struct environment *environment, const yaml_node_t *list)
{
	struct nodes items;

	if (items_of(environment, list, &items) < 0)
		return -1;
	VEC_EACH(item, &items) {
		const char *spec = text_of(environment, *item);

		if (!spec && read_pairs(environment, *item, read_nested) < 0)
			return -1;
		/* YAML folds an item that is indented too far into the one before it. */
		if (spec && strstr(spec, " - "))
			return refuse(environment, *item,
				      "the items below to be indented as this one is");
		if (spec && *spec)
			add_spec(environment, *item, spec);
	}
	return 0;
}

static int read_channels(struct environment *environment, const yaml_node_t *list)
{
	struct nodes items;

	if (items_of(environment, list, &items) < 0)
		return -1;
	VEC_EACH(item, &items) {
		const char *channel = text_of(environment, *item);

		if (!channel)
			return refuse(environment, *item, "a channel's name");
		if (*channel &&
		    !path_matches(USUAL_CHANNEL, text_lower(environment->reader->arena, channel)))
			reader_unmet(environment->reader, "the channel %s", channel);
	}
	return 0;
}

/* As in conda, a value is plain text in which nothing is expanded. */
static int read_variables(struct environment *environment, const yaml_node_t *node)
{
	struct manifest_reader *reader = environment->reader;

	if (text_equal(text_of(environment, node), ""))
		return 0;
	if (node->type != YAML_MAPPING_NODE) {
		reader_unmet(reader, "the section 'variables:' (its lines must be NAME: VALUE)");
		return 0;
	}
	for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start;
	     pair < node->data.mapping.pairs.top; pair++) {
		const char *name = text_of(
			environment, yaml_document_get_node(environment->document, pair->key));
		const yaml_node_t *value =
			yaml_document_get_node(environment->document, pair->value);
		const char *entry = NULL, *flaw = "it is not of the form NAME: VALUE";

		if (needs_spend(reader->out, 1, 0, reader->err) < 0)
			return -1;
		if (name && !strchr(name, '=') && value->type == YAML_SCALAR_NODE) {
			entry = arena_printf(reader->arena, "%s=%s", name,
					     (const char *)value->data.scalar.value);
			flaw = request_variable_flaw(reader->arena, entry);
		}
		if (flaw)
			reader_unmet(reader, "the variable %s (%s)", name ? name : "without a name",
				     flaw);
		else
			strings_set_variable(reader->arena, &reader->out->variables, entry);
	}
	return 0;
}

static int read_section(struct environment *environment, const char *key, const yaml_node_t *value)
{
	if (text_equal(key, "dependencies"))
		return read_dependencies(environment, value);
	if (text_equal(key, "channels"))
		return read_channels(environment, value);
	if (text_equal(key, "variables"))
		return read_variables(environment, value);
	if (!text_equal(key, "name") && !text_equal(key, "prefix"))
		reader_unmet(environment->reader, "the section '%s:'", key);
	return 0;
}

int environment_file_read(struct manifest_reader *reader, const char *text)
{
	struct environment environment = {.reader = reader};
	const yaml_node_t *root;

	if (yaml_file_parse(reader->arena, reader->path, slice_of(text), &environment.document,
			    reader->err) < 0)
		return -1;
	reader->out->has_environment_file = true;
	root = yaml_document_get_root_node(environment.document);
	return root ? read_pairs(&environment, root, read_section) : 0;
}
