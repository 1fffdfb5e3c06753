/* Fat binaries and ELF files, on libraries that the tests make with the system's compiler. */
#include "support.h"

#include <dlfcn.h>
#include <fcntl.h>

#include "base/file.h"
#include "base/process.h"
#include "formats/binary/elf.h"
#include "inspect/binary.h"

enum {
	PTX = 1,
	CUBIN = 2,
	LTO = 8,
	CHIP = 0x100000,
	FAMILY = 0x200000,
	ZSTD = 0x8000,
};

struct entry {
	uint32_t kind, capability, flags;
};

static void add_container(struct buffer *out, const struct entry *entries, uint32_t count)
{
	/* Each entry: a header of 72 bytes, and 8 of payload. */
	const uint32_t header[4] = {0xBA55ED50, 1 | 16 << 16, count * 80};

	buffer_add(out, header, sizeof(header));
	for (const struct entry *entry = entries; entry < entries + count; entry++) {
		const uint32_t words[20] = {entry->kind | 0x0101 << 16,
					    72,
					    8,
					    [7] = entry->capability,
					    [10] = entry->flags,
					    [18] = 0xBA55ED50};

		buffer_add(out, words, sizeof(words));
	}
}

static struct slice sample_section(struct arena *arena)
{
	struct buffer section = {.arena = arena};

	add_container(&section,
		      (struct entry[]){{CUBIN, 90, CHIP}, {CUBIN, 80, ZSTD}, {PTX, 80, 0}}, 3);
	buffer_add(&section, &(uint64_t){0}, 8);
	add_container(&section,
		      (struct entry[]){{CUBIN, 100, FAMILY}, {LTO, 75, 0}, {CUBIN, 80, 0}}, 3);
	return buffer_slice(&section);
}

static const char *make_library(struct arena *arena, const char *folder, const char *name,
				const char *source, const char *flags)
{
	struct process compile = {.folder = folder};
	struct process_result result;
	struct error err;

	put_file(arena, folder, "source.c", source);
	compile.arguments = strings_split(arena,
					  arena_printf(arena, "%s -shared -fPIC source.c -o %s %s",
						       process_find(arena, "cc"), name, flags),
					  " ");
	assert_ok(process_run(arena, &compile, &result, &err), &err);
	assert_string_equal(result.output, "");
	return path_join(arena, folder, name);
}

static const char *make_gpu_library(struct arena *arena, const char *folder, const char *name,
				    struct slice section)
{
	struct error err;

	assert_ok(file_write(path_join(arena, folder, "code"), section, 0666, &err), &err);
	return make_library(
		arena, folder, name,
		"__asm__(\".section .nv_fatbin, \\\"a\\\"\\n.incbin \\\"code\\\"\\n.text\");", "");
}

static const char *spelled(struct arena *arena, const struct gpu_targets *targets)
{
	const struct strings names = gpu_targets_spell(arena, targets);

	return strings_join(arena, &names, " ");
}

static void files_give_the_union_and_its_gaps(void **state)
{
	struct arena *arena = *state;
	const char *folder = scratch_folder(arena);
	const struct capabilities wanted = {.items = (int[]){75, 86, 90, 103, 120}, .count = 5};
	struct buffer other = {.arena = arena};
	struct strings names, paths = {0};
	const struct matrix *matrix;
	struct gpu_code code = {0};
	struct error err;

	add_container(&other, (struct entry[]){{CUBIN, 61, 0}, {PTX, 75, 0}}, 2);
	make_gpu_library(arena, folder, "a.so", sample_section(arena));
	make_gpu_library(arena, folder, "b.so", buffer_slice(&other));
	make_library(arena, folder, "cpu.so", "int x;", "");
	assert_ok(tree_list(arena, folder, &names, &err), &err);
	VEC_EACH(name, &names)
		if (text_ends(*name, ".so"))
			VEC_PUSH(arena, &paths, path_join(arena, folder, *name));
	assert_ok(binaries_read(arena, &paths, &code, NULL, &err), &err);
	assert_string_equal(spelled(arena, &code.cubins), "6.1 8.0 9.0a 10.0f");
	assert_string_equal(spelled(arena, &code.ptx), "7.5 8.0");

	assert_ok(matrix_open(arena, NULL, &matrix, &err), &err);
	const struct capabilities gaps = coverage_gaps(arena, matrix, &code, &wanted);
	names = capabilities_texts(arena, &gaps);

	assert_string_equal(strings_join(arena, &names, " "), "7.5 12.0");
}

