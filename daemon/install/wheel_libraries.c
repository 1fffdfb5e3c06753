/* The libraries of CUDA's that a set's wheels need: which it lacks, and which would not be found.
 */
#include "base/file.h"
#include "inspect/machine_files.h"
#include "inspect/wheel_code.h"
#include "install/wheel_binaries.h"

struct suppliers VEC(const struct library_wheel *);

/* A row also knows what is opened by name at run time, and which modules are optional. */
static bool goes_by_row(const struct read_wheel *wheel)
{
	return wheel->by_row.row && wheel->by_row.row->libraries.count;
}

static struct suppliers suppliers_of(const struct binary_review *review,
				     const struct read_wheel *wheel)
{
	const struct gpu_wheel *row = wheel->by_row.row;
	const struct strings *sonames =
		goes_by_row(wheel) ? &row->libraries : &wheel->code.libraries;
	const char *cuda = goes_by_row(wheel) ? wheel->by_row.cuda : wheel->code.cuda;
	struct suppliers suppliers = {0};

	/* NVIDIA's own libraries declare and find each other. */
	if (wheel->need == GPU_CODE_OPTIONAL || (row && row->is_library))
		return suppliers;
	VEC_EACH(soname, sonames) {
		const struct library_wheel *supplier =
			matrix_cuda_library(review->context->matrix, *soname,
					    cuda ? cuda : review->apply->set->stack.cuda);

		if (supplier)
			VEC_PUSH(review->context->arena, &suppliers, supplier);
	}
	return suppliers;
}

static bool set_has_supplier(const struct locked_set *set, const struct library_wheel *supplier)
{
	const struct locked_package *package =
		locked_find(&set->packages, supplier->package, LOCKED_PYTHON);

	return package && range_holds(supplier->versions, package->version);
}

static const struct store_entry *entry_of(const struct binary_review *review,
					  const struct fetch_item *item)
{
	if (item->entry)
		return item->entry;
	return store_lookup(review->context->arena, &review->apply->catalog->store,
			    item->package->artifact.sha256);
}

/*
 * conda-forge's Python finds the libraries of conda's packages, and torch loads those that its
 * wheel holds. One that has left the store since it was installed is taken to have the library.
 */
static bool comes_another_way(const struct binary_review *review, const struct read_wheel *wheel,
			      const char *soname)
{
	const struct locked_set *set = review->apply->set;
	const struct locked_package *python = locked_find(&set->packages, PYTHON, LOCKED_NATIVE);

	VEC_EACH(item, &review->apply->packages) {
		const bool is_conda = text_equal(item->package->artifact.source, SOURCE_CONDA);
		const struct store_entry *entry;

		if (is_conda ? !text_equal(python->artifact.source, SOURCE_CONDA) ||
				       !path_matches("@(cu|libcu|libnpp|libnv)*",
						     item->package->name)
			     : !wheel->code.uses_torch || !text_equal(item->package->name, TORCH))
			continue;
		entry = entry_of(review, item);
		if (!entry ||
		    store_entry_find(entry, path_join(review->context->arena,
						      is_conda ? "lib" : "torch/lib", soname)))
			return true;
	}
	return false;
}

static bool is_lacking(const struct binary_review *review, const struct read_wheel *wheel,
		       const struct library_wheel *supplier)
{
	return !set_has_supplier(review->apply->set, supplier) &&
	       !comes_another_way(review, wheel, supplier->library);
}

/* A dependency's optional parts for another CUDA than torch's are not worth a second CUDA. */
static bool is_worth_supplying(const struct binary_review *review, const struct read_wheel *wheel,
			       const struct library_wheel *supplier)
{
	const struct locked_set *set = review->apply->set;
	const struct matrix *matrix = review->context->matrix;

	return wheel->need == GPU_CODE_REQUIRED || !set->stack.cuda ||
	       strtol(set->stack.cuda, NULL, 10) == supplier->cuda_major ||
	       request_asks_for(review->context->arena, matrix, &set->request,
				wheel->item->package->name) ||
	       matrix_is_companion(matrix, wheel->item->package->name);
}

