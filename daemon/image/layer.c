/* Divides a prefix into layers. */
#include "image/layer.h"

#include "base/file.h"
#include "base/thread.h"

enum {
	LARGE_PACKAGE_BYTES = 8 << 20,
	/* Docker runs no image of more than 125 layers, and a derived image needs some of them. */
	MOST_LAYERS = 125,
	USUAL_MOST_LAYERS = 100,
};

struct part_list VEC(const struct part *);

static int largest_first(const void *left, const void *right)
{
	const struct part *a = *(const struct part *const *)left,
			  *b = *(const struct part *const *)right;

	return a->size == b->size ? strcmp(a->name, b->name) : a->size > b->size ? -1 : 1;
}

static int by_path(const void *left, const void *right)
{
	return strcmp(((const struct staged_file *)left)->path,
		      ((const struct staged_file *)right)->path);
}

static struct layer layer_of(struct arena *arena, const struct part_list *parts)
{
	struct layer layer = {0};
	struct map folders = {0};

	VEC_EACH(part, parts) {
		VEC_PUSH(arena, &layer.packages, (*part)->name);
		VEC_EACH(file, &(*part)->files) {
			const char *path = path_join(arena, PREFIX_IN_LAYER, file->path);

			VEC_PUSH(arena, &layer.members, (struct staged_file){path, file->source});
			while (*(path = path_folder(arena, path)) &&
			       map_add_key(arena, &folders, path))
				VEC_PUSH(arena, &layer.members, (struct staged_file){path, NULL});
		}
	}
	strings_sort(&layer.packages);
	VEC_SORT(&layer.members, by_path);
	return layer;
}

struct measure {
	struct sha256 *hash;
	int64_t size;
	char sha256[SHA256_HEX_SIZE];
	const struct layer *layer;
};

static int measure_bytes(void *context, struct slice bytes, struct error *err)
{
	struct measure *measure = context;

	(void)err;
	sha256_add(measure->hash, bytes.data, bytes.length);
	measure->size += (int64_t)bytes.length;
	return 0;
}

static int measure_layer(void *measures, size_t index, struct error *err)
{
	struct measure *measure = (struct measure *)measures + index;

	if (layer_write(measure->layer, &(struct byte_sink){measure_bytes, measure}, err) < 0)
		return -1;
	sha256_finish(measure->hash, measure->sha256);
	return 0;
}

static int measure_layers(struct arena *arena, struct layer *layers, size_t count,
			  struct error *err)
{
	struct measure *measures = NEW_ARRAY(arena, struct measure, count);

	for (size_t i = 0; i < count; i++)
		measures[i] = (struct measure){.hash = sha256_new(arena), .layer = &layers[i]};
	if (parallel_for(count, cpu_count(), measure_layer, measures, err) < 0)
		return -1;
	for (size_t i = 0; i < count; i++) {
		layers[i].sha256 = layers[i].tar_sha256 = measures[i].sha256;
		layers[i].size = measures[i].size;
	}
	return 0;
}

/*
 * A runtime reuses an unpacked layer only while all below it are the same. So the largest packages
 * come first, a layer each, and then the small ones, in a layer for each kind.
 */
int layers_add(struct arena *arena, const struct stage *stage, struct layers *layers,
	       struct error *err)
{
	struct part_list parts = {0}, small[PART_KINDS] = {0};
	const size_t first = layers->count;

	if (first + PART_KINDS > MOST_LAYERS) {
		error_input(err,
			    "the base has %zu layers, and Docker runs no image of more than %d",
			    first, MOST_LAYERS);
		return error_advice(err, "Choose a base with fewer, or squash this one.");
	}
	VEC_EACH(part, &stage->parts)
		if ((*part)->files.count)
			VEC_PUSH(arena, &parts, *part);
	VEC_SORT(&parts, largest_first);
	VEC_EACH(part, &parts) {
		if ((*part)->size >= LARGE_PACKAGE_BYTES &&
		    layers->count + PART_KINDS < USUAL_MOST_LAYERS)
			VEC_PUSH(arena, layers,
				 layer_of(arena, &(struct part_list){.items = part, .count = 1}));
		else
			VEC_PUSH(arena, &small[(*part)->kind], *part);
	}
	for (enum part_kind kind = 0; kind < PART_KINDS; kind++)
		if (small[kind].count)
			VEC_PUSH(arena, layers, layer_of(arena, &small[kind]));
	return measure_layers(arena, layers->items + first, layers->count - first, err);
}
