#include "compat/host.h"

#include "base/file.h"
#include "compat/dotted.h"
#include "formats/python/version.h"
#include "formats/text/encoding.h"

enum {
	HOST_FILE_MAX_BYTES = 1 << 20,
	MOST_DIGITS = 4,
	LOWEST_BRANCH = 100, /* below it lie CUDA's versions, which are often given by mistake */
};

/* How many numbers "470.82.01" has; 0 for text of any other form. */
static int count_numbers(const char *text)
{
	for (int count = 1;; count++) {
		const size_t digits = strspn(text, "0123456789");

		if (digits == 0 || digits > MOST_DIGITS)
			return 0;
		text += digits;
		if (*text != '.')
			return *text ? 0 : count;
		text++;
	}
}

bool driver_is_valid(const char *text)
{
	return count_numbers(text) >= 1 && count_numbers(text) <= 3 &&
	       dotted_major(text) >= LOWEST_BRANCH;
}

bool glibc_is_valid(const char *text)
{
	return count_numbers(text) >= 2 && count_numbers(text) <= 3 && dotted_major(text) == 2;
}

static bool cuda_is_valid(const char *text)
{
	return count_numbers(text) == 2;
}

static bool machine_is_valid(const char *text)
{
	return *text && !text[strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789_")];
}

void host_to_json(struct arena *arena, const struct host *host, cJSON *object)
{
	cJSON *gpus;

	json_put(object, "machine", host->machine);
	json_put_or_null(object, "glibc", host->glibc);
	json_put(object, "newest_glibc", host->newest_glibc);
	json_put_or_null(object, "driver", host->driver);
	json_put(object, "driver_cuda", host->driver_cuda);
	gpus = cJSON_AddArrayToObject(object, "gpus");
	VEC_EACH(gpu, &host->gpus) {
		cJSON *entry = json_append(gpus);

		json_put_or_null(entry, "name", gpu->name);
		json_put_or_null(entry, "capability",
				 gpu->capability ? capability_text(arena, gpu->capability) : NULL);
		json_put(entry, "pci_id", gpu->pci_id);
	}
}

/* Absent and null give NULL. A number is refused, since 2.30 would come back as 2.3. */
static int read_text(struct arena *arena, const cJSON *object, const char *key,
		     bool (*is_valid)(const char *), const char *example, const char **out,
		     struct error *err)
{
	const cJSON *value = json_get(object, key);

	*out = arena_strdup(arena, json_string(object, key));
	if (!value || cJSON_IsNull(value) || (*out && (!is_valid || is_valid(*out))))
		return 0;
	return error_input(err, "'%s' is %s, where a string such as \"%s\" belongs", key,
			   json_compact(arena, value), example);
}

static bool capability_is_valid(const char *text)
{
	return capability_parse(text) != 0;
}

static int read_gpu(struct arena *arena, const cJSON *entry, struct gpu *out, struct error *err)
{
	const char *capability;

	if (read_text(arena, entry, "name", NULL, "RTX A5000", &out->name, err) < 0 ||
	    read_text(arena, entry, "capability", capability_is_valid, "8.6", &capability, err) <
		    0 ||
	    read_text(arena, entry, "pci_id", NULL, "2231", &out->pci_id, err) < 0)
		return -1;
	/* Locks and host files that were made under WSL's driver 555 may hold such a name. */
	if (out->name && !utf8_is_printable(out->name))
		out->name = NULL;
	if (!out->name && !capability && !out->pci_id)
		return error_input(err, "a GPU has neither a 'name' nor a 'capability'");
	out->capability = capability ? capability_parse(capability) : 0;
	return 0;
}

int host_from_json(struct arena *arena, const cJSON *object, struct host *out, struct error *err)
{
	const cJSON *host = json_get(object, "host") ? json_get(object, "host") : object;
	const cJSON *gpus = json_get(host, "gpus"), *entry;

	*out = (struct host){0};
	if (read_text(arena, host, "machine", machine_is_valid, "x86_64", &out->machine, err) < 0 ||
	    read_text(arena, host, "glibc", glibc_is_valid, "2.31", &out->glibc, err) < 0 ||
	    read_text(arena, host, "newest_glibc", glibc_is_valid, "2.41", &out->newest_glibc,
		      err) < 0 ||
	    read_text(arena, host, "driver", driver_is_valid, "470.82.01", &out->driver, err) < 0 ||
	    read_text(arena, host, "driver_cuda", cuda_is_valid, "11.4", &out->driver_cuda, err) <
		    0)
		return -1;
	if (!out->machine || !cJSON_IsArray(gpus))
		return error_input(err, "a host needs a 'machine' and a list of 'gpus'");
	cJSON_ArrayForEach(entry, gpus) {
		struct gpu gpu;

		if (read_gpu(arena, entry, &gpu, err) < 0)
			return -1;
		VEC_PUSH(arena, &out->gpus, gpu);
	}
	return 0;
}

int host_read(struct arena *arena, const char *path, struct host *out, struct error *err)
{
	struct slice bytes;
	cJSON *document;

	if (file_read(arena, path, HOST_FILE_MAX_BYTES, &bytes, err) < 0)
		error_reclassify(err, STATUS_USAGE, CAUSE_BAD_INPUT);
	else if (json_parse(arena, slice_of(text_decode(arena, bytes)), &document, err) < 0 ||
		 host_from_json(arena, document, out, err) < 0)
		error_context(err, "in the host file '%s'", path);
	else
		return 0;
	return error_advice(err, "To make a host file, run `envd detect --json > FILE` on the "
				 "machine that it is to describe.");
}

static void join_drivers(struct host *fleet, const struct host *member)
{
	if (!member->driver)
		return;
	if (!fleet->driver)
		fleet->driver_cuda = member->driver_cuda;
	else if (fleet->driver_cuda && member->driver_cuda)
		fleet->driver_cuda = version_older(fleet->driver_cuda, member->driver_cuda);
	else
		fleet->driver_cuda = NULL;
	fleet->driver = version_older(fleet->driver, member->driver);
}

/*
 * The oldest glibc limits what a binary may need. The newest matters for defects of later glibcs.
 */
static void join_glibcs(struct host *fleet, const struct host *member)
{
	const char *newest = version_newer(version_newer(fleet->glibc, fleet->newest_glibc),
					   version_newer(member->glibc, member->newest_glibc));

	fleet->glibc = version_older(fleet->glibc, member->glibc);
	fleet->newest_glibc = text_equal(newest, fleet->glibc) ? NULL : newest;
}

static void join_gpu(struct arena *arena, struct gpus *gpus, const struct gpu *gpu)
{
	VEC_EACH(known, gpus)
		if (known->capability == gpu->capability)
			return;
	VEC_PUSH(arena, gpus, *gpu);
}

int host_join(struct arena *arena, struct host *fleet, const struct host *member, struct error *err)
{
	if (fleet->machine && !text_equal(fleet->machine, member->machine))
		return error_input(err, "one environment cannot serve both '%s' and '%s' machines",
				   fleet->machine, member->machine);
	fleet->machine = member->machine;
	join_glibcs(fleet, member);
	join_drivers(fleet, member);
	VEC_EACH(gpu, &member->gpus)
		join_gpu(arena, &fleet->gpus, gpu);
	return 0;
}

struct capabilities host_capabilities(struct arena *arena, const struct host *host)
{
	struct capabilities list = {0};

	VEC_EACH(gpu, &host->gpus)
		capabilities_add(arena, &list, gpu->capability);
	return list;
}

bool hosts_are_alike(const struct host *a, const struct host *b)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const struct capabilities ours = host_capabilities(scratch, a);
	const struct capabilities theirs = host_capabilities(scratch, b);

	VEC_EACH(capability, &ours)
		if (!capabilities_contain(&theirs, *capability))
			return false;
	return ours.count == theirs.count && text_equal(a->machine, b->machine) &&
	       text_equal(a->glibc, b->glibc) && text_equal(a->newest_glibc, b->newest_glibc) &&
	       text_equal(a->driver, b->driver) && text_equal(a->driver_cuda, b->driver_cuda);
}

const char *host_name(struct arena *arena, const struct host *host)
{
	struct strings names = {0};

	VEC_EACH(gpu, &host->gpus)
		strings_add_once(arena, &names,
				 gpu->name ? gpu_label(arena, gpu)
					   : capability_sm(arena, gpu->capability));
	return names.count ? strings_join(arena, &names, "+") : "cpu";
}
