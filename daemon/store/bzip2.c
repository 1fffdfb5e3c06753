/*
 * A file is one or more streams. A stream is "BZh" and a digit, its blocks, END_MARK, a CRC of the
 * blocks' CRCs, and padding to a whole byte. A block is BLOCK_MARK, the CRC of its text, and data.
 */
#include "store/bzip2.h"

#include <bzlib.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/thread.h"

#define BLOCK_MARK UINT64_C(0x314159265359)
#define END_MARK UINT64_C(0x177245385090)

enum {
	HEADER_BYTES = 4,
	HEADER_BITS = 32,
	MARK_BITS = 48,
	CRC_BITS = 32,
	/* Beyond that, writing the files is what takes the time. */
	MAX_WORKERS = 8,
	BLOCKS_PER_WORKER = 6, /* keeps them busy between two waits */
	/* A block holds 900 kB, but runs of one byte can make its text fifty times as long. */
	BLOCK_BUFFER_BYTES = 2 << 20,
};

struct block {
	size_t first_bit, end_bit;
	char *text;
	size_t length; /* of the text that has not been given out */
};

struct decoder {
	struct arena *arena; /* NULL unless it is in use */
	bz_stream stream;
};

struct bzip2 {
	const uint8_t *data;
	size_t size;
	struct meter *meter;
	/* For each value of a mark's second and third byte, the bit offsets that it allows. */
	uint8_t second_byte[256], third_byte[256];
	size_t next_bit;     /* of the next mark; 0 after the last stream */
	uint32_t stream_crc; /* of the stream's blocks before that mark */
	struct block batch[MAX_WORKERS * BLOCKS_PER_WORKER];
	size_t workers, count, served;
	struct decoder long_block; /* decodes again a block whose text did not fit its buffer */
};

/* Up to 56 bits. Those beyond the file's end are zeros. */
static uint64_t read_bits(const struct bzip2 *file, size_t first_bit, size_t count)
{
	uint64_t window = 0;

	for (size_t i = first_bit / 8; i < first_bit / 8 + 8; i++)
		window = window << 8 | (i < file->size ? file->data[i] : 0);
	return window << first_bit % 8 >> (64 - count);
}

