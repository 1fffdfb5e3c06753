#include <fcntl.h>
#include <sys/stat.h>

#include "formats/web/url.h"
#include "store/archives.h"
#include "store/store.h"
#include "store/unpack.h"

static struct store new_store(struct arena *arena)
{
	struct settings *settings = NEW(arena, struct settings);

	settings->home = scratch_folder(arena);
	return (struct store){.home = settings->home, .http = http_new(arena, settings, NULL)};
}

static const struct store_entry *add(struct arena *arena, const struct store *store,
				     const char *path)
{
	const struct store_entry *entry;
	struct error err;

	assert_ok(store_add_file(arena, store, path, &entry, &err), &err);
	assert_true(store_is_intact(entry));
	return entry;
}

static void assert_holds(struct arena *arena, const struct store_entry *entry, const char *path,
			 struct slice expected)
{
	struct slice found;
	struct error err;

	assert_ok(store_entry_read(arena, entry, path, &found, &err), &err);
	assert_int_equal(found.length, expected.length);
	assert_memory_equal(found.data, expected.data, expected.length);
}

static void assert_refused(struct arena *arena, const char *path, const char *reason)
{
	const struct store store = new_store(arena);
	const struct store_entry *entry;
	struct error err;

	assert_int_equal(store_add_file(arena, &store, path, &entry, &err), -1);
	assert_contains(err.message, reason);
	assert_int_equal(err.status, STATUS_USAGE);
	assert_string_equal(names_in(arena, path_join(arena, store.home, "store/v1")), "locks tmp");
	assert_string_equal(names_in(arena, path_join(arena, store.home, "store/v1/tmp")), "");
}

static struct member noise(struct arena *arena, const char *name, size_t length, uint64_t seed)
{
	char *bytes = NEW_ARRAY(arena, char, length);

	for (size_t i = 0; i < length; i++)
		bytes[i] = (char)random_below(&seed, 64);
	return (struct member){name, bytes, REGULAR, length};
}

static struct slice content_of(struct member member)
{
	return (struct slice){member.content, member.length};
}

static struct member nested(struct arena *arena, const char *name, const struct member *members)
{
	const struct slice bytes = bytes_of(arena, make_archive(arena, name, members));

	return (struct member){name, bytes.data, REGULAR, bytes.length};
}

static const char *saved_as(struct arena *arena, const char *name, struct slice bytes)
{
	const char *path = path_join(arena, scratch_folder(arena), name);
	struct error err;

	assert_ok(file_write(path, bytes, 0666, &err), &err);
	return path;
}

static void every_format_gives_the_same_tree(void **state)
{
	static const char *const cases[][2] = {
		{"a.whl", ""},     {"a.whl", "zip64"}, {"a.zip", "compression=store"},
		{"a.tar", ""},     {"a.tar.gz", ""},   {"a.tar.xz", ""},
		{"a.tar.bz2", ""}, {"a.tar.zst", ""}};
	struct arena *arena = *state;
	const struct store store = new_store(arena);
	const struct member large = noise(arena, "p/large", 700000, 1);

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		const struct store_entry *entry =
			add(arena, &store,
			    make_archive_with(arena, cases[i][0], cases[i][1],
					      MEMBERS(FILE_OF("./p//twice", "first"), large,
						      FILE_OF("p/empty", ""),
						      SPECIAL(EXECUTABLE, "bin/run", "x"),
						      FILE_OF("p/twice", "abc"))));
		struct stat status;

		assert_int_equal(entry->files.count, 4);
		assert_holds(arena, entry, "p/large", content_of(large));
		assert_holds(arena, entry, "p/empty", slice_of(""));
		assert_holds(arena, entry, "p/twice", slice_of("abc"));
		assert_int_equal(stat(path_join(arena, entry->tree, "bin/run"), &status), 0);
		assert_int_equal(status.st_mode & (S_ISUID | S_IXUSR), S_IXUSR);
		if (i < 2)
			assert_string_equal(store_entry_find(entry, "p/twice")->sha256,
					    sha256_of(arena, slice_of("abc")));
	}
}

