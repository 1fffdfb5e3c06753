/* Finds a base's source, and follows its manifests, in OCI's form or Docker's, which are alike. */
#include "base/file.h"
#include "image/base_source.h"

enum {
	MOST_NESTED_INDEXES = 4
};

int base_refuse(const char *reason, struct error *err)
{
	return error_set(err, STATUS_SOURCE, CAUSE_BAD_ARCHIVE, "%s", reason);
}

int base_read_document(struct arena *arena, const char *path, const cJSON **out, struct error *err)
{
	struct slice text;
	cJSON *document;

	if (file_read(arena, path, IMAGE_DOCUMENT_LIMIT, &text, err) < 0 ||
	    json_parse(arena, text, &document, err) < 0) {
		error_context(err, "one of its documents cannot be read");
		return error_reclassify(err, STATUS_SOURCE, CAUSE_BAD_ARCHIVE);
	}
	*out = document;
	return 0;
}

/* Images spell architectures as Go does. */
static const char *own_platform(const struct catalog *catalog)
{
	if (text_equal(catalog->machine, "x86_64"))
		return "linux/amd64";
	return text_equal(catalog->machine, "aarch64")
		       ? "linux/arm64"
		       : arena_printf(catalog->arena, "linux/%s", catalog->machine);
}

static const char *platform_of(struct arena *arena, const cJSON *object)
{
	return arena_printf(arena, "%s/%s", json_string_or(object, "os", "unknown"),
			    json_string_or(object, "architecture", "unknown"));
}

static int refuse_platform(const struct catalog *catalog, const char *offered, struct error *err)
{
	return error_set(err, STATUS_PROBLEM, CAUSE_WRONG_MACHINE,
			 "it is for %s, and the lock is for %s", offered, own_platform(catalog));
}

int base_check_platform(const struct catalog *catalog, const cJSON *config, struct error *err)
{
	const char *platform = platform_of(catalog->arena, config);

	return text_equal(platform, own_platform(catalog))
		       ? 0
		       : refuse_platform(catalog, platform, err);
}

bool base_name_matches(const char *name, const char *wanted)
{
	return name && text_ends(name, wanted) &&
	       (text_equal(name, wanted) || strchr("/:", name[strlen(name) - strlen(wanted) - 1]));
}

int base_refuse_choice(struct arena *arena, const struct strings *names, const char *wanted,
		       struct error *err)
{
	if (wanted)
		error_input(err, "it does not have exactly one image called '%s'", wanted);
	else
		error_input(err, "it does not have exactly one image");
	return names->count ? error_advice(err, "Name one as PATH:NAME. It has %s.",
					   strings_in_words(arena, names, "and"))
			    : -1;
}

static const char *name_in_index(const cJSON *entry)
{
	const cJSON *notes = json_get(entry, "annotations");
	const char *whole = json_string(notes, "io.containerd.image.name");

	return whole ? whole : json_string(notes, "org.opencontainers.image.ref.name");
}

int base_choose(struct catalog *catalog, const cJSON *index, const char *wanted, const char **out,
		struct error *err)
{
	const cJSON *entries = json_get(index, "manifests"), *entry, *chosen = NULL;
	struct strings names = {0}, platforms = {0};
	struct arena *arena = catalog->arena;
	bool is_ambiguous = false;

	cJSON_ArrayForEach(entry, entries) {
		const cJSON *platform = json_get(entry, "platform");
		const char *name = name_in_index(entry);

		if (name)
			strings_add_once(arena, &names, name);
		if (wanted && !base_name_matches(name, wanted))
			continue;
		if (platform && !text_equal(platform_of(arena, platform), own_platform(catalog)))
			strings_add_once(arena, &platforms, platform_of(arena, platform));
		else if (!chosen)
			chosen = entry;
		/* Of several images for one platform under one name, the standard takes the first.
		 */
		else if (!platform || !text_equal(name, name_in_index(chosen)))
			is_ambiguous |= !text_equal(json_string(entry, "digest"),
						    json_string(chosen, "digest"));
	}
	if (!chosen && platforms.count)
		return refuse_platform(catalog, strings_in_words(arena, &platforms, "and"), err);
	if (!chosen || is_ambiguous)
		return base_refuse_choice(arena, &names, wanted, err);
	*out = digest_sha256(json_string(chosen, "digest"));
	return *out ? 0 : base_refuse("its index has a digest that is not a SHA-256", err);
}

