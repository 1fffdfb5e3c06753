#include "store/sieve.h"

#include <fcntl.h>
#include <sys/param.h>

#include "base/disk.h"
#include "base/file.h"
#include "store/unpack.h"

enum {
	/* An allowance: byte for byte, small files take longer than a large member. */
	SMALL_FILES_COST = 4
};

struct hole {
	struct inflated *member;
	int64_t start, end;
	atomic_bool is_taken;
};

struct sieve {
	struct arena *arena;
	const char *stem, *folder;
	struct meter *meter;
	enum {
		AWAITING,
		POURING,
		ASIDE
	} state;
	int residue;
	int64_t size, offset; /* of the archive, and of the next byte */
	int64_t next_header;
	struct buffer header;      /* as far as it has come */
	struct inflater *inflater; /* of the member that is passing, if it has one */
	struct VEC(struct inflater *) inflaters;
	struct VEC(struct hole) holes;
	int64_t sifted, written; /* the holes' members, compressed and not */
};

void sieve_stand_aside(struct sieve *sieve)
{
	while (sieve->inflaters.count)
		inflater_abandon(sieve->inflaters.items[--sieve->inflaters.count]);
	if (sieve->state == POURING)
		close(sieve->residue);
	if (sieve->folder)
		tree_remove(sieve->folder);
	sieve->folder = NULL;
	sieve->state = ASIDE;
}

static void release(void *sieve)
{
	sieve_stand_aside(sieve);
}

struct sieve *sieve_new(struct arena *arena, const char *stem, struct meter *meter)
{
	struct sieve *sieve = NEW(arena, struct sieve);

	*sieve =
		(struct sieve){.arena = arena, .stem = stem, .meter = meter, .header.arena = arena};
	return sieve;
}

void sieve_expect(struct sieve *sieve, int64_t size)
{
	if (sieve->state == AWAITING)
		sieve->size = size;
}

static int begin(struct sieve *sieve, struct error *err)
{
	const char *path;

	if (folder_make_temporary(sieve->arena, sieve->stem, &sieve->folder, err) < 0)
		return -1;
	path = path_join(sieve->arena, sieve->folder, "residue");
	sieve->residue = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (sieve->residue < 0)
		return error_errno(err, "cannot create '%s'", path);
	sieve->state = POURING;
	arena_defer(sieve->arena, release, sieve);
	return 0;
}

/* Frees the threads that have ended, or waits for all. */
static int collect(struct sieve *sieve, bool all, struct error *err)
{
	for (size_t i = sieve->inflaters.count; i-- > 0;) {
		struct inflater *inflater = sieve->inflaters.items[i];

		if (!all && !inflater_has_ended(inflater))
			continue;
		sieve->inflaters.items[i] = sieve->inflaters.items[--sieve->inflaters.count];
		if (inflater_finish(inflater, err) < 0)
			return -1;
	}
	return 0;
}

/* The directory is looked for in the archive's tail, so no hole reaches into that. */
static int64_t tail_of(const struct sieve *sieve)
{
	return sieve->size - ZIP_TAIL_BYTES;
}

static int start_member(struct sieve *sieve, const struct zip_entry *entry, struct error *err)
{
	struct arena *arena = sieve->arena;
	struct inflated *member = NEW(arena, struct inflated);

	if (collect(sieve, false, err) < 0)
		return -1;
	*member = (struct inflated){
		.path = arena_printf(arena, "%s/%zu", sieve->folder, sieve->holes.count),
		.entry = *entry,
		.offset = sieve->offset};
	member->entry.name = arena_strdup(arena, entry->name);
	sieve->inflater = inflater_start(member, sieve->size, sieve->residue, sieve->meter);
	if (!sieve->inflater)
		return 0;
	VEC_PUSH(arena, &sieve->inflaters, sieve->inflater);
	VEC_PUSH(arena, &sieve->holes,
		 (struct hole){member, sieve->offset, MIN(sieve->next_header, tail_of(sieve)),
			       false});
	sieve->sifted += entry->compressed_size;
	sieve->written += entry->size;
	return 0;
}

/* The header may lie, so what seems too much is left for unpack() to refuse. */
static bool is_worth_sifting(const struct sieve *sieve, const struct zip_entry *entry)
{
	return entry->compressed_size >= SIEVE_LEAST_MEMBER_BYTES &&
	       entry->size / UNPACK_MAX_RATIO < entry->compressed_size &&
	       entry->size < disk_free(sieve->folder);
}

/* Takes what belongs to a header. After one that it cannot use, the rest is residue. */
static int read_header(struct sieve *sieve, struct slice *bytes, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct buffer *header = &sieve->header;
	struct zip_entry entry;
	size_t length;

	while ((length = zip_local_header(scratch, buffer_slice(header), &entry)) >
	       header->length) {
		const struct slice piece = slice_take(bytes, length - header->length);

		if (!piece.length)
			return 0;
		buffer_add(header, piece.data, piece.length);
		sieve->offset += (int64_t)piece.length;
	}
	header->length = 0;
	if (!length || entry.compressed_size > sieve->size - sieve->offset) {
		sieve->next_header = INT64_MAX;
		return 0;
	}
	sieve->next_header = sieve->offset + entry.compressed_size;
	return is_worth_sifting(sieve, &entry) ? start_member(sieve, &entry, err) : 0;
}

