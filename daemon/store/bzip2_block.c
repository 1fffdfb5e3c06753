/*
 * A block has been through four steps, which are undone here from the last to the first: packing
 * runs, sorting its rotations (Burrows-Wheeler), move-to-front, and Huffman codes.
 */
#include "store/bzip2_block.h"

#include <endian.h>
#include <isa-l/crc.h>
#include <sys/mman.h>

#include "base/memory.h"
#include "store/bzip2_symbols.h"

enum {
	/* Enough loads in flight to hide the time that each takes. */
	LANES = 32,
	STRETCH_BITS = 10,
	STRETCHES = (BZIP2_BLOCK_BYTES >> STRETCH_BITS) + 1,
	RUN_START = 4, /* equal bytes, which a count of further ones follows */
	WORD = sizeof(uint64_t),
	HUGE_PAGE_BYTES = 2 << 20,
	CHECK_BYTES = 32 * 1024,
};

/* The text from one chosen row up to the next. */
struct stretch {
	const char *start, *end;
	uint32_t next;
};

struct bzip2_decoder {
	uint32_t rows[BZIP2_BLOCK_BYTES]; /* each one's successor << 8 | its first byte */
	struct bzip2_column column;
	struct stretch stretches[STRETCHES];
	char lanes[LANES][BZIP2_BLOCK_BYTES]; /* of which only the beginnings are touched */
};

static void unmap(void *memory)
{
	munmap(memory, sizeof(struct bzip2_decoder) + HUGE_PAGE_BYTES);
}

struct bzip2_decoder *bzip2_decoder_new(struct arena *arena)
{
	char *memory = mmap(NULL, sizeof(struct bzip2_decoder) + HUGE_PAGE_BYTES,
			    PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		memory_exhausted();
	arena_defer(arena, unmap, memory);
	madvise(memory, sizeof(struct bzip2_decoder) + HUGE_PAGE_BYTES, MADV_NOHUGEPAGE);
	memory += -(uintptr_t)memory % HUGE_PAGE_BYTES;
	/* For the rows alone: with small pages, nearly every step also misses the page table. */
	madvise(memory, 2 * (size_t)HUGE_PAGE_BYTES, MADV_HUGEPAGE);
	return (void *)memory;
}

static void link_rows(struct bzip2_decoder *decoder)
{
	const struct bzip2_column *column = &decoder->column;
	const uint32_t length = column->length;
	uint32_t next[256], sum = 0;

	for (size_t byte = 0; byte < 256; byte++) {
		next[byte] = sum;
		sum += column->counts[byte];
	}
	for (uint32_t row = 0; row < length; row++)
		decoder->rows[next[column->bytes[row]]++] = row << 8 | column->bytes[row];
}

/*
 * The rows form a chain through megabytes, so following it is one cache miss after another. It is
 * therefore cut at every 1,024th row, counted from the origin, and several stretches are followed
 * at once.
 */
static void follow_stretches(struct bzip2_decoder *decoder)
{
	const uint32_t mask = (1U << STRETCH_BITS) - 1, cut = decoder->column.origin & mask;
	const uint32_t length = decoder->column.length;
	struct lane {
		uint32_t row;
		char *out;
		struct stretch *stretch;
	} lanes[LANES];
	struct lane *end = lanes;
	uint32_t unstarted = cut;

	for (; end < lanes + LANES && unstarted < length; end++, unstarted += mask + 1) {
		*end = (struct lane){unstarted, decoder->lanes[end - lanes],
				     &decoder->stretches[unstarted >> STRETCH_BITS]};
		end->stretch->start = end->out;
	}
	while (end > lanes) {
		for (struct lane *lane = lanes; lane < end; lane++) {
			const uint32_t link = decoder->rows[lane->row], row = link >> 8;

			lane->row = row;
			__builtin_prefetch(&decoder->rows[row]);
			*lane->out++ = (char)link;
			if ((row & mask) != cut)
				continue;
			lane->stretch->end = lane->out;
			lane->stretch->next = row >> STRETCH_BITS;
			if (unstarted >= length) {
				*lane = *--end;
				continue;
			}
			lane->row = unstarted;
			lane->stretch = &decoder->stretches[unstarted >> STRETCH_BITS];
			lane->stretch->start = lane->out;
			unstarted += mask + 1;
		}
	}
}

/* A text that repeats itself has a shorter chain, which is then gone round several times. */
static void join_stretches(const struct bzip2_decoder *decoder, char *out)
{
	const struct stretch *stretch = &decoder->stretches[decoder->column.origin >> STRETCH_BITS];

	for (size_t left = decoder->column.length; left;) {
		const size_t whole = (size_t)(stretch->end - stretch->start);
		const size_t length = whole < left ? whole : left;

		out = mempcpy(out, stretch->start, length);
		left -= length;
		stretch = &decoder->stretches[stretch->next];
	}
}

static uint64_t word_at(const char *bytes)
{
	uint64_t word;

	memcpy(&word, bytes, WORD);
	return le64toh(word);
}

/* How many of the next eight bytes start no run. */
static size_t count_plain(const char *in)
{
	const uint64_t ones = UINT64_MAX / 255, word = word_at(in);
	const uint64_t unlike =
		(word ^ word_at(in + 1)) | (word ^ word_at(in + 2)) | (word ^ word_at(in + 3));
	const uint64_t zero_bytes = (unlike - ones) & ~unlike & ones << 7;

	return zero_bytes ? (size_t)__builtin_ctzll(zero_bytes) / 8 : WORD;
}

size_t bzip2_unpack_runs(struct slice *rest, char *out, size_t room)
{
	const char *in = rest->data, *end = in + rest->length;
	size_t written = 0;

	while (in < end && written + WORD + RUN_START + UINT8_MAX <= room) {
		if (end - in >= WORD + RUN_START) {
			const size_t plain = count_plain(in);

			memcpy(out + written, in, WORD);
			if (plain == WORD) {
				in += WORD;
				written += WORD;
				continue;
			}
			in += plain;
			written += plain;
		}
		if (end - in > RUN_START && memcmp(in, in + 1, RUN_START - 1) == 0) {
			const size_t length = RUN_START + (uint8_t)in[RUN_START];

			memset(out + written, *in, length);
			in += RUN_START + 1;
			written += length;
		} else {
			out[written++] = *in++;
		}
	}
	*rest = (struct slice){in, (size_t)(end - in)};
	return written;
}

static uint32_t checksum_of(struct slice packed)
{
	char chunk[CHECK_BYTES];
	uint32_t crc = 0;

	while (packed.length)
		crc = crc32_ieee(crc, (uint8_t *)chunk,
				 bzip2_unpack_runs(&packed, chunk, sizeof(chunk)));
	return crc;
}

size_t bzip2_block_decode(struct bzip2_decoder *decoder, const uint8_t *file, size_t first_bit,
			  size_t end_bit, char packed[BZIP2_BLOCK_BYTES])
{
	const struct bzip2_column *column = &decoder->column;

	if (!bzip2_read_column(file, first_bit, end_bit, &decoder->column))
		return 0;
	link_rows(decoder);
	follow_stretches(decoder);
	join_stretches(decoder, packed);
	return checksum_of((struct slice){packed, column->length}) == column->crc ? column->length
										  : 0;
}
