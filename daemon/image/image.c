#include "image/image.h"

#include "base/file.h"
#include "image/documents.h"
#include "image/fit.h"
#include "image/output.h"
#include "image/reference.h"
#include "store/usage.h"

static int check_request(struct arena *arena, const struct locked_set *set,
			 const struct image_request *request, struct error *err)
{
	const char *machine = detect_machine(arena),
		   *output = path_absolute(arena, request->output);
	const char *base = path_absolute(arena, request->base);

	if (!text_equal(set->host.machine, machine)) {
		error_set(err, STATUS_PROBLEM, CAUSE_WRONG_MACHINE,
			  "the lock is for %s, and this machine is %s", set->host.machine, machine);
		return error_advice(err, "An image's Python compiles its own bytecode, so export "
					 "it on a machine of its kind.");
	}
	if (path_exists(output) && text_starts(base, output) && strchr(":", base[strlen(output)]))
		return error_input(err, "'%s' is the base itself; export to another file",
				   request->output);
	return output_check(arena, request->output, err);
}

int image_export(struct context *context, const struct locked_set *set,
		 const struct image_request *request, struct image *out, struct error *err)
{
	struct arena *arena = context->arena;
	struct image_documents documents;
	struct reference name;
	struct base_image base;
	struct stage stage;
	const char *scratch;

	if (check_request(arena, set, request, err) < 0 ||
	    reference_for_output(arena, request->name, request->output, &name, err) < 0 ||
	    scratch_make(arena, context->settings.home, "image", &scratch, err) < 0 ||
	    base_open(context->catalog, request->base, scratch, &base, err) < 0 ||
	    fit_check_set(context, set, &base, err) < 0 ||
	    stage_make(context, set, scratch, &stage, err) < 0 ||
	    fit_check_files(context, &stage, &base, err) < 0 ||
	    stage_compile_bytecode(context, &stage, err) < 0)
		return -1;
	*out = (struct image){.name = reference_text(arena, &name),
			      .base_sha256 = base.sha256,
			      .layers = base.layers};
	if (layers_add(arena, &stage, &out->layers, err) < 0)
		return -1;
	documents = documents_make(context, &stage, &base, &out->layers, &name);
	out->manifest_sha256 = sha256_of(arena, documents.manifest);
	out->config_sha256 = sha256_of(arena, documents.config);
	return output_write(request->output, &documents, &out->layers, context->reporter, err);
}
