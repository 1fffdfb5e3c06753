#include "install/bytecode.h"

#include <endian.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <sys/param.h>

#include "base/embedded.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/thread.h"
#include "build/sandbox/confined.h"
#include "formats/python/specifier.h"
#include "install/module_graph.h"
#include "lock/lock.h"
#include "store/compiled.h"

#define LOADED_AT_START "site encodings/utf_8"

enum {
	/* Of source, for one process. Starting it then takes a tenth of its time at most. */
	BATCH_BYTES = 2 << 20,
	BATCH_SECONDS = 120,
	BYTECODE_MOST_BYTES = 32 << 20,
	CHECKED_BY_HASH = 3, /* the flags of such a .pyc file */
	NANOSECONDS = 1000000000,
};

extern const struct embedded_file embedded_install_scripts[];
extern const char embedded_install_scripts_hash[];

struct visit {
	const struct module *module;
	const char *imports;
	bool needs_compiling;
};

struct visits VEC(struct visit);

struct compilation {
	const struct catalog *catalog;
	const struct env_spec *spec;
	const struct env_transaction *transaction;
	const struct env_package *supplied; /* the Python, unless it is this machine's */
	const char *compiler;               /* as store/compiled.h takes it */
	struct visits visits;
	size_t first_new; /* among the visits */
	struct VEC(struct visits) batches;
	atomic_bool has_failed;
	struct arena *imports; /* of all visits, and guarded by the mutex */
	pthread_mutex_t mutex;
};

static const char *remember(struct compilation *compilation, const char *imports)
{
	AUTO_LOCK(&compilation->mutex);

	return arena_strdup(compilation->imports, imports);
}

static void place(const struct compilation *compilation, const struct module *module,
		  struct slice bytecode)
{
	AUTO_ARENA struct arena *scratch = arena_new();

	if (bytecode.length)
		env_add_bytecode(compilation->transaction, module->package->id,
				 path_join(scratch, module->folder, module->path), bytecode);
}

static void keep(const struct compilation *compilation, const struct visit *visit,
		 struct slice bytecode)
{
	compiled_write(visit->module->package->entry, compilation->compiler,
		       visit->module->source->path,
		       &(struct compiled_module){visit->imports, bytecode});
}

/* Most conda packages bring bytecode, but some have lost the dates that it goes by. */
static bool brings_bytecode(struct arena *arena, const struct module *module, const char *version)
{
	const struct store_entry *entry = module->package->entry;
	const char *path = env_bytecode_path(arena, module->source->path, version);
	struct {
		uint32_t magic, flags, seconds, size;
	} header; /* PEP 552 */

	if (module->package->kind != ENV_CONDA || !store_entry_find(entry, path))
		return false;
	AUTO_CLOSE const int fd = open(path_join(arena, entry->tree, path), O_RDONLY | O_CLOEXEC);

	if (fd_read_at(fd, 0, sizeof(header), &header) != sizeof(header))
		return false;
	if (header.flags)
		return le32toh(header.flags) == CHECKED_BY_HASH;
	return le32toh(header.seconds) == module->source->mtime / NANOSECONDS &&
	       le32toh(header.size) == module->source->size;
}

/* Finds a module's imports, and places its bytecode if the store has that. */
static int visit_module(void *context, size_t index, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct compilation *compilation = context;
	struct visit *visit = &compilation->visits.items[compilation->first_new + index];
	const struct module *module = visit->module;
	struct compiled_module stored;

	(void)err;
	if (compiled_read(scratch, module->package->entry, compilation->compiler,
			  module->source->path, &stored)) {
		visit->imports = remember(compilation, stored.imports);
		place(compilation, module, stored.bytecode);
		return 0;
	}
	visit->imports = remember(compilation, module_read_imports(scratch, module));
	visit->needs_compiling =
		!brings_bytecode(scratch, module, compilation->spec->python_version);
	if (!visit->needs_compiling)
		keep(compilation, visit, slice_of(""));
	return 0;
}

/* Each round visits, on all cores, the modules that the last one has led to. */
static int visit_reached(struct compilation *compilation, struct module_graph *graph,
			 struct error *err)
{
	struct visits *visits = &compilation->visits;