static void expect_refusal(struct arena *arena, const char *path, const char *words)
{
	struct gpu_code code = {0};
	struct error err;

	assert_int_equal(binaries_read(arena, &(struct strings){&path, 1, 1}, &code, NULL, &err),
			 -1);
	assert_int_equal(err.status, STATUS_USAGE);
	assert_contains(err.message, path);
	assert_contains(err.message, words);
}

static void foreign_and_cut_off_files_are_refused(void **state)
{
	struct arena *arena = *state;
	const char *folder = scratch_folder(arena), *library;
	const struct slice section = sample_section(arena);

	expect_refusal(arena, put_file(arena, folder, "notes", "plain text"), "not a Linux binary");
	expect_refusal(arena, folder, "not a Linux binary");
	expect_refusal(arena, path_join(arena, folder, "absent"), "does not exist");
	expect_refusal(arena, make_gpu_library(arena, folder, "a.so", slice_of("sixteen letters!")),
		       "not a fat binary");
	library = make_gpu_library(arena, folder, "b.so",
				   (struct slice){section.data, section.length - 8});
	expect_refusal(arena, library, "is cut off");
	library = make_gpu_library(arena, folder, "c.so", section);
	for (off_t size = 9000; size > 4; size /= 3) {
		assert_int_equal(truncate(library, size), 0);
		expect_refusal(arena, library, "cut off or damaged");
	}
}

static void damage_is_never_worse_than_bad_input(void **state)
{
	struct arena *arena = *state;
	const char *path =
		make_gpu_library(arena, scratch_folder(arena), "a.so", sample_section(arena));
	AUTO_CLOSE int fd = open(path, O_RDWR);
	uint64_t seed = 1;
	struct slice whole;
	struct error err;
	int refused = 0;

	assert_ok(file_read(arena, path, 1 << 20, &whole, &err), &err);
	for (int round = 0; round < 2000; round++) {
		struct gpu_code code = {0};

		assert_int_equal(pwrite(fd, whole.data, whole.length, 0), whole.length);
		for (int i = 0; i < 20; i++)
			assert_int_equal(pwrite(fd, &(uint32_t){random_below(&seed, 256)}, 1,
						random_below(&seed, (uint32_t)whole.length)),
					 1);
		if (binaries_read(arena, &(struct strings){&path, 1, 1}, &code, NULL, &err) < 0) {
			assert_int_equal(err.status, STATUS_USAGE);
			refused++;
		}
	}
	assert_in_range(refused, 100, 1900);
}

/* The function's name is the end of every search path here, and so shares its bytes. */
static void expect_search_path(struct arena *arena, const char *flags, const char *left)
{
	const char *path =
		make_library(arena, scratch_folder(arena), "a.so", "int lib(void) { return 42; }",
			     arena_printf(arena, "-Wl,--no-as-needed,-soname,b.so -lm %s", flags));
	struct elf_info info;
	struct slice bytes;
	struct error err;
	void *loaded;

	assert_ok(elf_drop_absolute_search_path(path, &err), &err);
	assert_ok(elf_read(arena, path, &info, &err), &err);
	assert_string_equal(strings_join(arena, &info.search_path, ":"), left);
	assert_string_equal(info.soname, "b.so");
	assert_true(strings_contain(&info.needed, "libm.so.6"));
	assert_ok(file_read(arena, path, 1 << 20, &bytes, &err), &err);
	assert_null(memmem(bytes.data, bytes.length, "builder", strlen("builder")));

	loaded = dlopen(path, RTLD_NOW);
	assert_non_null(loaded);
	assert_int_equal(((int (*)(void))dlsym(loaded, "lib"))(), 42);
	dlclose(loaded);
}

static void absolute_search_paths_are_erased(void **state)
{
	expect_search_path(*state, "-Wl,-rpath,/builder/lib", "");
	expect_search_path(*state, "-Wl,--disable-new-dtags,-rpath,/builder/a:/builder/lib", "");
	expect_search_path(*state, "-Wl,-rpath,/builder:$ORIGIN/lib", "$ORIGIN/lib");
	expect_search_path(*state, "-Wl,-rpath,$ORIGIN:/builder:$ORIGIN/..:/lib",
			   "$ORIGIN:$ORIGIN/..");
	expect_search_path(*state, "-Wl,-rpath,$ORIGIN/lib", "$ORIGIN/lib");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(files_give_the_union_and_its_gaps),
		TEST(foreign_and_cut_off_files_are_refused),
		TEST(damage_is_never_worse_than_bad_input),
		TEST(absolute_search_paths_are_erased),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
