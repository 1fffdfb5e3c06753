#include "install/verify.h"

#include "base/file.h"
#include "compat/detect.h"
#include "compat/rules.h"
#include "inspect/torch_process.h"

static const char *site_packages(struct arena *arena, const char *prefix, const char *python)
{
	return arena_printf(arena, "%s/lib/python%s/site-packages", prefix, python);
}

static int verify_torch_code(const struct context *context, const struct locked_set *set,
			     const char *prefix, struct error *err)
{
	struct arena *arena = context->arena;
	const struct capabilities gpus = host_capabilities(arena, &set->host);
	int unserved = 0;
	struct torch_files torch;
	struct strings cubins;

	if (torch_files_read_installed(arena, site_packages(arena, prefix, set->python), &torch,
				       err) < 0)
		return err->status == STATUS_USAGE
			       ? error_reclassify(err, STATUS_SOURCE, CAUSE_SOURCE_FAILED)
			       : -1;
	if (!torch.has_libraries) {
		report_warning(context->reporter, "unverified",
			       "torch's libraries were not found, so its GPU code was not read");
		return 0;
	}
	VEC_EACH(gpu, &gpus)
		if (!unserved && !any_cubin_runs_on(context->matrix, &torch.cubins, NULL, *gpu))
			unserved = *gpu;
	cubins = capabilities_texts(arena, &torch.cubins);
	if (!unserved) {
		report_note(context->reporter, "read from torch's binaries: code for %s",
			    strings_in_words(arena, &cubins, "and"));
		return 0;
	}
	error_set(
		err, STATUS_PROBLEM, cubins.count ? CAUSE_ARCH_UNSUPPORTED : CAUSE_CPU_BUILD,
		"torch %s has no code for %s, although the plan expected it\nIts binaries hold %s.",
		set->stack.torch, capability_sm(arena, unserved),
		cubins.count ? strings_in_words(arena, &cubins, "and") : "no GPU code at all");
	return error_advice(err,
			    "Ask for another version, or check which build your index serves.");
}

/* The loader is followed and nothing is run, since importing torch takes seconds. */
static int verify_torch_libraries(const struct locked_set *set, const char *prefix,
				  struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const char *site = site_packages(scratch, prefix, set->python);
	const struct environment environment = {.python = path_join(scratch, prefix, "bin/python"),
						.base = prefix,
						.site_packages = site,
						.import_path = {.items = &site, .count = 1},
						.torch = &(struct installed_torch){.folder = site}};
	struct strings names = {0}, lines = {0};
	struct absent_libraries absent;
	struct loader *loader;

	/* This machine's libraries say nothing of another processor's. */
	if (!text_equal(detect_machine(scratch), set->host.machine))
		return 0;
	loader = torch_process(scratch, &environment);
	if (!loader)
		return 0;
	absent = torch_absent_libraries(loader, &environment, set->host.gpus.count);
	if (!absent.count)
		return 0;
	VEC_EACH(library, &absent) {
		VEC_PUSH(scratch, &names, library->name);
		VEC_PUSH(scratch, &lines,
			 arena_printf(scratch, "%s needs %s.", path_name(library->asker->path),
				      library->name));
	}
	error_set(err, STATUS_PROBLEM, CAUSE_LIBRARY_MISSING,
		  "torch %s (%s) needs %s, which neither its packages nor this machine supply\n%s",
		  set->stack.torch, set->stack.variant, strings_in_words(scratch, &names, "and"),
		  strings_join(scratch, &lines, "\n"));
	return error_advice(err, "Install the package that has it together with torch, put its "
				 "folder on LD_LIBRARY_PATH, or ask for another torch.");
}

int verify(const struct context *context, const struct changed_prefix *prefix,
	   struct verify_failure *failure, struct error *err)
{
	const struct locked_set *set = prefix->set;

	if (!set->stack.torch)
		return 0;
	if ((set->stack.cuda && set->host.gpus.count &&
	     verify_torch_code(context, set, prefix->path, err) < 0) ||
	    verify_torch_libraries(set, prefix->path, err) < 0)
		return -1;
	VEC_EACH(item, prefix->arrived) {
		if (verify_wheel_code(context, set, item, err) == 0)
			continue;
		if (err->status == STATUS_PROBLEM)
			failure->unfit = item->package;
		return error_blame(err, item->package->name, item->package->version);
	}
	return verify_imports(context, prefix, failure, err);
}
