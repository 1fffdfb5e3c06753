/* One of the smaller formats. The first line names it, and the rest is the file. */
#include "build/first_error.h"
#include "db/check.h"
#include "formats/envd/build_record.h"
#include "formats/python/metadata.h"
#include "formats/python/record.h"
#include "formats/text/encoding.h"
#include "formats/text/ini.h"
#include "formats/text/scan.h"
#include "formats/text/toml.h"
#include "fuzz.h"
#include "lock/lock.h"
#include "project/package_info.h"
#include "sources/stripped_code.h"
#include "store/manifest.h"

static void read_text(struct arena *arena, struct slice file, struct error *err)
{
	const char *text = text_decode(arena, file);
	cJSON *root;

	REQUIRE(!utf8_invalid_line(text) && !strchr(text, '\r'));
	accepted(toml_parse_settings(arena, file, &root, err), err);
}

static void read_metadata(struct arena *arena, struct slice file, struct error *err)
{
	struct metadata metadata = {0};

	metadata_add_egg_requires(arena, file, &metadata);
	metadata_field(arena, file, "Root-Is-Purelib");
	if (accepted(metadata_parse(arena, file, &metadata, err), err))
		REQUIRE(metadata.name && metadata.version && metadata.metadata_version);
}

static void read_record(struct arena *arena, struct slice file, struct error *err)
{
	struct buffer written = {.arena = arena};
	struct record record = {0}, again = {0};

	if (!accepted(record_parse(arena, file, &record, err), err))
		return;
	VEC_EACH(row, &record) {
		record_sha256(arena, row->hash);
		record_write_row(&written, row);
	}
	REQUIRE(record_parse(arena, buffer_slice(&written), &again, err) == 0);
	REQUIRE(again.count == record.count);
	for (size_t i = 0; i < record.count; i++)
		REQUIRE(text_equal(again.items[i].path, record.items[i].path) &&
			again.items[i].size == record.items[i].size);
}

static void read_ini(struct arena *arena, struct slice file, struct error *err)
{
	struct ini ini = {0};

	if (accepted(ini_parse(arena, file, "=:", &ini, err), err))
		VEC_EACH(entry, &ini)
			REQUIRE(ini_get(&ini, entry->section, entry->key));
}

static void read_lock(struct arena *arena, struct slice file, struct error *err)
{
	struct lock lock, again;
	const char *text;

	if (!accepted(lock_parse(arena, slice_dup(arena, file), &lock, err), err))
		return;
	text = lock_text(arena, &lock);
	REQUIRE(lock_parse(arena, text, &again, err) == 0);
	REQUIRE(text_equal(lock_text(arena, &again), text));
}

static void read_host(struct arena *arena, struct slice file, struct error *err)
{
	cJSON *object, *written = json_new(arena);
	struct host host, again;

	if (!accepted(json_parse(arena, file, &object, err), err) ||
	    !accepted(host_from_json(arena, object, &host, err), err))
		return;
	host_to_json(arena, &host, written);
	REQUIRE(host_from_json(arena, written, &again, err) == 0);
	REQUIRE(text_equal(again.driver, host.driver) && again.gpus.count == host.gpus.count);
}

static void read_build(struct arena *arena, struct slice file, struct error *err)
{
	struct build_record record;

	if (!accepted(build_record_parse(arena, file, &record, err), err))
		return;
	REQUIRE(!strchr(record.filename, '/'));
	REQUIRE(build_record_parse(arena, slice_of(build_record_text(arena, &record)), &record,
				   err) == 0);
}

static void read_matrix(struct arena *arena, struct slice file, struct error *err)
{
	struct document document;

	if (accepted(document_parse(arena, file, &document, err), err) &&
	    accepted(check_document(&document, err), err))
		REQUIRE(document_parse(arena, slice_of(document_text(arena, document.root)),
				       &document, err) == 0);
}

static void read_manifest(struct arena *arena, struct slice file, struct error *err)
{
	struct store_entry entry;

	(void)file;
	if (accepted(manifest_read(arena, "manifest", &entry, err), err))
		VEC_EACH(listed, &entry.files)
			store_entry_find(&entry, listed->path);
}

static void read_source(struct arena *arena, struct slice file, struct error *err)
{
	const struct slice text = slice_of(slice_dup(arena, file));

	(void)err;
	for (enum language language = LANGUAGE_NATIVE; language <= LANGUAGE_PYTHON; language++) {
		const struct stripped_code code = strip_code(arena, text, language);
		const struct slice views[] = {code.code, code.with_strings, code.certain};

		for (size_t i = 0; i < COUNT_OF(views); i++)
			REQUIRE(views[i].length == text.length &&
				slice_count(views[i], '\n') == slice_count(text, '\n'));
	}
}

static void read_setup(struct arena *arena, struct slice file, struct error *err)
{
	const struct strings names = strings_split(
		arena, "setup.py pyproject.toml PKG-INFO a.egg-info/requires.txt", " ");
	struct package_info project;

	(void)file;
	accepted(package_info_read(arena, "/nonexistent", &names, &project, err), err);
}

static void read_log(struct arena *arena, struct slice file, struct error *err)
{
	struct first_error scan = {.arena = arena, .source = "/source"};

	(void)err;
	while (file.length)
		first_error_feed(&scan, slice_of(take_line(arena, &file)));
	REQUIRE(strlen(first_error_text(&scan)) <= (size_t)2 * EXCERPT_LINES * EXCERPT_WIDTH);
}

static const struct {
	const char *name;
	void (*read)(struct arena *arena, struct slice file, struct error *err);
} readers[] = {
	{"text", read_text},     {"metadata", read_metadata}, {"record", read_record},
	{"ini", read_ini},       {"lock", read_lock},         {"host", read_host},
	{"build", read_build},   {"matrix", read_matrix},     {"manifest", read_manifest},
	{"source", read_source}, {"setup.py", read_setup},    {"log", read_log},
};

void fuzz(struct arena *arena, struct slice input, struct error *err)
{
	const char *name;

	offer_files(input);
	name = take_line(arena, &input);
	for (size_t i = 0; i < COUNT_OF(readers); i++)
		if (text_equal(name, readers[i].name))
			readers[i].read(arena, input, err);
}