static void write_bits(uint8_t *bytes, size_t bit, size_t count, uint64_t value)
{
	for (; count-- > 0; bit++) {
		const uint8_t mask = 0x80 >> bit % 8;

		bytes[bit / 8] = (bytes[bit / 8] & ~mask) | (value >> count & 1 ? mask : 0);
	}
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

/* Makes a stream of the one block. The CRC of such a stream is that of its block. */
static bool decoder_start(struct decoder *decoder, const struct bzip2 *file,
			  const struct block *block)
{
	const size_t bits = block->end_bit - block->first_bit, shift = block->first_bit % 8;
	const size_t length = howmany(HEADER_BITS + bits + MARK_BITS + CRC_BITS, 8);
	const uint8_t *from = file->data + block->first_bit / 8;
	uint8_t *stream, *body;

	*decoder = (struct decoder){.arena = arena_new()};
	stream = NEW_ARRAY(decoder->arena, uint8_t, length);
	body = mempcpy(stream, "BZh9", HEADER_BYTES);
	/* A mark follows the block, so the byte after its last one is in the file too. */
	for (size_t i = 0; i < howmany(bits, 8); i++)
		body[i] = (uint8_t)(from[i] << shift | from[i + 1] >> (8 - shift));
	write_bits(body, bits, MARK_BITS, END_MARK);
	write_bits(body, bits + MARK_BITS, CRC_BITS,
		   read_bits(file, block->first_bit + MARK_BITS, CRC_BITS));
	decoder->stream.next_in = (char *)stream;
	decoder->stream.avail_in = (unsigned)length;
	return BZ2_bzDecompressInit(&decoder->stream, 0, false) == BZ_OK;
}

static void decoder_end(struct decoder *decoder)
{
	if (!decoder->arena)
		return;
	BZ2_bzDecompressEnd(&decoder->stream);
	arena_free(decoder->arena);
	decoder->arena = NULL;
}

/*
 * Fills a block's buffer with the next text. Returns 1 if there may be more, 0 at the end, or -1.
 */
static int decoder_read(struct decoder *decoder, char *buffer, size_t *length)
{
	bz_stream *stream = &decoder->stream;
	int result;

	stream->next_out = buffer;
	stream->avail_out = BLOCK_BUFFER_BYTES;
	result = BZ2_bzDecompress(stream);
	*length = BLOCK_BUFFER_BYTES - stream->avail_out;
	if (result == BZ_STREAM_END)
		return 0;
	return result == BZ_OK && !stream->avail_out ? 1 : -1;
}

/* A text that is longer than the buffer is only checked and measured here. */
static int decode_block(void *context, size_t index, struct error *err)
{
	struct bzip2 *file = context;
	struct block *block = &file->batch[index];
	struct decoder decoder;
	int more = decoder_start(&decoder, file, block) ? 1 : -1;

	block->length = 0;
	for (size_t length; more > 0; block->length += length)
		more = decoder_read(&decoder, block->text, &length);
	decoder_end(&decoder);
	if (more < 0)
		return error_input(err, "a bzip2 block does not decode");
	meter_add(file->meter, (int64_t)(block->end_bit - block->first_bit) / 8);
	return 0;
}

/* The position of the first mark of a stream that starts at this byte, or 0 if none does. */
static size_t find_stream(const struct bzip2 *file, size_t byte)
{
	const uint64_t header = read_bits(file, byte * 8, HEADER_BITS);

	/* From "BZh1" to "BZh9". */
	return header >= 0x425a6831 && header <= 0x425a6839 ? byte * 8 + HEADER_BITS : 0;
}

/*
 * Adds the next block to the batch, or checks a stream's end. False if either is not as it must be.
 */
static bool pass_mark(struct bzip2 *file)
{
	const size_t first = file->next_bit, after_crc = first + MARK_BITS + CRC_BITS;
	const uint64_t mark = read_bits(file, first, MARK_BITS);
	const uint32_t crc = (uint32_t)read_bits(file, first + MARK_BITS, CRC_BITS);
	const uint32_t stream_crc = file->stream_crc;

	if (mark == END_MARK) {
		file->next_bit = find_stream(file, howmany(after_crc, 8));
		file->stream_crc = 0;
		return after_crc <= file->size * 8 && crc == stream_crc;
	}
	file->next_bit = find_mark(file, first);
	file->stream_crc = (stream_crc << 1 | stream_crc >> 31) ^ crc;
	file->batch[file->count].first_bit = first;
	file->batch[file->count++].end_bit = file->next_bit;
	return mark == BLOCK_MARK && file->next_bit > after_crc &&
	       (file->next_bit - first) / 8 < BLOCK_BUFFER_BYTES;
}

static bool decode_batch(struct bzip2 *file)
{
	file->count = file->served = 0;
	/* What has been decoded need not count against the job's memory. */
	madvise((void *)file->data, file->next_bit / 8, MADV_DONTNEED);
	while (file->next_bit && file->count < file->workers * BLOCKS_PER_WORKER)
		if (!pass_mark(file))
			return false;
	return parallel_for(file->count, file->workers, decode_block, file, IGNORE_ERROR) == 0;
}

bool bzip2_next(struct bzip2 *file, struct slice *out)
{
	struct decoder *decoder = &file->long_block;
	struct block *block;

	if (file->served == file->count && !decode_batch(file))
		return false;
	block = &file->batch[file->served];
	*out = (struct slice){block->text, file->count ? block->length : 0};
	if (!file->count)
		return true;
	if (block->length > BLOCK_BUFFER_BYTES && !decoder->arena &&
	    !decoder_start(decoder, file, block))
		return false;
	if (decoder->arena && decoder_read(decoder, block->text, &out->length) < 0)
		return false;
	block->length -= out->length;
	if (!block->length) {
		decoder_end(decoder);
		file->served++;
	}
	/* No block is empty, and an empty piece would be taken for the end. */
	return out->length > 0;
}

static void release(void *object)
{
	struct bzip2 *file = object;

	decoder_end(&file->long_block);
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
	arena_defer(arena, release, file);
	file->workers = MIN(MIN(cpu_count(), MAX_WORKERS), 1 + thread_allowance() / 2);
	for (size_t i = 0; i < file->workers * BLOCKS_PER_WORKER; i++)
		file->batch[i].text = NEW_ARRAY(arena, char, BLOCK_BUFFER_BYTES);
	file->meter = meter;
	file->next_bit = find_stream(file, 0);
	index_mark(file, BLOCK_MARK);
	index_mark(file, END_MARK);
	return file->next_bit ? file : NULL;
}
