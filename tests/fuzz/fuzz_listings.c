/*
 * What a channel, a package or the machine lists. The input is files, as offer_files() takes them,
 * and the name of the first says who reads them.
 */
#include "base/file.h"
#include "base/hash.h"
#include "base/process.h"
#include "compat/probe.h"
#include "config/entries.h"
#include "db/channel_index.h"
#include "env/fileset.h"
#include "formats/web/url.h"
#include "fuzz.h"
#include "net/session.h"
#include "sources/conda_channel.h"
#include "store/manifest.h"
#include "store/unpack.h"

static struct slice all_files;

/* Stand-ins for the index on disk, for apt's folder and for nvidia-smi. */
__typeof__(channel_writer_begin) begin_index __asm__("__wrap_channel_writer_begin");
__typeof__(channel_writer_add) add_to_index __asm__("__wrap_channel_writer_add");
__typeof__(channel_writer_commit) commit_index __asm__("__wrap_channel_writer_commit");
__typeof__(folder_names) list_sources __asm__("__wrap_folder_names");
__typeof__(process_find) find_smi __asm__("__wrap_process_find");
__typeof__(process_run) run_smi __asm__("__wrap_process_run");

int begin_index(struct arena *arena, const char *path, struct channel_writer **out,
		struct error *err)
{
	(void)arena, (void)path, (void)err;
	*out = NULL;
	return 0;
}

int add_to_index(struct channel_writer *writer, const char *name, struct slice record,
		 struct error *err)
{
	(void)writer, (void)err;
	REQUIRE(name && memmem(record.data, record.length, "\n{", 2));
	REQUIRE(record.data[record.length - 1] == '}');
	return 0;
}

int commit_index(struct channel_writer *writer, struct error *err)
{
	(void)writer, (void)err;
	return 0;
}

struct strings list_sources(struct arena *arena, const char *path)
{
	(void)path;
	return strings_split(arena, "debian.sources", " ");
}

const char *find_smi(struct arena *arena, const char *name)
{
	return arena_strdup(arena, name);
}

int run_smi(struct arena *arena, const struct process *process, struct process_result *out,
	    struct error *err)
{
	struct slice output;

	if (file_read(arena, process->arguments.items[0], SIZE_MAX, &output, err) < 0)
		return -1;
	*out = (struct process_result){.output = (char *)output.data};
	return 0;
}

static void read_smi(struct arena *arena, struct slice file, struct error *err)
{
	const struct probe probe = probe_smi(arena, "/");

	(void)file, (void)err;
	if (probe.state == DETECTED_GPU)
		REQUIRE(probe.gpus.count && driver_is_valid(probe.driver));
	else
		REQUIRE(probe.evidence && !probe.gpus.count);
}

static void read_repodata(struct arena *arena, struct slice file, struct error *err)
{
	accepted(repodata_index(as_file(arena, file), "index", err), err);
}

static void read_apt(struct arena *arena, struct slice file, struct error *err)
{
	const struct strings mirrors = apt_mirrors(arena);

	(void)file;
	VEC_EACH(mirror, &mirrors)
		REQUIRE(url_check(arena_printf(arena, "%s/pool", *mirror), err) == 0);
}

static void read_netrc(struct arena *arena, struct slice file, struct error *err)
{
	const char *credentials;

	(void)file, (void)err;
	setenv("NETRC", "netrc", true);
	credentials = netrc_credentials(arena, "https://a.test/x", "https://a.test/");
	REQUIRE(!credentials || strchr(credentials, ':') == strrchr(credentials, ':'));
	REQUIRE(!netrc_credentials(arena, "http://a.test/x", "https://a.test/"));
}

static const struct store_entry *entry_of_files(struct arena *arena)
{
	struct store_entry *entry = NEW(arena, struct store_entry);

	entry->tree = "tree";
	for (struct slice rest = all_files, file; slice_next(&rest, '\f', &file);) {
		const char *name = take_line(arena, &file), *path;

		/* As the store would have it. */
		if (unpack_clean_path(arena, name, &path, IGNORE_ERROR) == 0 && *path)
			VEC_PUSH(arena, &entry->files,
				 (struct store_file){.path = path,
						     .kind = STORE_FILE,
						     .size = (int64_t)file.length,
						     .sha256 = sha256_of(arena, file)});
	}
	manifest_sort(entry);
	return entry;
}

static void plan_package(struct arena *arena, enum env_package_kind kind, struct error *err)
{
	const struct target target =
		target_of(arena, "/p", &(struct env_spec){.python_version = "3.9"}, NULL);
	const struct env_package package = {"a", "1.0", "id", kind, entry_of_files(arena), 0};
	struct fileset *fileset;

	if (!accepted(fileset_plan(&target, &package, &fileset, err), err))
		return;
	VEC_EACH(folder, &fileset->empty_folders)
		REQUIRE(*folder && path_stays_inside(*folder));
	VEC_EACH(item, &fileset->items) {
		struct slice filled;

		REQUIRE(path_stays_inside(item->path));
		if (item->kind == ITEM_STORED && item->placeholder &&
		    accepted(placeholder_fill(arena, item->source->path, item, target.prefix,
					      &filled, err),
			     err))
			REQUIRE(!item->binary || (int64_t)filled.length <= item->source->size);
	}
}

static void read_conda(struct arena *arena, struct slice file, struct error *err)
{
	(void)file;
	plan_package(arena, ENV_CONDA, err);
}

static void read_wheel(struct arena *arena, struct slice file, struct error *err)
{
	(void)file;
	plan_package(arena, ENV_WHEEL, err);
}

static const struct {
	const char *name;
	void (*read)(struct arena *arena, struct slice file, struct error *err);
} readers[] = {
	{"repodata.json", read_repodata},
	{"info/index.json", read_conda},
	{"a-1.0.dist-info/WHEEL", read_wheel},
	{"sources.list", read_apt},
	{"netrc", read_netrc},
	{"nvidia-smi", read_smi},
};

void fuzz(struct arena *arena, struct slice input, struct error *err)
{
	const char *name;

	all_files = input;
	offer_files(input);
	name = take_line(arena, &input);
	for (size_t i = 0; i < COUNT_OF(readers); i++)
		if (text_equal(name, readers[i].name))
			readers[i].read(arena, input, err);
}
