#include "store/bzip2_symbols.h"

#include <endian.h>

enum {
	MAX_CODES = 6,
	MAX_SYMBOLS = 258,
	MAX_CODE_BITS = 20,
	QUICK_BITS = 11,
	MAX_SELECTORS = 1 << 15,
	SYMBOLS_PER_SELECTOR = 50,
	RUN_SYMBOLS = 2, /* the digits of a run's length, in bijective base two */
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
	/* By length: where its codes end, as numbers of MAX_CODE_BITS, and its first in `sorted`.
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

static bool read_symbols(struct bits *position, struct tables *tables, struct bzip2_column *out)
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
			memset(out->bytes + length, front, BZIP2_SHORT_RUN);
			if (run > BZIP2_SHORT_RUN)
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

bool bzip2_read_column(const uint8_t *file, size_t first_bit, size_t end_bit,
		       struct bzip2_column *out)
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
