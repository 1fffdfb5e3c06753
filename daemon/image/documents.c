#include "image/documents.h"

#define MEDIA_TYPE "application/vnd.oci.image."
#define USUAL_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

enum {
	/* From this CUDA on, any driver of the same major version will do. */
	FIRST_MINOR_COMPATIBLE_CUDA = 11
};

const char *blob_member_name(struct arena *arena, const char *sha256)
{
	return arena_printf(arena, "blobs/sha256/%s", sha256);
}

static void add_words(struct arena *arena, struct strings *variables, const char *name,
		      const char *words)
{
	const char *present = request_value(variables, name);
	struct strings all = strings_split(arena, present ? present : "", ",");
	const struct strings wanted = strings_split(arena, words, ",");

	if (strings_contain(&all, "all"))
		return;
	VEC_EACH(word, &wanted)
		strings_add_once(arena, &all, *word);
	strings_set_variable(arena, variables,
			     arena_printf(arena, "%s=%s", name, strings_join(arena, &all, ",")));
}

/*
 * NVIDIA's runtime reads these. A base's own NVIDIA_REQUIRE_CUDA is about its toolkit, which the
 * prefix does not use, and could turn away the very driver that the set was planned for.
 */
static void add_nvidia_variables(struct arena *arena, const struct locked_set *set,
				 struct strings *variables)
{
	const char *cuda = set->stack.cuda;
	const long major = cuda ? strtol(cuda, NULL, 10) : 0;

	if (!cuda && !set->host.gpus.count)
		return;
	if (!request_value(variables, "NVIDIA_VISIBLE_DEVICES"))
		VEC_PUSH(arena, variables, "NVIDIA_VISIBLE_DEVICES=all");
	add_words(arena, variables, "NVIDIA_DRIVER_CAPABILITIES", "compute,utility");
	if (cuda)
		strings_set_variable(arena, variables,
				     arena_printf(arena, "NVIDIA_REQUIRE_CUDA=cuda>=%s",
						  major < FIRST_MINOR_COMPATIBLE_CUDA
							  ? cuda
							  : arena_printf(arena, "%ld.0", major)));
}

/* A container starts with the prefix activated. */
static struct strings variables_of(struct arena *arena, const struct stage *stage,
				   const cJSON *base_settings)
{
	const struct strings inherited = json_strings(arena, base_settings, "Env");
	const char *path = request_value(&inherited, "PATH");
	struct strings variables = {0}, folders = {0};

	VEC_EACH(variable, &inherited)
		if (!text_starts(*variable, "PYTHONHOME="))
			VEC_PUSH(arena, &variables, *variable);
	strings_extend(arena, &folders, &stage->programs);
	VEC_PUSH(arena, &folders, IMAGE_PREFIX "/bin");
	VEC_PUSH(arena, &folders, path && *path ? path : USUAL_PATH);
	strings_set_variable(arena, &variables,
			     arena_printf(arena, "PATH=%s", strings_join(arena, &folders, ":")));
	strings_set_variable(arena, &variables, "VIRTUAL_ENV=" IMAGE_PREFIX);
	add_nvidia_variables(arena, &stage->set, &variables);
	VEC_EACH(variable, &stage->variables)
		strings_set_variable(arena, &variables, *variable);
	return variables;
}

/* Tools pair the steps with the layers, so a base whose history does not add up gets a blank one.
 */
static void put_history(struct arena *arena, const struct base_image *base,
			const struct layers *layers, cJSON *config)
{
	const cJSON *steps = json_get(base->config, "history"), *step;
	cJSON *history = cJSON_AddArrayToObject(config, "history");
	size_t counted = 0;

	cJSON_ArrayForEach(step, steps)
		counted += !json_flag(step, "empty_layer");
	if (counted == base->layers.count)
		cJSON_ArrayForEach(step, steps)
			cJSON_AddItemToArray(history, cJSON_Duplicate(step, true));
	VEC_EACH(layer, layers) {
		cJSON *own;

		if (layer->path && counted == base->layers.count)
			continue;
		own = json_append(history);
		json_put(own, "created", IMAGE_TIME_TEXT);
		if (!layer->path)
			json_put(own, "created_by",
				 arena_printf(arena, "envd export: %s",
					      strings_join(arena, &layer->packages, ", ")));
	}
}

