/*
 * NVIDIA does not document the format. A section is a run of containers, and a container is a
 * header and a run of entries, each a header and a payload. Numbers are little-endian.
 */
#include "formats/binary/fatbin.h"

#include <inttypes.h>

#include "base/file.h"
#include "formats/binary/bytes.h"

#define CONTAINER_MAGIC 0xBA55ED50U

/* Where each field is, and how much of a header holds them all. */
enum {
	CONTAINER_HEADER_SIZE_AT = 6,
	CONTAINER_BODY_SIZE_AT = 8,
	CONTAINER_FIELDS_END = 16,

	ENTRY_HEADER_SIZE_AT = 4,
	ENTRY_PAYLOAD_SIZE_AT = 8,
	ENTRY_MINOR_AT = 24,
	ENTRY_MAJOR_AT = 26,
	ENTRY_CAPABILITY_AT = 28,
	ENTRY_FLAGS_AT = 40,
	ENTRY_FIELDS_END = 48,
};

enum {
	KIND_PTX = 1,
	KIND_CUBIN = 2,
	FLAG_CHIP_ONLY = 0x100000,
	FLAG_FAMILY_ONLY = 0x200000,
	CAPABILITY_MIN = 10,
	CAPABILITY_MAX = 999,
	ALIGNMENT = 8,
};

/* The part of a file that is still to be read. */
struct span {
	int fd;
	uint64_t offset, size;
};

static int compare_targets(const void *left, const void *right)
{
	const struct gpu_target *a = left, *b = right;

	return a->capability != b->capability ? a->capability - b->capability
					      : a->suffix - b->suffix;
}

void gpu_targets_add(struct arena *arena, struct gpu_targets *list, struct gpu_target target)
{
	VEC_EACH(known, list)
		if (compare_targets(known, &target) == 0)
			return;
	VEC_PUSH(arena, list, target);
	VEC_SORT(list, compare_targets);
}

struct strings gpu_targets_spell(struct arena *arena, const struct gpu_targets *list)
{
	struct strings names = {0};

	VEC_EACH(target, list) {
		const char suffix[] = {target->suffix, '\0'};

		VEC_PUSH(arena, &names,
			 arena_printf(arena, "%d.%d%s", target->capability / 10,
				      target->capability % 10, suffix));
	}
	return names;
}

struct gpu_targets gpu_targets_parse(struct arena *arena, const struct strings *texts)
{
	struct gpu_targets list = {0};

	VEC_EACH(text, texts) {
		const char *minor = strchr(*text, '.');

		if (path_matches("[1-9]?([0-9]).[0-9]?([af])", *text))
			gpu_targets_add(arena, &list,
					(struct gpu_target){(int)strtol(*text, NULL, 10) * 10 +
								    (minor[1] - '0'),
							    minor[2]});
	}
	return list;
}

static int malformed(const struct span *span, const char *how, struct error *err)
{
	return error_input(err, "the GPU code at byte %" PRIu64 " is %s", span->offset, how);
}

static int peek(const struct span *span, unsigned char *header, size_t size, struct error *err)
{
	const ssize_t got = fd_read_at(span->fd, (int64_t)span->offset, size, header);

	if (got < 0)
		return error_errno(err, "cannot read the GPU code");
	return span->size < size || (size_t)got < size ? malformed(span, "cut off", err) : 0;
}

static int skip(struct span *span, uint64_t header_size, uint64_t body_size, struct error *err)
{
	if (header_size > span->size || body_size > span->size - header_size)
		return malformed(span, "cut off", err);
	span->offset += header_size + body_size;
	span->size -= header_size + body_size;
	return 0;
}

static char suffix_of(uint64_t flags)
{
	if (flags & FLAG_CHIP_ONLY)
		return 'a';
	return flags & FLAG_FAMILY_ONLY ? 'f' : '\0';
}

static int scan_entry(struct arena *arena, struct span *entries, struct gpu_code *code,
		      struct error *err)
{
	unsigned char header[ENTRY_FIELDS_END];

	if (peek(entries, header, sizeof(header), err) < 0)
		return -1;
	const uint64_t kind = little_endian(header, 2);
	const uint64_t header_size = little_endian(header + ENTRY_HEADER_SIZE_AT, 4);
	const uint64_t capability = little_endian(header + ENTRY_CAPABILITY_AT, 4);
	const int language = (int)(10 * little_endian(header + ENTRY_MAJOR_AT, 2) +
				   little_endian(header + ENTRY_MINOR_AT, 2));

	if (header_size < sizeof(header))
		return malformed(entries, "damaged", err);
	/* Other kinds, such as the input of link-time optimisation, cannot be loaded. */
	if (kind == KIND_CUBIN || kind == KIND_PTX) {
		if (capability < CAPABILITY_MIN || capability > CAPABILITY_MAX)
			return malformed(entries, "damaged", err);
		gpu_targets_add(
			arena, kind == KIND_CUBIN ? &code->cubins : &code->ptx,
			(struct gpu_target){(int)capability,
					    suffix_of(little_endian(header + ENTRY_FLAGS_AT, 8))});
	}
	if (kind == KIND_PTX && language > code->ptx_language)
		code->ptx_language = language;
	return skip(entries, header_size, little_endian(header + ENTRY_PAYLOAD_SIZE_AT, 8), err);
}

static int scan_container(struct arena *arena, struct span *section, struct gpu_code *code,
			  struct error *err)
{
	unsigned char header[CONTAINER_FIELDS_END];

	if (peek(section, header, sizeof(header), err) < 0)
		return -1;
	const uint64_t header_size = little_endian(header + CONTAINER_HEADER_SIZE_AT, 2);
	struct span entries = {section->fd, section->offset + header_size,
			       little_endian(header + CONTAINER_BODY_SIZE_AT, 8)};

	if (little_endian(header, 4) != CONTAINER_MAGIC || header_size < sizeof(header))
		return malformed(section, "not a fat binary", err);
	if (skip(section, header_size, entries.size, err) < 0)
		return -1;
	while (entries.size)
		if (scan_entry(arena, &entries, code, err) < 0)
			return -1;
	return 0;
}

int fatbin_scan(struct arena *arena, int fd, uint64_t offset, uint64_t size, struct gpu_code *code,
		struct error *err)
{
	struct span section = {fd, offset, size};

	while (section.size) {
		unsigned char word[ALIGNMENT];

		if (peek(&section, word, sizeof(word), err) < 0)
			return -1;
		/* A linker may pad between the containers of two object files. */
		if (little_endian(word, sizeof(word)) == 0)
			skip(&section, sizeof(word), 0, err);
		else if (scan_container(arena, &section, code, err) < 0)
			return -1;
	}
	return 0;
}
