#include "env/transaction.h"

#include "base/cancel.h"
#include "base/disk.h"
#include "base/file.h"
#include "env/carry.h"
#include "env/intact.h"
#include "env/replaced.h"
#include "env/swap.h"
#include "store/store.h"

struct env_transaction {
	struct arena *arena;
	const struct reporter *reporter;
	struct swap swap;
	struct state old;
	const char *lock_file;
	bool undoes_edits;

	/* From env_compare(). */
	struct target target;
	struct parcel *scaffold;
	struct map wanted;  /* ids */
	struct map staying; /* id to the old state's parcel */

	struct survivors survivors; /* from env_stage() */
};

static void end(void *object)
{
	struct swap *swap = object;

	/* This command has failed, whatever another has done to the tied file. */
	if (swap->lock >= 0 && path_exists(swap->tie))
		unlink(swap->tie);
	swap_close(swap);
}

static int read_prefix(struct env_transaction *transaction, struct error *err)
{
	struct arena *arena = transaction->arena;
	const char *prefix = transaction->swap.prefix;
	struct strings names;

	if (env_is_prefix(prefix))
		return state_read(arena, prefix, &transaction->old, err);
	if (strchr(prefix, ':'))
		report_warning(transaction->reporter, "awkward-prefix",
			       "the prefix '%s' has a ':' in its path, so it cannot stand on PATH; "
			       "call its programs by their paths",
			       prefix);
	if (path_exists(prefix) && !path_is_folder(prefix))
		return error_input(err, "the prefix '%s' is not a folder", prefix);
	if (folder_list(arena, prefix, &names, err) < 0)
		return -1;
	if (!names.count)
		return 0;
	error_set(err, STATUS_USAGE, CAUSE_FOREIGN_PREFIX,
		  "'%s' is not empty, and envd did not create it", prefix);
	return error_advice(err, "Choose another folder with --prefix, or move this one away.");
}

int env_begin(struct arena *arena, const char *prefix, const struct reporter *reporter,
	      struct env_transaction **out, struct error *err)
{
	struct env_transaction *transaction = NEW(arena, struct env_transaction);

	transaction->arena = arena;
	transaction->reporter = reporter;
	if (swap_open(arena, &transaction->swap, prefix, reporter, err) < 0 ||
	    read_prefix(transaction, err) < 0) {
		swap_close(&transaction->swap);
		return -1;
	}
	transaction->lock_file = transaction->old.lock_file;
	arena_defer(arena, end, &transaction->swap);
	*out = transaction;
	return 0;
}

const char *env_prefix(const struct env_transaction *transaction)
{
	return transaction->swap.prefix;
}

const char *env_lock_file(const struct env_transaction *transaction)
{
	return transaction->lock_file;
}

void env_adopt_lock_file(struct env_transaction *transaction, const char *path)
{
	transaction->lock_file = path_absolute(transaction->arena, path);
}

static bool stays_listed(const struct env_transaction *transaction, const struct parcel *parcel)
{
	return map_get(&transaction->wanted, parcel->id) &&
	       !map_get(&transaction->old.unlisted, parcel->id);
}

/* When a parcel that hid one of its files leaves, linking it again restores that. */
static bool has_file_to_uncover(const struct env_transaction *transaction,
				const struct parcel *parcel)
{
	VEC_EACH(path, &parcel->hidden) {
		const struct parcel *owner = map_get(&transaction->old.owners, *path);

		if (!owner || !map_get(&transaction->wanted, owner->id))
			return true;
	}
	return false;
}

/* For a parcel that is wanted. The scaffold comes from no archive. */
static bool is_doubted(const struct env_transaction *transaction, const struct parcel *parcel)
{
	const struct env_package *package = map_get(&transaction->wanted, parcel->id);

	return !text_equal(parcel->id, transaction->scaffold->id) && package->doubted_until &&
	       parcel->files.count && parcel->files.items[0].mtime < package->doubted_until;
}

/* The parcels that can stay, if their files are still there. */
static struct parcels still_fitting(struct env_transaction *transaction)
{
	struct state *old = &transaction->old;
	const struct target *target = &transaction->target;
	struct parcels fitting = {0};
	bool any_leaves = false;

	/* After a move, shebangs and placeholders name the wrong place. */
	if (!text_equal(old->prefix, target->prefix))
		return fitting;
	VEC_EACH(parcel, &old->parcels)
		any_leaves |= !stays_listed(transaction, *parcel);
	if (any_leaves)
		state_index(transaction->arena, old);
	VEC_EACH(parcel, &old->parcels)
		if (stays_listed(transaction, *parcel) && !is_doubted(transaction, *parcel) &&
		    (!(*parcel)->follows_python ||
		     text_equal(old->python_version, target->python_version)) &&
		    !(any_leaves && has_file_to_uncover(transaction, *parcel)))
			VEC_PUSH(transaction->arena, &fitting, *parcel);
	return fitting;
}

void env_undo_edits(struct env_transaction *transaction)
{
	transaction->undoes_edits = true;
}

