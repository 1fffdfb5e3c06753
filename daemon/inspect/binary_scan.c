#include "inspect/binary_scan.h"

#include <dirent.h>

#include "base/file.h"
#include "base/thread.h"
#include "formats/python/requirement.h"
#include "formats/python/version.h"
#include "sources/folder.h"

enum {
	DEEPEST = 16,
	/* The depth and the entries of a folder outside site-packages that is not a package. */
	DEEPEST_PLAIN = 4,
	WIDEST_PLAIN = 200,
};

struct candidate {
	const char *path;
	const char *folder; /* of the import path; NULL for a library from elsewhere */
	struct arena *arena;
	struct scanned_binary *read; /* NULL if it could not be */
};

struct scanner {
	struct arena *arena;
	const struct environment *environment;
	const struct reporter *reporter;
	struct VEC(struct candidate) candidates;
	struct map seen;     /* by real path */
	struct map imported; /* the names of top-level packages */
};

static void add_candidate(struct scanner *scanner, const char *path, const char *folder)
{
	const char *real = path_absolute(scanner->arena, path);
	struct arena *own;

	if (!map_add_key(scanner->arena, &scanner->seen, real) || !elf_is_file(real))
		return;
	own = arena_new();
	arena_adopt(scanner->arena, own);
	VEC_PUSH(scanner->arena, &scanner->candidates,
		 (struct candidate){.path = folder ? path : real, .folder = folder, .arena = own});
}

/* Of two packages with one name, only the first is imported. */
static bool should_enter(struct scanner *scanner, const char *folder, int depth)
{
	const char *name = path_name(folder);

	if (*name == '.' || text_equal(name, "__pycache__") || depth == DEEPEST)
		return false;
	/* An egg counts only on the import path, and pip's leftovers start with a tilde. */
	if (!depth && strpbrk(name, "-~"))
		return false;
	if (!folder_is_package(scanner->arena, folder))
		return !text_equal(name, "build") && !folder_is_environment(scanner->arena, folder);
	return depth || map_add_key(scanner->arena, &scanner->imported, name);
}

/* A project's folder may hold data sets, which would take minutes to walk. */
static bool looks_like_data(struct arena *arena, const char *root, const char *folder, int depth,
			    int entries)
{
	return depth && (depth > DEEPEST_PLAIN || entries > WIDEST_PLAIN) &&
	       !text_ends(root, "-packages") && !folder_is_package(arena, folder);
}

/* A link to a folder is followed only at the top, where people link packages in. */
static bool is_folder(const struct dirent *entry, const char *path, int depth)
{
	if (entry->d_type == DT_UNKNOWN || (entry->d_type == DT_LNK && !depth))
		return path_is_folder(path);
	return entry->d_type == DT_DIR;
}

/* Some packages have a library for each torch, as in "lib_torch24.so" or "lib_pytorch_2.4.0.so". */
static bool names_another_torch(const struct scanner *scanner, const char *name)
{
	const struct installed_torch *torch = scanner->environment->torch;
	struct arena *arena = scanner->arena;
	const char *minor;

	if (!torch || !path_matches("*torch?(_)[12]?(.)[0-9]*", name))
		return false;
	minor = version_minor(arena, torch->build.version);
	return !path_matches(arena_printf(arena, "*torch?(_)@(%s|%s)[!0-9]*", minor,
					  text_replace(arena, minor, ".", "")),
			     name);
}

/* A module that was built for another Python is never imported. */
static bool is_loadable(const struct scanner *scanner, const char *name)
{
	const char *tag = strstr(name, ".cpython-");

	if (tag)
		return text_ends(name, ".so") &&
		       text_starts(tag, arena_printf(scanner->arena, ".cpython-%s-",
						     scanner->environment->abi + strlen("cp")));
	return text_ends(name, ".so") || path_matches("*.so.[0-9]*", name);
}

static void walk(struct scanner *scanner, const char *root, const char *folder, int depth)
{
	struct dirent **entries = NULL;
	const int count = scandir(folder, &entries, NULL, alphasort);
	const bool is_data = looks_like_data(scanner->arena, root, folder, depth, count);

	for (int i = 0; i < count && !is_data; i++) {
		const char *name = entries[i]->d_name;
		const char *path = path_join(scanner->arena, folder, name);

		if (is_folder(entries[i], path, depth)) {
			if (should_enter(scanner, path, depth))
				walk(scanner, root, path, depth + 1);
		} else if (is_loadable(scanner, name) && !names_another_torch(scanner, name)) {
			add_candidate(scanner, path, root);
		}
	}
	for (int i = 0; i < count; i++)
		free(entries[i]);
	free((void *)entries);
}

/* An editable install may hook the import system, and so stay off the import path. */
static void walk_editable(struct scanner *scanner, const struct distribution *distribution)
{
	bool is_editable;
	const char *source = distribution_source(scanner->arena, distribution, &is_editable);

	if (source && is_editable)
		walk(scanner, source, source, 0);
}