static void a_conda_file_keeps_links_dates_and_odd_names(void **state)
{
	struct arena *arena = *state;
	const struct store store = new_store(arena);
	const struct store_entry *entry =
		add(arena, &store,
		    make_archive(arena, "a.conda",
				 MEMBERS(FILE_OF("metadata.json", "{}"),
					 nested(arena, "pkg-a.tar.zst",
						MEMBERS(FILE_OF("lib/caf\xc3\xa9\n", "code"),
							SPECIAL(HARD, "lib/b", "lib/caf\xc3\xa9\n"),
							SPECIAL(SYMBOLIC, "lib/c", "/nowhere"))),
					 nested(arena, "info-a.tar.zst",
						MEMBERS(FILE_OF("info/index.json", "{}"))))));

	assert_int_equal(entry->files.count, 4);
	assert_holds(arena, entry, "lib/caf\xc3\xa9\n", slice_of("code"));
	assert_holds(arena, entry, "lib/b", slice_of("code"));
	assert_string_equal(store_entry_find(entry, "lib/c")->target, "/nowhere");
	assert_int_equal(store_entry_find(entry, "lib/b")->mtime / 1000000000, MEMBER_MTIME);
}

/* libarchive's encoder is libbz2. */
static struct slice bzip2_of(struct arena *arena, struct slice text, const char *options)
{
	const size_t room = 2 * text.length + 1024;
	char *stream = NEW_ARRAY(arena, char, room);
	struct archive *writer = archive_write_new();
	size_t used;

	archive_write_set_format_raw(writer);
	archive_write_add_filter_bzip2(writer);
	assert_int_equal(archive_write_set_options(writer, options), ARCHIVE_OK);
	assert_int_equal(archive_write_open_memory(writer, stream, room, &used), ARCHIVE_OK);
	write_member(writer, &(struct member){"a", text.data, REGULAR, text.length});
	assert_int_equal(archive_write_free(writer), ARCHIVE_OK);
	return (struct slice){stream, used};
}

/* False where the decoder gives up, and leaves the file to libarchive. */
static bool bzip2_gives(struct arena *arena, struct slice stream, struct slice expected)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct bzip2 *file = bzip2_open(scratch, saved_as(arena, "a.bz2", stream), NULL);
	struct slice piece;

	while (file && bzip2_next(file, &piece)) {
		if (!piece.length)
			return !expected.length;
		assert_true(piece.length <= expected.length);
		assert_true(memcmp(piece.data, expected.data, piece.length) == 0);
		expected = (struct slice){expected.data + piece.length,
					  expected.length - piece.length};
	}
	return false;
}

/* Runs of up to `longest` bytes, of `values` values, and the same again every `period` bytes. */
static struct slice runs(struct arena *arena, size_t length, size_t values, size_t longest,
			 size_t period)
{
	char *bytes = NEW_ARRAY(arena, char, length + longest);
	uint64_t seed = length;

	for (size_t i = 0, run; i < period && i < length; i += run) {
		run = 1 + random_below(&seed, longest);
		/* The lesser of two draws makes some values rare, and their codes long. */
		memset(bytes + i, (int)random_below(&seed, 1 + random_below(&seed, values)), run);
	}
	for (size_t i = period; i < length; i++)
		bytes[i] = bytes[i - period];
	return (struct slice){bytes, length};
}

static void bzip2_blocks_decode_as_libbz2_wrote_them(void **state)
{
	static const size_t cases[][4] = {{1, 1, 1, 1},
					  {4, 1, 1, 1},
					  {5, 1, 1, 1},
					  {1025, 256, 1, SIZE_MAX},
					  {3000000, 1, 1, 1},
					  {30000, 256, 1, 3},
					  {60000, 256, 2, 5000},
					  {200000, 3, 6, SIZE_MAX},
					  {900000, 256, 600, SIZE_MAX},
					  {1000000, 256, 1, SIZE_MAX}};
	struct arena *arena = *state;
	const struct slice text = content_of(noise(arena, "a", 800000, 2));
	const struct slice stream = bzip2_of(arena, text, "compression-level=1");
	struct buffer two_streams = {.arena = arena}, twice = {.arena = arena};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		const struct slice made =
			runs(arena, cases[i][0], cases[i][1], cases[i][2], cases[i][3]);

		assert_true(bzip2_gives(arena, bzip2_of(arena, made, ""), made));
	}
	for (int i = 0; i < 2; i++) {
		buffer_add(&two_streams, stream.data, stream.length);
		buffer_add(&twice, text.data, text.length);
	}
	assert_true(bzip2_gives(arena, buffer_slice(&two_streams), buffer_slice(&twice)));
}