void env_compare(struct env_transaction *transaction, const struct env_spec *spec)
{
	struct arena *arena = transaction->arena;
	struct parcels staying;

	transaction->target =
		target_of(arena, transaction->swap.prefix, spec, transaction->reporter);
	transaction->scaffold = scaffold_plan(&transaction->target, spec);
	transaction->wanted = transaction->staying = (struct map){0};
	map_put(arena, &transaction->wanted, transaction->scaffold->id, transaction->scaffold);
	VEC_EACH(package, &spec->packages)
		map_put(arena, &transaction->wanted, package->id, package);
	staying = still_fitting(transaction);
	staying = parcels_intact(arena, transaction->target.prefix, transaction->old.filled,
				 &staying, transaction->undoes_edits);
	VEC_EACH(parcel, &staying)
		map_put(arena, &transaction->staying, (*parcel)->id, *parcel);
}

bool env_has(const struct env_transaction *transaction, const char *id)
{
	return map_get(&transaction->staying, id) != NULL;
}

bool env_is_current(const struct env_transaction *transaction, const char *lock_text)
{
	const char *installed;

	return transaction->old.is_protected &&
	       text_equal(transaction->old.lock_file, transaction->lock_file) &&
	       transaction->staying.count == transaction->wanted.count &&
	       transaction->staying.count == transaction->old.parcels.count &&
	       env_read_lock(transaction->arena, transaction->swap.prefix, ENV_LOCK_CURRENT,
			     &installed, IGNORE_ERROR) == 0 &&
	       text_equal(installed, lock_text);
}

static int gather_parcels(const struct env_transaction *transaction, const struct env_spec *spec,
			  struct parcels *out, struct error *err)
{
	struct parcel *parcel = map_get(&transaction->staying, transaction->scaffold->id);

	VEC_PUSH(transaction->arena, out, parcel ? parcel : transaction->scaffold);
	VEC_EACH(package, &spec->packages) {
		parcel = map_get(&transaction->staying, package->id);
		if (!parcel && parcel_plan(&transaction->target, package, &parcel, err) < 0)
			return -1;
		VEC_PUSH(transaction->arena, out, parcel);
	}
	return 0;
}

/* What can be neither linked nor reflinked. */
static int64_t least_bytes_written(const struct parcels *parcels, const char *folder)
{
	int64_t bytes = 0;

	VEC_EACH(parcel, parcels) {
		const struct store_entry *entry = (*parcel)->entry;
		const bool can_link = entry && disk_is_same(entry->tree, folder);

		VEC_EACH(item, &(*parcel)->items)
			if (item->kind == ITEM_TEXT)
				bytes += (int64_t)item->content.length;
			else if (item->kind == ITEM_STORED && (item->placeholder || !can_link))
				bytes += item->source->size;
	}
	return bytes;
}

/* Someone may have deleted a file since env_compare(). */
static bool lost_none(const struct env_transaction *transaction, const struct parcels *parcels)
{
	struct arena *arena = transaction->arena;
	struct parcels carried = {0};

	VEC_EACH(parcel, parcels)
		if (env_has(transaction, (*parcel)->id))
			VEC_PUSH(arena, &carried, *parcel);
	return parcels_intact(arena, transaction->swap.new, (struct period){0}, &carried, false)
		       .count == carried.count;
}

int env_stage(struct env_transaction *transaction, const struct env_spec *spec,
	      const char *lock_text, struct error *err)
{
	const struct target *target = &transaction->target;
	const char *folder = transaction->swap.new;
	struct survivors *survivors = &transaction->survivors;
	struct parcels parcels = {0};
	struct claims claims;

	if (!transaction->scaffold)
		env_compare(transaction, spec);
	state_index(transaction->arena, &transaction->old);
	if (gather_parcels(transaction, spec, &parcels, err) < 0 ||
	    parcels_claim(transaction->arena, &parcels, &claims, err) < 0 ||
	    require_free_space(target->prefix, least_bytes_written(&parcels, folder),
			       "the packages", err) < 0)
		return -1;
	if (path_exists(target->prefix) && carry_survivors(target, &transaction->old, &parcels,
							   &claims, folder, survivors, err) < 0)
		return -1;
	if (parcels_place(target, &parcels, &claims, folder, err) < 0)
		return -1;
	if (!transaction->old.is_protected)
		replaced_drop_remnants(folder, survivors->saved_folder, &survivors->saved);
	replaced_warn(target->reporter, target->prefix, survivors->saved_folder, &survivors->saved);
	if (state_write(target, &parcels, lock_text, transaction->lock_file, folder, err) < 0)
		return -1;
	return lost_none(transaction, &parcels) ? state_write_filled(folder, err) : 0;
}

int env_commit(struct env_transaction *transaction, struct error *err)
{
	return cancel_check(err) < 0
		       ? -1
		       : swap_commit(&transaction->swap, &transaction->survivors.carried, err);
}

int env_revert(struct env_transaction *transaction, struct error *err)
{
	if (swap_settle(&transaction->swap, err) < 0)
		return -1;
	transaction->old = (struct state){0};
	transaction->scaffold = NULL;
	transaction->survivors = (struct survivors){0};
	return read_prefix(transaction, err);
}

int env_tie(struct env_transaction *transaction, const char *path, struct error *err)
{
	return swap_tie(&transaction->swap, path_absolute(transaction->arena, path), err);
}

int env_keep(struct env_transaction *transaction, struct error *err)
{
	if (swap_keep(&transaction->swap, err) < 0)
		return -1;
	swap_close(&transaction->swap);
	return 0;
}