static bool note_lack(const struct binary_review *review, const struct read_wheel *wheel,
		      const struct library_wheel *supplier)
{
	const struct locked_package *package = wheel->item->package;
	struct binary_findings *findings = &review->search->findings;

	VEC_EACH(known, &findings->lacking)
		if (known->supplier == supplier && text_equal(known->name, package->name) &&
		    text_equal(known->version, package->version))
			return false;
	VEC_PUSH(review->context->arena, &findings->lacking,
		 (struct lacking_library){package->name, package->version, supplier,
					  wheel->need == GPU_CODE_REQUIRED});
	return true;
}

bool wheel_libraries_find_lacking(const struct binary_review *review,
				  const struct read_wheels *wheels)
{
	bool is_news = false;

	VEC_EACH(wheel, wheels) {
		const struct suppliers suppliers = suppliers_of(review, wheel);

		VEC_EACH(supplier, &suppliers)
			if (!goes_by_row(wheel) && is_lacking(review, wheel, *supplier) &&
			    is_worth_supplying(review, wheel, *supplier))
				is_news |= note_lack(review, wheel, *supplier);
	}
	return is_news;
}

static struct strings modules_of(const struct binary_review *review, const struct read_wheel *wheel)
{
	const struct store_entry *entry;

	VEC_EACH(recorded, &review->apply->spec.preloads)
		if (text_equal(recorded->id, wheel->item->package->artifact.sha256))
			return recorded->modules;
	entry = entry_of(review, wheel->item);
	return entry ? wheel_top_modules(review->context->arena, entry) : (struct strings){0};
}

static void finish_wheel(const struct binary_review *review, const struct read_wheel *wheel,
			 const struct strings *needed_by_torch, struct env_preloads *out)
{
	struct arena *arena = review->context->arena;
	const struct locked_package *package = wheel->item->package;
	const struct suppliers suppliers = suppliers_of(review, wheel);
	struct env_preload preload = {.id = package->artifact.sha256};
	struct strings absent = {0};

	VEC_EACH(each, &suppliers) {
		const struct library_wheel *supplier = *each;

		if (is_lacking(review, wheel, supplier)) {
			if (is_worth_supplying(review, wheel, supplier) &&
			    !machine_has_library(arena, supplier->library))
				VEC_PUSH(arena, &absent, supplier->library);
		} else if (set_has_supplier(review->apply->set, supplier) &&
			   !(wheel->code.uses_torch &&
			     strings_contain(needed_by_torch, supplier->package))) {
			VEC_PUSH(arena, &preload.libraries, supplier->library);
		}
	}
	if (absent.count)
		report_warning(review->context->reporter, "library-missing",
			       "%s %s needs %s for a GPU, which neither the environment nor this "
			       "machine has",
			       package->name, package->version,
			       strings_in_words(arena, &absent, "and"));
	if (preload.libraries.count)
		preload.modules = modules_of(review, wheel);
	if (preload.modules.count)
		VEC_PUSH(arena, out, preload);
}

static bool was_read(const struct read_wheels *wheels, const char *id)
{
	VEC_EACH(wheel, wheels)
		if (text_equal(wheel->item->package->artifact.sha256, id) &&
		    (goes_by_row(wheel) || !wheel_code_is_empty(&wheel->code)))
			return true;
	return false;
}

struct env_preloads wheel_libraries_finish(const struct binary_review *review,
					   const struct read_wheels *wheels)
{
	struct arena *arena = review->context->arena;
	const struct strings needed_by_torch =
		locked_closure(arena, &review->apply->set->packages, TORCH);
	struct env_preloads preloads = {0};

	VEC_EACH(wheel, wheels)
		finish_wheel(review, wheel, &needed_by_torch, &preloads);
	/* The cache may have been cleared since a package was installed. */
	VEC_EACH(recorded, &review->apply->spec.preloads)
		if (!was_read(wheels, recorded->id))
			VEC_PUSH(arena, &preloads, *recorded);
	return preloads;
}