static void a_damaged_bzip2_block_gives_no_wrong_byte(void **state)
{
	struct arena *arena = *state;
	const struct slice text = runs(arena, 3000, 40, 6, SIZE_MAX);
	const struct slice stream = bzip2_of(arena, text, "");
	size_t refused = 0, tried = 0;

	for (size_t i = 4; i < stream.length; i += 3, tried++) {
		char *bytes = arena_memdup(arena, stream.data, stream.length);

		bytes[i] = (char)(bytes[i] ^ 1 << i % 8);
		refused += !bzip2_gives(arena, (struct slice){bytes, stream.length}, text);
	}
	/* Codes that no selector names are never used. */
	assert_true(refused > tried * 9 / 10);
}

static void a_bzip2_stream_must_end_with_its_checksum(void **state)
{
	struct arena *arena = *state;
	const struct slice text = runs(arena, 3000, 40, 6, SIZE_MAX);
	const struct slice padded = bzip2_of(arena, text, "");
	size_t length = padded.length;

	while (!padded.data[length - 1])
		length--;
	assert_true(bzip2_gives(arena, padded, text));
	for (size_t cut = 1; cut < 16; cut++)
		assert_false(bzip2_gives(arena, (struct slice){padded.data, length - cut}, text));
	((char *)padded.data)[length - 2] ^= 1;
	assert_false(bzip2_gives(arena, padded, text));
}

/* A block starts with a map of the byte values that it uses, which here spells a block's mark. */
static void a_false_bzip2_mark_does_no_harm(void **state)
{
	struct arena *arena = *state;
	const struct store store = new_store(arena);
	struct buffer text = {.arena = arena};
	struct slice piece;
	const char *path;

	for (unsigned bit = 0; bit < 48; bit++)
		if (UINT64_C(0x314159265359) >> (47 - bit) & 1)
			buffer_printf(&text, "%c", 0xc0 + bit);
	/* Fills the tar file's record, so that its padding adds no length of a run to the map. */
	while (text.length < 512)
		buffer_puts(&text, text.length % 2 ? "a" : "b");
	path = make_archive(arena, "a.tar.bz2", MEMBERS(FILE_OF("a", buffer_text(&text))));
	assert_false(bzip2_next(bzip2_open(arena, path, NULL), &piece));
	assert_holds(arena, add(arena, &store, path), "a", buffer_slice(&text));
}

static void a_cut_deb_keeps_its_whole_files(void **state)
{
	struct arena *arena = *state;
	const struct store store = new_store(arena);
	const struct member header = noise(arena, "./usr/include/a.h", 5000, 3);
	const char *deb = make_archive(
		arena, "a.deb",
		MEMBERS(FILE_OF("debian-binary", "2.0\n"),
			nested(arena, "control.tar.xz", MEMBERS(FILE_OF("control", "x"))),
			nested(arena, "data.tar.xz",
			       MEMBERS(header, noise(arena, "./usr/lib/big", 600000, 4)))));
	struct store_request request = {.url = url_from_path(arena, deb), .prefix_bytes = 200000};
	struct error err;

	assert_int_equal(add(arena, &store, deb)->files.count, 2);
	assert_ok(store_fetch(arena, &store, &request, 1, &err), &err);
	assert_int_equal(request.entry->files.count, 1);
	assert_holds(arena, request.entry, "usr/include/a.h", content_of(header));
	assert_false(path_exists(path_join(arena, request.entry->tree, "usr/lib/big")));
	assert_refused(arena,
		       saved_as(arena, "a.deb", (struct slice){bytes_of(arena, deb).data, 200000}),
		       "damaged");
}