	while (visits->count < graph->reached.count) {
		compilation->first_new = visits->count;
		while (visits->count < graph->reached.count) {
			const struct visit visit = {.module = graph->reached.items[visits->count]};

			VEC_PUSH(graph->arena, visits, visit);
		}
		if (parallel_for(visits->count - compilation->first_new, cpu_count(), visit_module,
				 compilation, err) < 0)
			return -1;
		for (size_t i = compilation->first_new; i < visits->count; i++)
			module_graph_reach(graph, visits->items[i].imports);
	}
	return 0;
}

/*
 * With -I and -S, Python reads no .pth file. A supplied one runs from its own entry, since in a
 * prefix any package may have replaced a part of it. It is other people's code, and so is confined.
 */
static int run_python(struct arena *arena, const struct compilation *compilation,
		      const struct visits *batch, const char *folder, struct error *err)
{
	const char *tree = compilation->supplied ? compilation->supplied->entry->tree : NULL;
	const char *listing = path_join(arena, folder, "sources");
	const char *command[] = {tree ? path_join(arena, tree, "bin/python")
				      : compilation->spec->base_python,
				 "-I",
				 "-S",
				 "-B",
				 "-c",
				 embedded_find(embedded_install_scripts, "compile_modules.py").data,
				 folder,
				 listing};
	const struct process python = {.arguments = {.items = command, .count = COUNT_OF(command)},
				       .timeout_seconds = BATCH_SECONDS};
	struct confinement confinement = {
		.prefix = tree, .scratch = folder, .wish = compilation->catalog->settings->sandbox};
	struct buffer sources = {.arena = arena};
	struct process_result result;

	VEC_EACH(visit, batch) {
		const char *own_tree = visit->module->package->entry->tree;
		const char *path = path_join(arena, own_tree, visit->module->source->path);

		buffer_add(&sources, path, strlen(path) + 1);
		strings_add_once(arena, &confinement.readable, own_tree);
	}
	if (file_write(listing, buffer_slice(&sources), 0666, err) < 0)
		return -1;
	if ((tree ? confined_run(arena, &confinement, &python, &result, err)
		  : process_run(arena, &python, &result, err)) < 0)
		return -1;
	if (result.exit_status != 0)
		return error_set(err, STATUS_LOCAL, CAUSE_LOCAL_FAULT,
				 "Python ended with status %d", result.exit_status);
	return 0;
}

static void note_failure(struct compilation *compilation, const struct error *err)
{
	if (err->status != STATUS_CANCELLED && !atomic_exchange(&compilation->has_failed, true))
		report_note(compilation->catalog->reporter,
			    "some modules are left to be compiled at their first import: %s",
			    err->message);
}

/* What Python has finished counts even if it then fails, since each result appears whole. */
static int compile_batch(void *context, size_t index, struct error *err)
{
	AUTO_ARENA struct arena *arena = arena_new();
	struct compilation *compilation = context;
	const struct visits *batch = &compilation->batches.items[index];
	const char *stem = path_join(arena, env_work_folder(compilation->transaction), "bytecode-");
	const char *folder;

	if (folder_make_temporary(arena, stem, &folder, err) < 0)
		return -1;
	if (run_python(arena, compilation, batch, folder, err) < 0)
		note_failure(compilation, err);
	for (size_t i = 0; i < batch->count; i++) {
		AUTO_ARENA struct arena *scratch = arena_new();
		struct slice bytecode;

		if (file_read(scratch, arena_printf(scratch, "%s/%zu", folder, i),
			      BYTECODE_MOST_BYTES, &bytecode, IGNORE_ERROR) < 0)
			continue;
		keep(compilation, &batch->items[i], bytecode);
		place(compilation, batch->items[i].module, bytecode);
	}
	return 0;
}

