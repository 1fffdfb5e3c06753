/*
 * A block has been through four steps, which are undone here from the last to the first: packing
 * runs, sorting its rotations (Burrows-Wheeler), move-to-front, and Huffman codes.
 */
#include "store/bzip2_block.h"

#include <endian.h>
#include <isa-l/crc.h>
#include <sys/mman.h>

#include "base/memory.h"

enum {
	MAX_CODES = 6,
	MAX_SYMBOLS = 258,
	MAX_CODE_BITS = 20,
	QUICK_BITS = 11,
	MAX_SELECTORS = 1 << 15,
	SYMBOLS_PER_SELECTOR = 50,
	RUN_SYMBOLS = 2, /* the digits of a run's length, in bijective base two */
	SHORT_RUN = 16,  /* any shorter one is written as if it were this long */
	/* Enough loads in flight to hide the time that each takes. */
	LANES = 32,
	STRETCH_BITS = 10,
	STRETCHES = (BZIP2_BLOCK_BYTES >> STRETCH_BITS) + 1,
	RUN_START = 4, /* equal bytes, which a count of further ones follows */
	WORD = sizeof(uint64_t),
	HUGE_PAGE_BYTES = 2 << 20,
	CHECK_BYTES = 32 * 1024,
};

struct column {
	uint32_t crc;    /* of the block's text */
	uint32_t origin; /* the row at which that starts; below the length */
	uint32_t length;
	uint32_t counts[256];
	uint8_t bytes[BZIP2_BLOCK_BYTES + SHORT_RUN];
};

/* Past the end it gives zeros, and its position goes on counting. */
struct bits {
	const uint8_t *file;
	size_t next_byte, last_byte;
	uint64_t window; /* the first bit is the highest */
	unsigned count;
};

/* A canonical Huffman code. */
struct code {
	uint16_t quick[1 << QUICK_BITS]; /* symbol << 5 | length; 0 for a longer one */
	/*
	 * By length: where its codes end, as numbers of MAX_CODE_BITS, and its first in `sorted`.
	 */
	uint32_t ends[MAX_CODE_BITS + 1], firsts[MAX_CODE_BITS + 1];
	uint16_t sorted[MAX_SYMBOLS];
};

struct tables {
	uint8_t recent[256]; /* the bytes in use, the latest first */
	unsigned symbol_count, code_count, selector_count;
	uint8_t selectors[MAX_SELECTORS];
	struct code codes[MAX_CODES];
};

/* Leaves at least 56 bits in the window. */
static inline void refill(struct bits *bits)
{
	uint64_t word = 0;

	if (bits->next_byte <= bits->last_byte)
		memcpy(&word, bits->file + bits->next_byte, sizeof(word));
	bits->window |= be64toh(word) >> bits->count;
	bits->next_byte += (63 - bits->count) / 8;
	bits->count |= 56;
}

static inline void skip(struct bits *bits, unsigned count)
{
	bits->window <<= count;
	bits->count -= count;
}

static uint32_t take(struct bits *bits, unsigned count)
{
	uint64_t value;

	refill(bits);
	value = bits->window >> 1 >> (63 - count);
	skip(bits, count);
	return (uint32_t)value;
}

static inline uint8_t move_to_front(uint8_t *recent, unsigned place)
{
	const uint8_t value = recent[place];

	memmove(recent + 1, recent, place);
	recent[0] = value;
	return value;
}

static bool read_bytes_in_use(struct bits *bits, struct tables *tables)
{
	const uint32_t ranges = take(bits, 16);
	unsigned count = 0;

	for (unsigned range = 0; range < 16; range++) {
		const uint32_t used = ranges << range & 0x8000 ? take(bits, 16) : 0;

		for (unsigned i = 0; i < 16; i++)
			if (used << i & 0x8000)
				tables->recent[count++] = (uint8_t)(range * 16 + i);
	}
	tables->symbol_count = count + RUN_SYMBOLS;
	return count > 0;
}

static bool read_selectors(struct bits *bits, struct tables *tables)
{
	uint8_t recent[MAX_CODES] = {0, 1, 2, 3, 4, 5};

	tables->code_count = take(bits, 3);
	tables->selector_count = take(bits, 15);
	if (tables->code_count < 2 || tables->code_count > MAX_CODES)
		return false;
	for (unsigned i = 0; i < tables->selector_count; i++) {
		unsigned place = 0;

		while (take(bits, 1))
			if (++place == tables->code_count)
				return false;
		tables->selectors[i] = move_to_front(recent, place);
	}
	return true;
}