static void nothing_is_written_outside_the_tree(void **state)
{
	struct arena *arena = *state;
	const char *outside = scratch_folder(arena);
	const char *bystander = put_file(arena, outside, "bystander", "safe");
	const struct store store = new_store(arena);

	assert_refused(arena, make_archive(arena, "a.whl", MEMBERS(FILE_OF("a/../../x", "x"))),
		       "outside");
	assert_refused(arena, make_archive(arena, "a.tar", MEMBERS(FILE_OF(bystander, "x"))),
		       "outside");
	assert_refused(arena, make_archive(arena, "a.tar", MEMBERS(SPECIAL(HARD, "a", bystander))),
		       "outside");
	assert_refused(arena,
		       make_archive(arena, "a.tar",
				    MEMBERS(SPECIAL(SYMBOLIC, "a", outside), FILE_OF("a/x", "x"))),
		       "not a folder");
	assert_refused(arena,
		       make_archive(arena, "a.tar",
				    MEMBERS(FILE_OF("a/x", "x"), SPECIAL(SYMBOLIC, "a", outside))),
		       "also a file");
	assert_refused(arena,
		       make_archive(arena, "a.tar",
				    MEMBERS(SPECIAL(SYMBOLIC, "a", outside),
					    SPECIAL(HARD, "b", "a/bystander"))),
		       "no earlier member");
	add(arena, &store,
	    make_archive(arena, "a.tar",
			 MEMBERS(SPECIAL(SYMBOLIC, "a", bystander), FILE_OF("a", "x"))));
	assert_string_equal(names_in(arena, outside), "bystander");
	assert_string_equal(file_text(arena, bystander), "safe");
}

static void damage_is_noticed_in_every_format(void **state)
{
	static const char *const names[] = {"a.whl", "a.tar.bz2", "a.tar.xz", "a.tar.gz"};
	struct arena *arena = *state;
	const struct member *members = MEMBERS(noise(arena, "a", 200000, 5));

	for (size_t i = 0; i < COUNT_OF(names); i++) {
		const struct slice bytes = bytes_of(arena, make_archive(arena, names[i], members));

		assert_refused(
			arena,
			saved_as(arena, names[i], (struct slice){bytes.data, bytes.length / 2}),
			"cannot unpack");
		/*
		 * libarchive does not check gzip's CRC: there the archive's hash is the only guard.
		 */
		if (text_ends(names[i], ".gz"))
			continue;
		((char *)bytes.data)[bytes.length / 2] ^= 1;
		assert_refused(arena, saved_as(arena, names[i], bytes), "damaged");
	}
}

static void expansion_is_bounded(void **state)
{
	enum {
		SIZE_FIELD = 24 /* of an entry in the central directory */
	};
	struct arena *arena = *state;
	const struct slice zip =
		bytes_of(arena, make_archive(arena, "a.zip", MEMBERS(FILE_OF("a", "abc"))));
	char *size = (char *)memmem(zip.data, zip.length, "PK\1\2", 4) + SIZE_FIELD;

	size[3] = 0x7f;
	assert_refused(arena, saved_as(arena, "a.zip", zip), "expands to more than");
	size[3] = 0;
	size[0] = 2;
	assert_refused(arena, saved_as(arena, "a.zip", zip), "damaged");
}

/* A compressed tar file that repeats one member. `width` is that of a link's target. */
static const char *many_members(struct arena *arena, mode_t type, int count, int width)
{
	const char *path = path_join(arena, scratch_folder(arena), "a.tar.zst");
	struct archive_entry *header = archive_entry_new();
	struct archive *writer = archive_write_new();

	archive_write_set_format_gnutar(writer);
	archive_write_add_filter_zstd(writer);
	assert_int_equal(archive_write_open_filename(writer, path), ARCHIVE_OK);
	archive_entry_set_filetype(header, type);
	archive_entry_set_pathname(header, "a");
	if (type == AE_IFLNK)
		archive_entry_set_symlink(header, arena_printf(arena, "%0*d", width, 0));
	while (count--)
		assert_int_equal(archive_write_header(writer, header), ARCHIVE_OK);
	archive_entry_free(header);
	assert_int_equal(archive_write_free(writer), ARCHIVE_OK);
	return path;
}

static void members_and_names_are_bounded(void **state)
{
	struct arena *arena = *state;

	assert_refused(arena, many_members(arena, AE_IFIFO, 1000001, 0),
		       "more than 1000000 members");
	assert_refused(arena, many_members(arena, AE_IFLNK, 34000, 4000), "more than 128 MiB");
	assert_refused(arena, many_members(arena, AE_IFLNK, 1, 5000), "is too long");
	assert_refused(arena,
		       make_archive(arena, "a.whl",
				    MEMBERS(FILE_OF(arena_printf(arena, "%05000d", 0), ""))),
		       "is too long");
}

static void replace_archive(void *paths, const struct event *event)
{
	const char **from_and_to = paths;

	if (text_equal(event->text, "unpacking"))
		rename(from_and_to[0], from_and_to[1]);
}

