#include <pthread.h>
#include <sys/mman.h>

#include "base/file.h"
#include "store/byte_pipe.h"
#include "support.h"

enum {
	START = 12345,
	TOTAL = 8 * BYTE_PIPE_MOST_READ,
};

struct writer {
	struct byte_pipe *pipe;
	struct slice bytes;
	size_t hurries_with; /* so many bytes left */
	unsigned seed;
	int result;
};

static void *write_bytes(void *argument)
{
	struct writer *writer = argument;

	while (writer->bytes.length && writer->result == 0) {
		const bool hurries = writer->bytes.length <= writer->hurries_with;
		const size_t length =
			(size_t)rand_r(&writer->seed) % (TOTAL / 3) >> rand_r(&writer->seed) % 8;

		writer->result =
			byte_pipe_write(writer->pipe, slice_take(&writer->bytes, length), hurries);
	}
	return NULL;
}

static struct slice noise(struct arena *arena)
{
	char *bytes = arena_alloc(arena, TOTAL, 1);
	unsigned seed = 1;

	for (size_t i = 0; i < TOTAL; i++)
		bytes[i] = (char)rand_r(&seed);
	return (struct slice){bytes, TOTAL};
}

static void bytes_come_out_as_they_went_in(void **state)
{
	const struct slice bytes = noise(*state);
	char *piece = arena_alloc(*state, BYTE_PIPE_MOST_READ, 1);
	struct error err;

	for (unsigned round = 0, seed = 1; round <= 16; round++) {
		AUTO_CLOSE const int fd = memfd_create("spill", MFD_CLOEXEC);
		struct writer writer = {
			byte_pipe_new(*state, fd, START, (size_t)round % 3 * 300007), bytes,
			(size_t)TOTAL / 16 * round, round, 0};
		pthread_t thread;

		assert_int_equal(pthread_create(&thread, NULL, write_bytes, &writer), 0);
		for (struct slice rest = bytes; rest.length;) {
			const int64_t offset = START + (rest.data - bytes.data);
			const struct slice expected =
				slice_take(&rest, (size_t)rand_r(&seed) % BYTE_PIPE_MOST_READ + 1);

			assert_ok(byte_pipe_read(writer.pipe, offset, expected.length, piece, &err),
				  &err);
			assert_true(memcmp(piece, expected.data, expected.length) == 0);
		}
		pthread_join(thread, NULL);
		assert_int_equal(writer.result, 0);
		assert_true(round || lseek(fd, 0, SEEK_END) == 0);
	}
}

static void a_writer_that_cannot_wait_needs_no_reader(void **state)
{
	AUTO_CLOSE const int fd = memfd_create("spill", MFD_CLOEXEC);

	assert_int_equal(byte_pipe_write(byte_pipe_new(*state, fd, START, 0), noise(*state), true),
			 0);
	assert_int_equal(lseek(fd, 0, SEEK_END), START + TOTAL);
	assert_int_equal(byte_pipe_write(byte_pipe_new(*state, -1, START, 0), noise(*state), true),
			 -1);
}

/* With no reader and no file, only memory can take the bytes. */
static bool holds_all(struct arena *arena, struct slice bytes)
{
	return byte_pipe_write(byte_pipe_new(arena, -1, START, TOTAL), bytes, true) == 0;
}

static void slack_is_bounded_and_comes_back(void **state)
{
	const struct slice bytes = noise(*state);
	struct arena *many = arena_new();
	int held = 0;

	for (int i = 0; i < 16; i++)
		held += holds_all(many, bytes);
	arena_free(many);
	assert_in_range(held, 4, 8);
	assert_true(holds_all(*state, bytes));
}

static void a_stop_frees_the_other_side(void **state)
{
	struct writer writer = {.pipe = byte_pipe_new(*state, -1, 0, 0), .bytes = noise(*state)};
	struct error err;
	pthread_t thread;
	char byte;

	assert_int_equal(pthread_create(&thread, NULL, write_bytes, &writer), 0);
	assert_ok(byte_pipe_read(writer.pipe, 0, 1, &byte, &err), &err);
	byte_pipe_stop(writer.pipe);
	pthread_join(thread, NULL);
	assert_int_equal(writer.result, 0);
	assert_int_equal(byte_pipe_read(writer.pipe, 1, 1, &byte, &err), -1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(bytes_come_out_as_they_went_in),
		TEST(a_writer_that_cannot_wait_needs_no_reader),
		TEST(slack_is_bounded_and_comes_back),
		TEST(a_stop_frees_the_other_side),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