/* Shares the modules out so that the batches are of one size, and each core gets as many. */
static void make_batches(struct arena *arena, struct compilation *compilation)
{
	int64_t total = 0, done = 0, count;

	VEC_EACH(visit, &compilation->visits)
		total += visit->needs_compiling ? visit->module->source->size + 1 : 0;
	count = howmany(total, BATCH_BYTES);
	if (count > (int64_t)cpu_count())
		count = roundup(count, (int64_t)cpu_count());
	VEC_EACH(visit, &compilation->visits) {
		if (!visit->needs_compiling)
			continue;
		if (done * count >= total * (int64_t)compilation->batches.count)
			VEC_PUSH(arena, &compilation->batches, (struct visits){0});
		VEC_PUSH(arena, &compilation->batches.items[compilation->batches.count - 1],
			 *visit);
		done += visit->module->source->size + 1;
	}
}

/* One interpreter's results never serve another, which may be of anyone's making. */
static const char *compiler_name(struct arena *arena, const struct compilation *compilation)
{
	const struct env_spec *spec = compilation->spec;
	const char *python = compilation->supplied ? compilation->supplied->id : NULL;
	struct stat status;

	if (spec->base_python && stat(spec->base_python, &status) == 0)
		python = arena_printf(arena, "%s %s %" PRId64, spec->base_python,
				      spec->base_version, mtime_of(&status));
	if (!python)
		return NULL;
	return sha256_of(arena, slice_of(arena_printf(arena, "%s %s", python,
						      embedded_install_scripts_hash)));
}

/* The spec has no entries for the packages that stay, whose modules a new one may import. */
static struct env_packages with_entries(struct arena *arena, const struct catalog *catalog,
					const struct env_spec *spec)
{
	struct env_packages packages = {0};

	VEC_EACH(each, &spec->packages) {
		struct env_package package = *each;

		if (!package.entry)
			package.entry = store_lookup(arena, &catalog->store, package.id);
		VEC_PUSH(arena, &packages, package);
	}
	return packages;
}

/* The entry of a Python that stays has not been checked, and may have been evicted. */
static bool has_python(const struct compilation *compilation)
{
	const struct env_package *python = compilation->supplied;

	return !python || (python->entry && store_is_intact(python->entry));
}

static const char *package_name(struct arena *arena, const struct matrix *matrix, const char *entry)
{
	const char *name = request_entry_name(arena, matrix, entry);

	return request_native_spec(name) ? request_native_spec(name) : name;
}

static void reach_uses(struct module_graph *graph, const struct code_uses *uses)
{
	VEC_EACH(use, uses)
		module_graph_reach(graph, text_replace(graph->arena, use->name, ".", "/"));
}

void bytecode_install(struct catalog *catalog, const struct request *request,
		      const struct project_code *code, const struct env_spec *spec,
		      const struct env_transaction *transaction)
{
	AUTO_ARENA struct arena *arena = arena_new();
	AUTO_ARENA struct arena *imports = arena_new();
	struct compilation compilation = {.catalog = catalog,
					  .spec = spec,
					  .transaction = transaction,
					  .imports = imports,
					  .mutex = PTHREAD_MUTEX_INITIALIZER};
	struct env_packages packages;
	struct module_graph graph;
	struct map requested = {0};
	struct error err;

	/* Older ones tell an edit only by a file's size and its time in whole seconds. */
	if (!spec->python_version || !version_in(spec->python_version, ">=3.7"))
		return;
	packages = with_entries(arena, catalog, spec);
	graph = module_graph_of(arena, &packages, spec->python_version);
	VEC_EACH(entry, &request->requirements)
		map_add_key(arena, &requested, package_name(arena, catalog->matrix, *entry));
	VEC_EACH(package, &packages) {
		if (!spec->base_python && package->kind == ENV_CONDA &&
		    text_equal(package->name, PYTHON))
			compilation.supplied = package;
		else if (map_get(&requested, package->name))
			module_graph_reach_package(&graph, package);
	}
	if (code) {
		reach_uses(&graph, &code->imports);
		reach_uses(&graph, &code->names);
	}
	module_graph_reach(&graph, LOADED_AT_START);
	compilation.compiler = compiler_name(arena, &compilation);
	if (!compilation.compiler || visit_reached(&compilation, &graph, &err) < 0)
		return;
	make_batches(arena, &compilation);
	if (compilation.batches.count && has_python(&compilation) &&
	    parallel_for(compilation.batches.count, cpu_count(), compile_batch, &compilation,
			 &err) < 0)
		note_failure(&compilation, &err);
}