static void an_archive_that_changes_after_its_hashing_stores_nothing(void **state)
{
	struct arena *arena = *state;
	const char *paths[] = {make_archive(arena, "a.tar", MEMBERS(FILE_OF("a", "new"))),
			       make_archive(arena, "a.tar", MEMBERS(FILE_OF("a", "old")))};
	struct store_request request = {.url = url_from_path(arena, paths[1]),
					.sha256 = sha256_of(arena, bytes_of(arena, paths[1]))};
	struct store store = new_store(arena);
	struct error err;

	store.reporter = &(struct reporter){replace_archive, paths};
	assert_int_equal(store_fetch(arena, &store, &request, 1, &err), -1);
	assert_contains(err.message, "changed while it was read");
	assert_null(store_lookup(arena, &store, request.sha256));
}

static void a_changed_entry_is_healed(void **state)
{
	struct arena *arena = *state;
	const struct store store = new_store(arena);
	const char *path = make_archive(arena, "a.tar", MEMBERS(FILE_OF("a", "good")));
	const struct store_entry *entry = add(arena, &store, path);
	struct store_request request = {.url = url_from_path(arena, path), .sha256 = entry->sha256};
	AUTO_CLOSE int fd = open(path_join(arena, entry->tree, "a"), O_WRONLY);
	struct error err;

	assert_int_equal(write(fd, "oops", 4), 4);
	assert_false(store_is_intact(store_lookup(arena, &store, entry->sha256)));
	assert_ok(store_fetch(arena, &store, &request, 1, &err), &err);
	assert_holds(arena, request.entry, "a", slice_of("good"));
	assert_int_equal(truncate(path_join(arena, entry->tree, "../manifest"), 30), 0);
	assert_null(store_lookup(arena, &store, entry->sha256));
	assert_holds(arena, add(arena, &store, path), "a", slice_of("good"));
}

static void a_wrong_hash_stores_nothing(void **state)
{
	struct arena *arena = *state;
	const struct store store = new_store(arena);
	struct store_request request = {
		.label = "a 1.0",
		.url = url_from_path(arena,
				     make_archive(arena, "a.tar", MEMBERS(FILE_OF("a", "")))),
		.sha256 = sha256_of(arena, slice_of("another"))};
	struct error err;

	assert_int_equal(store_fetch(arena, &store, &request, 1, &err), -1);
	assert_string_equal(cause_name(err.cause), "hash-mismatch");
	assert_contains(err.message, "a 1.0");
	assert_null(store_lookup(arena, &store, request.sha256));
}

static void only_the_leftovers_of_dead_jobs_are_swept(void **state)
{
	struct arena *arena = *state;
	const struct store store = new_store(arena);
	const char *dead = sha256_of(arena, slice_of("dead")),
		   *live = sha256_of(arena, slice_of("live"));
	const char *tmp = path_join(arena, store.home, "store/v1/tmp");
	const char *resumable = put_file(arena, tmp, arena_printf(arena, "%s.part", dead), "");
	const char *in_use = put_file(arena, tmp, arena_printf(arena, "%s00/a", live), "");
	const char *litter = put_file(arena, tmp, arena_printf(arena, "%s00/a", dead), "");
	struct error err;
	AUTO_CLOSE int lock =
		file_lock(arena_printf(arena, "%s/../locks/%s", tmp, live), false, &err);

	assert_ok(lock, &err);
	add(arena, &store, make_archive(arena, "a.tar", MEMBERS(FILE_OF("a", ""))));
	assert_true(path_exists(resumable) && path_exists(in_use));
	assert_false(path_exists(path_parent(arena, litter)));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(every_format_gives_the_same_tree),
		TEST(a_conda_file_keeps_links_dates_and_odd_names),
		TEST(bzip2_blocks_decode_as_libbz2_wrote_them),
		TEST(a_damaged_bzip2_block_gives_no_wrong_byte),
		TEST(a_bzip2_stream_must_end_with_its_checksum),
		TEST(a_false_bzip2_mark_does_no_harm),
		TEST(a_cut_deb_keeps_its_whole_files),
		TEST(nothing_is_written_outside_the_tree),
		TEST(damage_is_noticed_in_every_format),
		TEST(expansion_is_bounded),
		TEST(members_and_names_are_bounded),
		TEST(an_archive_that_changes_after_its_hashing_stores_nothing),
		TEST(a_changed_entry_is_healed),
		TEST(a_wrong_hash_stores_nothing),
		TEST(only_the_leftovers_of_dead_jobs_are_swept),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