static int get_described(const struct blob_source *source, const cJSON *descriptor,
			 struct layer *out, struct error *err)
{
	*out = (struct layer){.sha256 = digest_sha256(json_string(descriptor, "digest"))};
	if (!out->sha256)
		return base_refuse("its manifest has a digest that is not a SHA-256", err);
	return source->get(source->context, out->sha256, false, &out->path, err);
}

static int read_manifest(struct catalog *catalog, const struct blob_source *source,
			 const cJSON *manifest, struct base_image *out, struct error *err)
{
	const cJSON *layers = json_get(manifest, "layers"), *each;
	struct layer blob;

	if (json_integer(manifest, "schemaVersion") != 2 || !cJSON_IsArray(layers))
		return base_refuse("its manifest is neither OCI's nor Docker's version 2", err);
	if (get_described(source, json_get(manifest, "config"), &blob, err) < 0 ||
	    base_read_document(catalog->arena, blob.path, &out->config, err) < 0 ||
	    base_check_platform(catalog, out->config, err) < 0)
		return -1;
	cJSON_ArrayForEach(each, layers) {
		if (get_described(source, each, &blob, err) < 0)
			return -1;
		VEC_PUSH(catalog->arena, &out->layers, blob);
	}
	return 0;
}

int base_follow(struct catalog *catalog, const struct blob_source *source, const char *sha256,
		struct base_image *out, struct error *err)
{
	for (int depth = 0; depth <= MOST_NESTED_INDEXES; depth++) {
		const cJSON *document;
		const char *path;

		if (source->get(source->context, sha256, true, &path, err) < 0 ||
		    base_read_document(catalog->arena, path, &document, err) < 0)
			return -1;
		if (!json_get(document, "manifests")) {
			out->sha256 = sha256;
			return read_manifest(catalog, source, document, out, err);
		}
		if (base_choose(catalog, document, NULL, &sha256, err) < 0)
			return -1;
	}
	return base_refuse("its indexes are nested too deeply", err);
}

/* The file or folder in "PATH" or "PATH:NAME", where both may hold colons; or NULL. */
static const char *find_archive(struct arena *arena, const char *name, const char **wanted)
{
	*wanted = NULL;
	if (path_exists(name))
		return name;
	for (const char *colon = name; (colon = strchr(colon, ':')); colon++) {
		const char *path = arena_strndup(arena, name, (size_t)(colon - name));

		*wanted = colon + 1;
		if (path_exists(path))
			return path;
	}
	return NULL;
}

int base_open(struct catalog *catalog, const char *name, const char *scratch,
	      struct base_image *out, struct error *err)
{
	struct arena *arena = catalog->arena;
	const char *wanted, *path = find_archive(arena, name, &wanted);
	struct reference reference;

	*out = (struct base_image){.name = name};
	if (!path && path_matches("@(/*|./*|../*|*.tar|*.tar.gz)", name))
		return error_input(err, "--base: there is no file '%s'", name);
	if (!path && reference_parse(arena, name, &reference, err) < 0)
		return error_context(err, "--base");
	if ((path ? base_read_archive(catalog, path, wanted, scratch, out, err)
		  : registry_pull(catalog, &reference, out, err)) < 0 ||
	    base_read_files(arena, scratch, out, err) < 0)
		return error_context(err, "the base '%s'", name);
	return 0;
}
