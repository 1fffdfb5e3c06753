/* `envd matrix`: its verbs, and those of them that read or change the layers. */
#include "base/file.h"
#include "commands/job.h"
#include "config/load.h"
#include "db/layers.h"
#include "formats/envd/matrix_document.h"
#include "formats/web/url.h"
#include "net/http.h"

static int read_layers(struct job *job, struct layers *out, struct error *err)
{
	if (layers_read(job->arena, job->context->settings.home, out, err) < 0)
		return -1;
	if (out->update_lapsed)
		report_warning(
			job->reporter, "update-lapsed",
			"the last update was taken by an envd with another matrix, and is not "
			"used; 'envd matrix update' takes it again");
	json_put(job->result, "revision", layers_revision(job->arena, out));
	return 0;
}

static void list_rows(struct job *job, const struct layers *layers, const char *table)
{
	const struct layered_rows rows = layers_rows(job->arena, layers, table);
	cJSON *array;

	json_put(job->result, "table", table);
	array = cJSON_AddArrayToObject(job->result, "rows");
	VEC_EACH(row, &rows) {
		cJSON *item = json_append(array);

		json_put(item, "layer", layer_name(row->layer));
		cJSON_AddItemToObject(item, "row", cJSON_Duplicate(row->json, true));
	}
}

static int list(struct job *job, const char *table, struct error *err)
{
	const struct strings names = layers_table_names(job->arena);
	struct layers layers;
	cJSON *array;

	if (read_layers(job, &layers, err) < 0)
		return -1;
	if (table && !strings_contain(&names, table))
		return layers_refuse_table(job->arena, table, err);
	if (table) {
		list_rows(job, &layers, table);
		return 0;
	}
	json_put_or_null(job->result, "address", layers.update_address);
	array = cJSON_AddArrayToObject(job->result, "counts");
	VEC_EACH(name, &names) {
		cJSON *item = json_append(array);
		int counts[LAYER_COUNT] = {0};
		const struct layered_rows rows = layers_rows(job->arena, &layers, *name);

		VEC_EACH(row, &rows)
			counts[row->layer]++;
		json_put(item, "table", *name);
		for (enum layer layer = 0; layer < LAYER_COUNT; layer++)
			cJSON_AddNumberToObject(item, layer_name(layer), counts[layer]);
	}
	return 0;
}

static int export(struct job *job, const char *which, struct error *err)
{
	const struct strings names = layers_table_names(job->arena);
	const bool all = text_equal(which, "all");
	struct layers layers;
	cJSON *tables;

	if (which && !all && !text_equal(which, "lab"))
		return error_input(err, "'envd matrix export' takes lab or all, not '%s'", which);
	if (read_layers(job, &layers, err) < 0)
		return -1;
	tables = cJSON_AddObjectToObject(job->result, "tables");
	VEC_EACH(name, &names) {
		struct layered_rows rows;
		cJSON *array;

		if (!all) {
			if (json_get(layers.lab, *name))
				cJSON_AddItemToObject(
					tables, *name,
					cJSON_Duplicate(json_get(layers.lab, *name), true));
			continue;
		}
		rows = layers_rows(job->arena, &layers, *name);
		array = cJSON_AddArrayToObject(tables, *name);
		VEC_EACH(row, &rows)
			cJSON_AddItemToArray(array, cJSON_Duplicate(row->json, true));
	}
	return 0;
}

static int show_change(struct job *job, const struct layer_change *change, struct error *err)
{
	cJSON_AddNumberToObject(job->result, "added", (double)change->added);
	cJSON_AddNumberToObject(job->result, "overridden", (double)change->overridden);
	cJSON_AddNumberToObject(job->result, "unchanged", (double)change->unchanged);
	return read_layers(job, &(struct layers){0}, err);
}

static int read_given_file(struct job *job, const char *path, struct slice *out, struct error *err)
{
	if (file_read(job->arena, path, DOCUMENT_LIMIT, out, err) < 0)
		return error_reclassify(err, STATUS_USAGE, CAUSE_BAD_INPUT);
	return 0;
}

