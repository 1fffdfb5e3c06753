/* `envd export --format oci`. */
#include "commands/export.h"
#include "image/image.h"

static const char *digest_text(struct arena *arena, const char *sha256)
{
	return sha256 ? arena_printf(arena, "sha256:%s", sha256) : NULL;
}

static void put_image(struct arena *arena, const struct image *image, cJSON *object)
{
	cJSON *layers = cJSON_AddArrayToObject(object, "layers");
	int64_t size = 0;

	json_put(object, "name", image->name);
	json_put(object, "digest", digest_text(arena, image->manifest_sha256));
	json_put(object, "id", digest_text(arena, image->config_sha256));
	json_put_or_null(object, "base_digest", digest_text(arena, image->base_sha256));
	VEC_EACH(layer, &image->layers) {
		cJSON *item = json_append(layers);

		json_put(item, "digest", digest_text(arena, layer->sha256));
		cJSON_AddNumberToObject(item, "size", (double)layer->size);
		cJSON_AddBoolToObject(item, "base", layer->path != NULL);
		json_put_strings(item, "packages", &layer->packages);
		size += layer->size;
	}
	cJSON_AddNumberToObject(object, "size", (double)size);
}

int export_image(struct job *job, const struct locked_set *set, struct error *err)
{
	const struct image_request request = {.base = json_string(job->options, "base"),
					      .output = json_string(job->options, "output"),
					      .name = json_string(job->options, "tag")};
	struct image image;

	if (!request.base || !*request.base || !request.output || !*request.output) {
		error_input(err, "an image needs --base and -o");
		return error_fix(err,
				 "envd export --format oci --base REGISTRY/NAME:TAG -o env.tar");
	}
	if (image_export(job->context, set, &request, &image, err) < 0)
		return -1;
	json_put(job->result, "file", request.output);
	put_image(job->arena, &image, cJSON_AddObjectToObject(job->result, "image"));
	return 0;
}