/* Takes what belongs to the member that is passing. */
static struct slice take_data(struct sieve *sieve, struct slice *bytes)
{
	const struct slice piece = slice_take(bytes, (size_t)(sieve->next_header - sieve->offset));

	sieve->offset += (int64_t)piece.length;
	return piece;
}

/* Writes the bytes that have just passed. */
static int keep(const struct sieve *sieve, struct slice bytes, struct error *err)
{
	if (fd_write_at(sieve->residue, sieve->offset - (int64_t)bytes.length, bytes) < 0)
		return error_errno(err, "cannot write in '%s'", sieve->folder);
	return 0;
}

/* Takes everything up to the next large member's bytes. */
static int pass_small(struct sieve *sieve, struct slice *bytes, struct error *err)
{
	const char *first = bytes->data;

	while (bytes->length && !sieve->inflater) {
		if (sieve->offset < sieve->next_header)
			take_data(sieve, bytes);
		else if (read_header(sieve, bytes, err) < 0)
			return -1;
	}
	return keep(sieve, (struct slice){first, (size_t)(bytes->data - first)}, err);
}

/*
 * Bytes that run ahead of their inflater are written twice. That pays only for as long a lead as
 * the rest of the archive can use, whose unpacking waits for this member to pass.
 */
static bool is_worth_running_ahead(const struct sieve *sieve)
{
	return (sieve->next_header - sieve->offset) / SMALL_FILES_COST <
	       sieve->size - sieve->sifted;
}

static int pass_large(struct sieve *sieve, struct slice *bytes, struct error *err)
{
	const struct slice piece = take_data(sieve, bytes);

	if ((sieve->offset > tail_of(sieve) && keep(sieve, piece, err) < 0) ||
	    inflater_give(sieve->inflater, piece, is_worth_running_ahead(sieve), err) < 0)
		return -1;
	if (sieve->offset == sieve->next_header)
		sieve->inflater = NULL;
	return 0;
}

int sieve_pour(struct sieve *sieve, int64_t offset, struct slice bytes, struct error *err)
{
	if (offset != sieve->offset || sieve->size <= SIEVE_LEAST_MEMBER_BYTES)
		sieve_stand_aside(sieve);
	if (sieve->state == ASIDE || !bytes.length)
		return 0;
	if (sieve->state == AWAITING && begin(sieve, err) < 0)
		return -1;
	while (bytes.length)
		if ((sieve->inflater ? pass_large : pass_small)(sieve, &bytes, err) < 0)
			return -1;
	if (!sieve->holes.count && sieve->next_header > sieve->size - SIEVE_LEAST_MEMBER_BYTES)
		sieve_stand_aside(sieve);
	return sieve->holes.count > 0;
}

int sieve_finish(struct sieve *sieve, struct error *err)
{
	/* An inflater that lacks bytes would wait for ever. */
	if (sieve->offset != sieve->size || !sieve->holes.count)
		sieve_stand_aside(sieve);
	if (sieve->state != POURING)
		return 0;
	/* NFS reports a full disk only when a descriptor is closed. */
	if (close(fcntl(sieve->residue, F_DUPFD_CLOEXEC, 0)) < 0)
		return error_errno(err, "cannot write in '%s'", sieve->folder);
	return 1;
}

int sieve_wait(struct sieve *sieve, struct error *err)
{
	return collect(sieve, true, err);
}

static int compare_stretches(const void *a, const void *b)
{
	const struct hole *left = a, *right = b;

	return (left->start >= right->end) - (left->end <= right->start);
}

static struct hole *find_hole(const struct sieve *sieve, int64_t offset, size_t length)
{
	const struct hole key = {.start = offset, .end = offset + (int64_t)length};

	return bsearch(&key, sieve->holes.items, sieve->holes.count, sizeof(key),
		       compare_stretches);
}

static int read_residue(void *context, int64_t offset, size_t length, void *buffer,
			struct error *err)
{
	const struct sieve *sieve = context;

	if (find_hole(sieve, offset, length))
		return error_input(err, "its directory and its members' headers disagree");
	if (fd_read_at(sieve->residue, offset, length, buffer) != (ssize_t)length)
		return error_errno(err, "cannot read in '%s'", sieve->folder);
	return 0;
}

struct zip_source sieve_residue(struct sieve *sieve)
{
	return (struct zip_source){read_residue, sieve, sieve->size};
}

int64_t sieve_bytes(const struct sieve *sieve)
{
	return sieve ? sieve->written : 0;
}

static bool describe_the_same(const struct zip_entry *a, const struct zip_entry *b)
{
	return a->method == b->method && a->crc == b->crc && a->size == b->size &&
	       a->compressed_size == b->compressed_size;
}

const struct inflated *sieve_take(struct sieve *sieve, const struct zip_entry *entry,
				  int64_t offset)
{
	struct hole *hole = find_hole(sieve, offset, 1);

	if (!hole || hole->start != offset || !describe_the_same(&hole->member->entry, entry) ||
	    atomic_exchange(&hole->is_taken, true))
		return NULL;
	return hole->member;
}
