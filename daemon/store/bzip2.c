#include "store/unpack.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/thread.h"
#include "store/bzip2_block.h"

#define BLOCK_MARK UINT64_C(0x314159265359)
#define END_MARK UINT64_C(0x177245385090)

enum {
	HEADER_BYTES = 4,
	MARK_BITS = 48,
	CRC_BITS = 32,
	/* Beyond that, writing the files is what takes the time. */
	MAX_WORKERS = 8,
	BLOCKS_PER_WORKER = 6, /* keeps them busy between two waits */
	OUTPUT_BYTES = 256 * 1024,
};

struct block {
	size_t first_bit, end_bit;
	char *packed;
	struct slice unserved;
};

struct bzip2 {
	const uint8_t *data;
	size_t size;
	struct meter *meter;
	/* For each value of a mark's second and third byte, the bit offsets that it allows. */
	uint8_t second_byte[256], third_byte[256];
	size_t next_bit;     /* where the next block starts; 0 after the last */
	uint32_t stream_crc; /* combines the CRCs of the stream's blocks so far */
	struct bzip2_decoder *decoders[MAX_WORKERS];
	struct block batch[MAX_WORKERS * BLOCKS_PER_WORKER];
	size_t workers, count, served;
	atomic_size_t taken;
	char output[OUTPUT_BYTES];
};

static uint64_t read_bits(const struct bzip2 *file, size_t first_bit, size_t count)
{
	uint64_t window = 0;

	for (size_t i = first_bit / 8; i < first_bit / 8 + 8; i++)
		window = window << 8 | (i < file->size ? file->data[i] : 0);
	return window << first_bit % 8 >> (64 - count);
}

/* The position of the first mark of either kind after the one at `bit`, or 0. */
static size_t find_mark(const struct bzip2 *file, size_t bit)
{
	for (size_t i = (bit + MARK_BITS) / 8; i + MARK_BITS / 8 <= file->size; i++) {
		const unsigned offsets =
			file->second_byte[file->data[i + 1]] & file->third_byte[file->data[i + 2]];

		for (size_t offset = 0; offsets >> offset; offset++) {
			const uint64_t found = read_bits(file, i * 8 + offset, MARK_BITS);

			if (found == BLOCK_MARK || found == END_MARK)
				return i * 8 + offset;
		}
	}
	return 0;
}

static int decode_blocks(void *context, size_t worker, struct error *err)
{
	struct bzip2 *file = context;

	for (size_t i; (i = file->taken++) < file->count;) {
		struct block *block = &file->batch[i];
		const size_t length = bzip2_block_decode(file->decoders[worker], file->data,
							 block->first_bit + MARK_BITS,
							 block->end_bit, block->packed);

		if (!length)
			return error_input(err, "a bzip2 block does not decode");
		block->unserved = (struct slice){block->packed, length};
		meter_add(file->meter, (int64_t)(block->end_bit - block->first_bit) / 8);
	}
	return 0;
}

static bool decode_batch(struct bzip2 *file)
{
	file->count = file->served = 0;
	file->taken = 0;
	/* What has been decoded need not count against the job's memory. */
	madvise((void *)file->data, file->next_bit / 8, MADV_DONTNEED);
	while (file->next_bit && file->count < file->workers * BLOCKS_PER_WORKER) {
		const size_t first = file->next_bit, end = find_mark(file, first);
		const uint32_t crc = (uint32_t)read_bits(file, first + MARK_BITS, CRC_BITS);

		file->next_bit = end;
		/* The stream's CRC shows a missing block. Another stream may follow. */
		if (read_bits(file, first, MARK_BITS) == END_MARK) {
			if (crc != file->stream_crc ||
			    first + MARK_BITS + CRC_BITS > file->size * 8)
				return false;
			file->stream_crc = 0;
			continue;
		}
		file->stream_crc = (file->stream_crc << 1 | file->stream_crc >> 31) ^ crc;
		if (!end || end / 8 + BZIP2_READ_AHEAD > file->size)
			return false;
		file->batch[file->count].first_bit = first;
		file->batch[file->count++].end_bit = end;
	}
	return parallel_for(file->workers, file->count, decode_blocks, file, IGNORE_ERROR) == 0;
}

bool bzip2_next(struct bzip2 *file, struct slice *out)
{
	struct slice *unserved;

	*out = (struct slice){file->output, 0};
	if (file->served == file->count && !decode_batch(file))
		return false;
	if (!file->count)
		return true;
	unserved = &file->batch[file->served].unserved;
	out->length = bzip2_unpack_runs(unserved, file->output, sizeof(file->output));
	file->served += !unserved->length;
	return true;
}

static void unmap(void *object)
{
	const struct bzip2 *file = object;

	munmap((void *)file->data, file->size);
}

static void index_mark(struct bzip2 *file, uint64_t mark)
{
	for (unsigned offset = 0; offset < 8; offset++) {
		file->second_byte[mark >> (32 + offset) & 0xff] |= 1U << offset;
		file->third_byte[mark >> (24 + offset) & 0xff] |= 1U << offset;
	}
}

struct bzip2 *bzip2_open(struct arena *arena, const char *path, struct meter *meter)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct bzip2 *file = NEW(arena, struct bzip2);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0)
		return NULL;
	file->size = (size_t)status.st_size;
	file->data = mmap(NULL, file->size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (file->data == MAP_FAILED)
		return NULL;
	arena_defer(arena, unmap, file);
	file->workers = MIN(MIN(cpu_count(), MAX_WORKERS), 1 + thread_allowance() / 2);
	for (size_t i = 0; i < file->workers; i++)
		file->decoders[i] = bzip2_decoder_new(arena);
	for (size_t i = 0; i < file->workers * BLOCKS_PER_WORKER; i++)
		file->batch[i].packed = NEW_ARRAY(arena, char, BZIP2_BLOCK_BYTES);
	file->meter = meter;
	file->next_bit = (size_t)HEADER_BYTES * 8;
	index_mark(file, BLOCK_MARK);
	index_mark(file, END_MARK);
	return read_bits(file, file->next_bit, MARK_BITS) == BLOCK_MARK ? file : NULL;
}
