#include "sources/wheel_faults.h"

#include <sys/stat.h>

#include "base/hash.h"
#include "db/matrix.h"
#include "formats/web/url.h"
#include "sources/learned.h"

enum {
	ADDRESS_SECONDS = 7 * 24 * 60 * 60,
	FAILURE_FIELDS = 4,
};

/* Changes whenever the file does. */
static const char *file_stamp(struct arena *arena, const char *path)
{
	struct stat status = {0};

	stat(path, &status);
	return arena_printf(arena, "%s %lld %lld.%ld", path, (long long)status.st_size,
			    (long long)status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

/* Most pages give no hash, so a plan knows the wheel only by its address. */
static struct learned_key by_address(struct arena *arena, struct learned_key key)
{
	struct artifact *address = NEW(arena, struct artifact);
	const char *url = key.artifact->url, *file = url ? url_to_path(arena, url) : NULL;

	address->url = url;
	if (file)
		address->sha256 = sha256_of(arena, slice_of(file_stamp(arena, file)));
	key.artifact = address;
	key.max_age = ADDRESS_SECONDS;
	return key;
}

static void keep(struct catalog *catalog, struct learned_key key, const char *text)
{
	if (key.artifact->sha256)
		learned_keep(catalog, key, slice_of(text));
	learned_keep(catalog, by_address(catalog->arena, key), slice_of(text));
}

/* NULL if nothing is known. */
static const char *recall(struct catalog *catalog, struct learned_key key)
{
	return learned_recall(catalog, key.artifact->sha256 ? key : by_address(catalog->arena, key))
		.data;
}

void wheel_code_keep(struct catalog *catalog, const struct artifact *wheel,
		     const struct wheel_code *code)
{
	struct arena *arena = catalog->arena;
	const struct strings cubins = gpu_targets_spell(arena, &code->code.cubins),
			     ptx = gpu_targets_spell(arena, &code->code.ptx);
	cJSON *record = json_new(arena);

	json_put_strings(record, "cubins", &cubins);
	json_put_strings(record, "ptx", &ptx);
	cJSON_AddNumberToObject(record, "ptx_language", code->code.ptx_language);
	json_put(record, "cuda", code->cuda);
	json_put_strings(record, "libraries", &code->libraries);
	cJSON_AddBoolToObject(record, "uses_torch", code->uses_torch);
	cJSON_AddBoolToObject(record, "is_central", code->is_central);
	keep(catalog, (struct learned_key){.kind = LEARNED_WHEEL_CODE, wheel},
	     json_compact(arena, record));
}

bool wheel_code_recall(struct catalog *catalog, const struct artifact *wheel,
		       struct wheel_code *out)
{
	struct arena *arena = catalog->arena;
	const char *text = recall(catalog, (struct learned_key){.kind = LEARNED_WHEEL_CODE, wheel});
	struct strings cubins, ptx;
	cJSON *record;

	if (!text || json_parse(arena, slice_of(text), &record, IGNORE_ERROR) < 0)
		return false;
	cubins = json_strings(arena, record, "cubins");
	ptx = json_strings(arena, record, "ptx");
	*out = (struct wheel_code){
		.code = {.cubins = gpu_targets_parse(arena, &cubins),
			 .ptx = gpu_targets_parse(arena, &ptx),
			 .ptx_language = (int)json_integer(record, "ptx_language")},
		.cuda = json_string(record, "cuda"),
		.libraries = json_strings(arena, record, "libraries"),
		.uses_torch = json_flag(record, "uses_torch"),
		.is_central = json_flag(record, "is_central")};
	return true;
}

static struct learned_key gap_key(struct arena *arena, const struct artifact *wheel, int capability)
{
	return (struct learned_key){LEARNED_LACKS_GPU_CODE, wheel,
				    .circumstances = arena_printf(arena, "%d", capability)};
}

void wheel_gaps_keep(struct catalog *catalog, const struct artifact *wheel,
		     const struct capabilities *gaps)
{
	VEC_EACH(gap, gaps)
		keep(catalog, gap_key(catalog->arena, wheel, *gap), "");
}

const struct gpu *wheel_gap_recall(struct catalog *catalog, const struct artifact *wheel,
				   const struct host *host)
{
	VEC_EACH(gpu, &host->gpus)
		if (recall(catalog, gap_key(catalog->arena, wheel, gpu->capability)))
			return gpu;
	return NULL;
}

void wheel_glibc_keep(struct catalog *catalog, const struct artifact *wheel, const char *glibc)
{
	keep(catalog, (struct learned_key){.kind = LEARNED_GLIBC, wheel}, glibc);
}

const char *wheel_glibc_recall(struct catalog *catalog, const struct artifact *wheel)
{
	const char *glibc = recall(catalog, (struct learned_key){.kind = LEARNED_GLIBC, wheel});

	return glibc && glibc_is_valid(glibc) ? glibc : NULL;
}

/* ldconfig rewrites its cache whenever a library of the system is added or upgraded. */
static struct learned_key failures_key(struct catalog *catalog, const struct artifact *wheel)
{
	struct arena *arena = catalog->arena;
	const char *library_path = getenv("LD_LIBRARY_PATH");
	const char *circumstances =
		arena_printf(arena, "%s\n%s\n%s", file_stamp(arena, "/etc/ld.so.cache"),
			     library_path ? library_path : "", catalog->matrix->revision);

	return (struct learned_key){LEARNED_LOAD_FAILURES, wheel, .circumstances = circumstances};
}

void wheel_failure_keep(struct catalog *catalog, const struct artifact *wheel,
			const struct load_failure *failure)
{
	struct arena *arena = catalog->arena;
	const struct learned_key key = failures_key(catalog, wheel);
	const char *before = recall(catalog, key);
	const struct strings words = strings_split(arena, failure->reason, " \t\n");

	keep(catalog, key,
	     arena_printf(arena, "%s%s\t%s\t%s\t%s\n", before ? before : "", failure->torch,
			  failure->origin, failure->variant, strings_join(arena, &words, " ")));
}

struct load_failures wheel_failures_recall(struct catalog *catalog, const struct artifact *wheel)
{
	struct arena *arena = catalog->arena;
	const char *text = recall(catalog, failures_key(catalog, wheel));
	const struct strings lines = strings_split(arena, text ? text : "", "\n");
	struct load_failures failures = {0};

	VEC_EACH(line, &lines) {
		const struct strings fields = strings_split(arena, *line, "\t");

		if (fields.count == FAILURE_FIELDS)
			VEC_PUSH(arena, &failures,
				 (struct load_failure){fields.items[0], fields.items[1],
						       fields.items[2], fields.items[3]});
	}
	return failures;
}