static int read_candidate(void *context, size_t index, struct error *err)
{
	const struct scanner *scanner = context;
	struct candidate *candidate = &scanner->candidates.items[index];
	struct scanned_binary *read = NEW(candidate->arena, struct scanned_binary);
	struct error failure = {0};

	if (binary_read(candidate->arena, candidate->path, &read->binary, &failure) < 0)
		report_warning(scanner->reporter, "unreadable", "%s", failure.message);
	else if (text_equal(read->binary.elf.machine, scanner->environment->machine))
		candidate->read = read;
	return cancel_check(err);
}

static const char *relative_to(const char *path, const char *folder)
{
	const size_t length = strlen(folder);

	return text_starts(path, folder) && path[length] == '/' ? path + length + 1 : path;
}

static enum binary_role role_of(const struct candidate *candidate, const char *label)
{
	const struct binary *binary = &candidate->read->binary;

	if (candidate->folder && text_starts(label, "torch/"))
		return BINARY_TORCH;
	if (candidate->folder &&
	    (binary->torch_symbols.count || (binary->is_module && binary_has_gpu_code(binary))))
		return BINARY_EXTENSION;
	return BINARY_LIBRARY;
}

/* Eggs and editable installs do not list their files, so the module's name has to tell. */
static const struct distribution *supplier_of(const struct scanner *scanner, const char *folder,
					      const char *module)
{
	const char *name = name_normalise(scanner->arena, module);

	VEC_EACH(distribution, &scanner->environment->distributions)
		if (text_equal(distribution->name, name) ||
		    (text_equal(distribution->folder, folder) &&
		     distribution_has_module(distribution, module)))
			return distribution;
	return NULL;
}

static struct scanned_package identify(const struct scanner *scanner,
				       const struct recorded_files *records,
				       const struct candidate *candidate)
{
	const struct recorded_file *recorded = map_get(&records->files, candidate->path);
	const char *label = candidate->read->label;
	const char *top = arena_strndup(scanner->arena, label, strcspn(label, "/."));
	struct scanned_package package = {.folder = candidate->folder};

	if (recorded)
		package.distribution = recorded->package->distribution;
	if (!package.distribution && candidate->folder)
		package.distribution = supplier_of(scanner, candidate->folder, top);
	if (package.distribution)
		package.name = package.distribution->name;
	else if (!candidate->folder)
		package.name = recorded ? recorded->package->name : path_name(label);
	else /* Each folder of modules that were built in place stands alone. */
		package.name = strchr(label, '/') ? path_parent(scanner->arena, label) : top;
	return package;
}

static void add_to_package(struct arena *arena, struct scanned_package package,
			   const struct scanned_binary *binary, struct binary_scan *out)
{
	const char *name = path_name(binary->binary.path), *soname = binary->binary.elf.soname;
	struct scanned_package *owner = NULL;

	VEC_EACH(known, &out->packages)
		if (text_equal((*known)->name, package.name) &&
		    text_equal((*known)->folder, package.folder))
			owner = *known;
	if (!owner) {
		owner = arena_memdup(arena, &package, sizeof(package));
		VEC_PUSH(arena, &out->packages, owner);
	}
	VEC_PUSH(arena, &owner->binaries, binary);
	owner->is_extension |= binary->role == BINARY_EXTENSION;
	if (!map_get(&out->by_name, name))
		map_put(arena, &out->by_name, name, binary);
	if (soname && !map_get(&out->by_name, soname))
		map_put(arena, &out->by_name, soname, binary);
	out->count++;
}

int binary_scan_run(struct arena *arena, const struct environment *environment,
		    const struct recorded_files *records, const struct loader *loader,
		    const struct reporter *reporter, struct binary_scan *out, struct error *err)
{
	struct scanner scanner = {.arena = arena, .environment = environment, .reporter = reporter};
	const char *standard = path_join(arena, environment->base, "lib/python");

	*out = (struct binary_scan){0};
	VEC_EACH(folder, &environment->import_path)
		if (!text_starts(*folder, standard) || strstr(*folder, "-packages"))
			walk(&scanner, *folder, *folder, 0);
	VEC_EACH(distribution, &environment->distributions)
		walk_editable(&scanner, distribution);
	for (size_t i = 1; loader && i < loader->libraries.count; i++)
		add_candidate(&scanner, loader->libraries.items[i]->path, NULL);
	if (parallel_for(scanner.candidates.count, cpu_count(), read_candidate, &scanner, err) < 0)
		return -1;
	VEC_EACH(candidate, &scanner.candidates) {
		if (!candidate->read)
			continue;
		candidate->read->label =
			relative_to(candidate->path,
				    candidate->folder ? candidate->folder : environment->prefix);
		candidate->read->role = role_of(candidate, candidate->read->label);
		add_to_package(arena, identify(&scanner, records, candidate), candidate->read, out);
	}
	return 0;
}