static int import(struct job *job, const char *path, struct error *err)
{
	struct layer_change change;
	struct slice bytes;

	if (read_given_file(job, path, &bytes, err) < 0)
		return -1;
	if (layers_import(job->arena, job->context->settings.home, bytes,
			  path_parent(job->arena, path), &change, err) < 0)
		return error_context(err, "nothing was imported from '%s'", path);
	VEC_EACH(file, &change.absent_files)
		report_warning(job->reporter, "recipe-file",
			       "there is no '%s', so the recipe's source has to hold that module",
			       *file);
	return show_change(job, &change, err);
}

static int fetch(struct job *job, const char *url, struct slice *out, struct error *err)
{
	const struct http_request request = {.url = url, .limit = DOCUMENT_LIMIT};
	struct http_page page;

	if (url_check_download(url, err) < 0 ||
	    http_get(job->arena, http_new(job->arena, &job->context->settings, job->reporter),
		     &request, &page, err) < 0)
		return -1;
	if (page.absent)
		return error_set(err, STATUS_SOURCE, CAUSE_NOT_FOUND, "there is nothing at '%s'",
				 url_without_credentials(job->arena, url));
	*out = page.body;
	return 0;
}

static int recall_address(struct job *job, const char **out, struct error *err)
{
	struct layers layers;

	if (layers_read(job->arena, job->context->settings.home, &layers, err) < 0)
		return -1;
	*out = layers.update_address;
	if (*out)
		return 0;
	error_input(err, "no address to update from was given or remembered, and there is no "
			 "official one");
	return error_advice(err, "Name one once, as in 'envd matrix update URL'. The shipped rows "
				 "change with envd itself.");
}

static int update(struct job *job, const char *address, struct error *err)
{
	struct layer_change change;
	struct slice bytes = {0};
	bool is_url;

	if (!address && recall_address(job, &address, err) < 0)
		return -1;
	is_url = url_scheme(job->arena, address);
	if ((is_url ? fetch : read_given_file)(job, address, &bytes, err) < 0)
		return -1;
	address = (is_url ? url_without_credentials : path_absolute)(job->arena, address);
	if (layers_update(job->arena, job->context->settings.home, bytes, address, &change, err) <
	    0) {
		if (is_url && err->status == STATUS_USAGE)
			error_reclassify(err, STATUS_SOURCE, CAUSE_SOURCE_FAILED);
		return error_context(err, "nothing was updated from '%s'", address);
	}
	json_put(job->result, "address", address);
	return show_change(job, &change, err);
}

static int reset(struct job *job, const char *which, struct error *err)
{
	const enum layer layer = text_equal(which, "lab") ? LAYER_LAB : LAYER_UPDATE;
	const char *kept;

	if (!text_equal(which, layer_name(layer)))
		return error_input(err, "'envd matrix reset' takes lab or update, not '%s'", which);
	if (layers_drop(job->arena, job->context->settings.home, layer, &kept, err) < 0)
		return -1;
	json_put_or_null(job->result, "kept", kept);
	return 0;
}

int command_matrix(struct job *job, struct error *err)
{
	static const struct {
		const char *name;
		int (*run)(struct job *job, const char *operand, struct error *err);
		const char *needs; /* NULL where the operand may be left out */
	} verbs[] = {
		{"list", list, NULL},
		{"show", matrix_show, NULL},
		{"import", import, "a file of rows"},
		{"export", export, NULL},
		{"update", update, NULL},
		{"reset", reset, "lab or update"},
		{"measure", matrix_measure, "a wheel, or a conda package of torch"},
	};
	const char *verb = job->operands.count ? job->operands.items[0] : "list";
	const char *operand = job->operands.count > 1 ? job->operands.items[1] : NULL;
	struct strings names = {0};

	for (size_t i = 0; i < COUNT_OF(verbs); i++) {
		VEC_PUSH(job->arena, &names, verbs[i].name);
		if (!text_equal(verbs[i].name, verb))
			continue;
		if (!operand && verbs[i].needs)
			return error_input(err, "'envd matrix %s' needs %s", verb, verbs[i].needs);
		if (settings_load(job->arena, &job->context->given, NULL, &job->context->settings,
				  err) < 0)
			return -1;
		return verbs[i].run(job, operand, err);
	}
	return error_input(err, "'envd matrix' takes %s, not '%s'",
			   strings_in_words(job->arena, &names, "or"), verb);
}