static bool assign_codes(const uint8_t *lengths, unsigned count, struct code *code)
{
	uint32_t next = 0, assigned = 0;

	for (unsigned length = 1; length <= MAX_CODE_BITS; length++) {
		code->firsts[length] = assigned;
		for (unsigned symbol = 0; symbol < count; symbol++) {
			const uint32_t end = next + (1U << (MAX_CODE_BITS - length));

			if (lengths[symbol] != length)
				continue;
			if (end > 1U << MAX_CODE_BITS)
				return false;
			for (; length <= QUICK_BITS && next < end;
			     next += 1U << (MAX_CODE_BITS - QUICK_BITS))
				code->quick[next >> (MAX_CODE_BITS - QUICK_BITS)] =
					(uint16_t)(symbol << 5 | length);
			code->sorted[assigned++] = (uint16_t)symbol;
			next = end;
		}
		code->ends[length] = next;
	}
	return true;
}

static bool read_code(struct bits *bits, unsigned symbol_count, struct code *code)
{
	uint8_t lengths[MAX_SYMBOLS];
	unsigned length = take(bits, 5);

	for (unsigned symbol = 0; symbol < symbol_count; symbol++) {
		while (length >= 1 && length <= MAX_CODE_BITS && take(bits, 1))
			length = take(bits, 1) ? length - 1 : length + 1;
		if (length < 1 || length > MAX_CODE_BITS)
			return false;
		lengths[symbol] = (uint8_t)length;
	}
	return assign_codes(lengths, symbol_count, code);
}

/* MAX_SYMBOLS where the bits are no code. */
static inline unsigned read_symbol(struct bits *bits, const struct code *code)
{
	unsigned quick;

	refill(bits);
	quick = code->quick[bits->window >> (64 - QUICK_BITS)];
	if (__builtin_expect(quick != 0, true)) {
		skip(bits, quick & 31);
		return quick >> 5;
	}
	for (unsigned length = QUICK_BITS + 1; length <= MAX_CODE_BITS; length++) {
		const uint32_t number = (uint32_t)(bits->window >> (64 - MAX_CODE_BITS));

		if (number < code->ends[length]) {
			skip(bits, length);
			return code->sorted[code->firsts[length] +
					    ((number - code->ends[length - 1]) >>
					     (MAX_CODE_BITS - length))];
		}
	}
	return MAX_SYMBOLS;
}

static bool read_symbols(struct bits *position, struct tables *tables, struct column *out)
{
	const unsigned last_symbol = tables->symbol_count - 1;
	struct bits bits = *position;
	uint8_t front = tables->recent[0];
	uint32_t length = 0, run = 0, weight = 1;

	for (unsigned selector = 0; selector < tables->selector_count; selector++) {
		const struct code *code = &tables->codes[tables->selectors[selector]];

		for (unsigned i = 0; i < SYMBOLS_PER_SELECTOR; i++) {
			const unsigned symbol = read_symbol(&bits, code);

			if (symbol < RUN_SYMBOLS) {
				run += weight << symbol;
				weight *= 2;
				if (run > BZIP2_BLOCK_BYTES)
					return false;
				continue;
			}
			if (run > BZIP2_BLOCK_BYTES - length)
				return false;
			memset(out->bytes + length, front, SHORT_RUN);
			if (run > SHORT_RUN)
				memset(out->bytes + length, front, run);
			out->counts[front] += run;
			length += run;
			if (symbol >= last_symbol) {
				*position = bits;
				out->length = length;
				return symbol == last_symbol;
			}
			front = move_to_front(tables->recent, symbol - 1);
			run = weight = 1;
		}
	}
	return false;
}

/*
 * From the bits to the last column of the rotations. False unless they are exactly one block. It
 * stays a function of its own, so that its loop has the registers to itself.
 */
__attribute__((noinline)) static bool read_column(const uint8_t *file, size_t first_bit,
						  size_t end_bit, struct column *out)
{
	struct bits bits = {.file = file, .next_byte = first_bit / 8, .last_byte = end_bit / 8};
	struct tables tables = {0};
	bool randomised;

	take(&bits, first_bit % 8);
	out->crc = take(&bits, 32);
	randomised = take(&bits, 1); /* no bzip2 has done that since 1999 */
	out->origin = take(&bits, 24);
	if (randomised || !read_bytes_in_use(&bits, &tables) || !read_selectors(&bits, &tables))
		return false;
	for (unsigned i = 0; i < tables.code_count; i++)
		if (!read_code(&bits, tables.symbol_count, &tables.codes[i]))
			return false;
	memset(out->counts, 0, sizeof(out->counts));
	return read_symbols(&bits, &tables, out) && out->origin < out->length &&
	       bits.next_byte * 8 - bits.count == end_bit;
}

/* The text from one chosen row up to the next. */
struct stretch {
	const char *start, *end;
	uint32_t next;
};

struct bzip2_decoder {
	uint32_t rows[BZIP2_BLOCK_BYTES]; /* each one's successor << 8 | its first byte */
	struct column column;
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
	const struct column *column = &decoder->column;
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
	const struct column *column = &decoder->column;

	if (!read_column(file, first_bit, end_bit, &decoder->column))
		return 0;
	link_rows(decoder);
	follow_stretches(decoder);
	join_stretches(decoder, packed);
	return checksum_of((struct slice){packed, column->length}) == column->crc ? column->length
										  : 0;
}