static struct slice make_config(struct arena *arena, const struct stage *stage,
				const struct base_image *base, const struct layers *layers)
{
	static const char *const inherited[] = {"architecture", "variant", "os"};
	const cJSON *base_settings = json_get(base->config, "config");
	const struct strings variables = variables_of(arena, stage, base_settings);
	cJSON *settings = cJSON_IsObject(base_settings) ? cJSON_Duplicate(base_settings, true)
							: cJSON_CreateObject();
	cJSON *config = json_new(arena), *rootfs = cJSON_AddObjectToObject(config, "rootfs");
	struct strings diff_ids = {0};

	for (size_t i = 0; i < COUNT_OF(inherited); i++)
		json_put(config, inherited[i], json_string(base->config, inherited[i]));
	json_put(config, "created", IMAGE_TIME_TEXT);
	cJSON_DeleteItemFromObject(settings, "Env");
	json_put_strings(settings, "Env", &variables);
	cJSON_AddItemToObject(config, "config", settings);
	VEC_EACH(layer, layers)
		VEC_PUSH(arena, &diff_ids,
			 arena_printf(arena, DIGEST_PREFIX "%s", layer->tar_sha256));
	json_put(rootfs, "type", "layers");
	json_put_strings(rootfs, "diff_ids", &diff_ids);
	put_history(arena, base, layers, config);
	return slice_of(json_canonical(arena, config));
}

static void describe(struct arena *arena, const char *type, const char *sha256, int64_t size,
		     cJSON *descriptor)
{
	json_put(descriptor, "mediaType", type);
	json_put(descriptor, "digest", arena_printf(arena, DIGEST_PREFIX "%s", sha256));
	cJSON_AddNumberToObject(descriptor, "size", (double)size);
}

static cJSON *new_document(struct arena *arena, const char *type)
{
	cJSON *document = json_new(arena);

	cJSON_AddNumberToObject(document, "schemaVersion", 2);
	json_put(document, "mediaType", type);
	return document;
}

static struct slice make_manifest(struct arena *arena, struct slice config,
				  const struct layers *layers)
{
	cJSON *manifest = new_document(arena, MEDIA_TYPE "manifest.v1+json");
	cJSON *list = cJSON_AddArrayToObject(manifest, "layers");

	describe(arena, MEDIA_TYPE "config.v1+json", sha256_of(arena, config),
		 (int64_t)config.length, cJSON_AddObjectToObject(manifest, "config"));
	VEC_EACH(layer, layers)
		describe(arena,
			 layer->compression ? arena_printf(arena, MEDIA_TYPE "layer.v1.tar+%s",
							   layer->compression)
					    : MEDIA_TYPE "layer.v1.tar",
			 layer->sha256, layer->size, json_append(list));
	return slice_of(json_canonical(arena, manifest));
}

static struct slice make_index(struct arena *arena, struct slice manifest,
			       const struct reference *name)
{
	cJSON *index = new_document(arena, MEDIA_TYPE "index.v1+json");
	cJSON *entry = json_append(cJSON_AddArrayToObject(index, "manifests"));
	cJSON *notes = cJSON_AddObjectToObject(entry, "annotations");

	describe(arena, MEDIA_TYPE "manifest.v1+json", sha256_of(arena, manifest),
		 (int64_t)manifest.length, entry);
	json_put(notes, "io.containerd.image.name", reference_text(arena, name));
	json_put(notes, "org.opencontainers.image.ref.name", name->tag);
	return slice_of(json_canonical(arena, index));
}

static struct slice make_docker_manifest(struct arena *arena, struct slice config,
					 const struct layers *layers, const struct reference *name)
{
	struct strings members = {0}, names = {0};
	cJSON *image = json_new(arena);

	VEC_EACH(layer, layers)
		VEC_PUSH(arena, &members, blob_member_name(arena, layer->sha256));
	VEC_PUSH(arena, &names, reference_text(arena, name));
	json_put(image, "Config", blob_member_name(arena, sha256_of(arena, config)));
	json_put_strings(image, "RepoTags", &names);
	json_put_strings(image, "Layers", &members);
	return slice_of(arena_printf(arena, "[%s]\n", json_compact(arena, image)));
}

struct image_documents documents_make(const struct context *context, const struct stage *stage,
				      const struct base_image *base, const struct layers *layers,
				      const struct reference *name)
{
	struct arena *arena = context->arena;
	const struct slice config = make_config(arena, stage, base, layers);
	const struct slice manifest = make_manifest(arena, config, layers);

	return (struct image_documents){config, manifest, make_index(arena, manifest, name),
					make_docker_manifest(arena, config, layers, name)};
}
