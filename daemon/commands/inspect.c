#include "base/error.h"
#include "base/file.h"
#include "commands/job.h"
#include "config/load.h"

#include "inspect/binary.h"
#include "store/usage.h"

static void summary_to_json(struct arena *arena, const struct binary_summary *summary,
			    cJSON *object)
{
	json_put_or_null(object, "machine", summary->machine);
	put_gpu_code(arena, object, &summary->code);
	json_put_or_null(object, "cuda_runtime", summary->cuda_runtime);
	json_put_or_null(object, "cxx_abi", cxx_abi_name(summary->cxx_abi));
	json_put_or_null(object, "glibc", summary->glibc);
	json_put_or_null(object, "libstdcxx", summary->libstdcxx);
	json_put_strings(object, "needed", &summary->needed);
	cJSON_AddBoolToObject(object, "uses_torch", summary->uses_torch);
}

static int inspect_member(struct job *job, const char *tree, const char *name,
			  struct binary_summary *whole, struct error *err)
{
	struct binary_summary summary = {0};
	struct binary binary;
	cJSON *row;

	if (binary_read(job->arena, path_join(job->arena, tree, name), &binary, err) < 0) {
		if (err->status == STATUS_USAGE)
			return error_input(err, "its member '%s' is cut off or damaged", name);
		return -1;
	}
	binary_summary_add(job->arena, &summary, &binary);
	binary_summary_add(job->arena, whole, &binary);
	row = json_append(json_get(job->result, "files"));
	json_put(row, "path", name);
	summary_to_json(job->arena, &summary, row);
	return cancel_check(err);
}

static int inspect_wheel(struct job *job, const char *path, struct binary_summary *whole,
			 struct error *err)
{
	const struct store_entry *entry;
	struct strings own = {0}, needed = {0};

	if (settings_load(job->arena, &job->context->given, NULL, &job->context->settings, err) <
		    0 ||
	    unpack_aside(job, path, &entry, err) < 0)
		return -1;
	cJSON_AddArrayToObject(job->result, "files");
	VEC_EACH(file, &entry->files) {
		if (file->kind != STORE_FILE ||
		    !elf_is_file(path_join(job->arena, entry->tree, file->path)))
			continue;
		if (inspect_member(job, entry->tree, file->path, whole, err) < 0)
			return error_context(err, "cannot inspect '%s'", path);
		VEC_PUSH(job->arena, &own, path_name(file->path));
	}
	VEC_EACH(name, &whole->needed)
		if (!strings_contain(&own, *name))
			VEC_PUSH(job->arena, &needed, *name);
	whole->needed = needed;
	return 0;
}

int command_inspect(struct job *job, struct error *err)
{
	const char *path = job->operands.count ? job->operands.items[0] : "";
	struct binary_summary summary = {0};
	struct binary binary;

	if (!path_exists(path))
		return error_input(err, "'%s' does not exist", path);
	if (path_is_folder(path)) {
		error_input(err, "'%s' is a folder", path);
		return error_advice(err, "Name a library or a wheel, or check a whole environment "
					 "with 'envd doctor --prefix DIR'.");
	}
	if (text_ends(path, ".whl")) {
		if (inspect_wheel(job, path, &summary, err) < 0)
			return -1;
	} else {
		if (binary_read(job->arena, path, &binary, err) < 0)
			return err->status == STATUS_USAGE
				       ? error_advice(err,
						      "envd inspects whole shared libraries (.so) "
						      "and wheels (.whl).")
				       : -1;
		binary_summary_add(job->arena, &summary, &binary);
	}
	json_put(job->result, "file", path);
	summary_to_json(job->arena, &summary, job->result);
	return 0;
}

int unpack_aside(struct job *job, const char *path, const struct store_entry **out,
		 struct error *err)
{
	struct store store = {.reporter = job->reporter};

	if (scratch_make(job->arena, job->context->settings.home, "aside", &store.home, err) < 0)
		return -1;
	return store_add_file(job->arena, &store, path, out, err);
}
