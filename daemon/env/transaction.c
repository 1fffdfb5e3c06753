#include "env/transaction.h"

#include <fcntl.h>

#include "base/error.h"
#include "base/file.h"
#include "env/state.h"
#include "env/swap.h"
#include "env/user_files.h"
#include "store/store.h"

struct env_transaction {
	struct arena *arena;
	struct swap swap;
	struct state old;
	const char *lock_file;
	bool keeps_previous_lock;
	bool undoes_edits;

	/* From env_compare(). */
	struct target target;
	struct fileset *venv;
	struct map wanted;  /* ids */
	struct map staying; /* id to the old state's fileset */

	/* From env_stage(). */
	struct path_owners owners;
	struct carried_over kept;
	int64_t filled_since; /* -1 if a package that stays has lost a file */
};

static void end(void *object)
{
	struct swap *swap = object;

	/* This command has failed, so undo its change even if another has written the tied file. */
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
		report_warning(transaction->swap.reporter, "awkward-prefix",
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

void env_keep_previous_lock(struct env_transaction *transaction)
{
	transaction->keeps_previous_lock = true;
}

void env_adopt_lock_file(struct env_transaction *transaction, const char *path)
{
	transaction->lock_file = path_absolute(transaction->arena, path);
}

static bool stays_listed(const struct env_transaction *transaction, const struct fileset *fileset)
{
	return map_get(&transaction->wanted, fileset->id) &&
	       !map_get(&transaction->old.unlisted, fileset->id);
}

/* When a fileset that hid one of its files leaves, linking it again restores that. */
static bool has_hidden_file_to_restore(const struct env_transaction *transaction,
				       const struct fileset *fileset)
{
	VEC_EACH(path, &fileset->hidden) {
		const struct fileset *owner = map_get(&transaction->old.owners, *path);

		if (!owner || !map_get(&transaction->wanted, owner->id))
			return true;
	}
	return false;
}

/* For a fileset that is wanted. The venv's own files come from no archive. */
static bool may_be_repacked(const struct env_transaction *transaction,
			    const struct fileset *fileset)
{
	const struct env_package *package = map_get(&transaction->wanted, fileset->id);

	return !text_equal(fileset->id, transaction->venv->id) && package->repacked_until &&
	       fileset->files.count && fileset->files.items[0].mtime < package->repacked_until;
}

/* The filesets that can stay, if their files are still there. */
static struct filesets still_fitting(struct env_transaction *transaction)
{
	struct state *old = &transaction->old;
	const struct target *target = &transaction->target;
	struct filesets fitting = {0};
	bool any_leaves = false;

	/* After a move, shebangs and placeholders name the wrong place. */
	if (!text_equal(old->prefix, target->prefix))
		return fitting;
	VEC_EACH(fileset, &old->filesets)
		any_leaves |= !stays_listed(transaction, *fileset);
	if (any_leaves)
		state_index(transaction->arena, old);
	VEC_EACH(fileset, &old->filesets)
		if (stays_listed(transaction, *fileset) &&
		    !may_be_repacked(transaction, *fileset) &&
		    (!(*fileset)->follows_python ||
		     text_equal(old->python_version, target->python_version)) &&
		    !(any_leaves && has_hidden_file_to_restore(transaction, *fileset)))
			VEC_PUSH(transaction->arena, &fitting, *fileset);
	return fitting;
}

struct outside_changes env_outside_changes(const struct env_transaction *transaction)
{
	return outside_changes_of_state(transaction->arena, transaction->swap.prefix,
					&transaction->old);
}

void env_undo_edits(struct env_transaction *transaction)
{
	transaction->undoes_edits = true;
}

void env_compare(struct env_transaction *transaction, const struct env_spec *spec)
{
	struct arena *arena = transaction->arena;
	struct filesets staying;

	transaction->target =
		target_of(arena, transaction->swap.prefix, spec, transaction->swap.reporter);
	transaction->venv = venv_plan(&transaction->target, spec);
	transaction->wanted = transaction->staying = (struct map){0};
	map_put(arena, &transaction->wanted, transaction->venv->id, transaction->venv);
	VEC_EACH(package, &spec->packages)
		map_put(arena, &transaction->wanted, package->id, package);
	staying = still_fitting(transaction);
	staying = filesets_intact(arena, transaction->target.prefix, transaction->old.filled,
				  &staying, transaction->undoes_edits);
	VEC_EACH(fileset, &staying)
		map_put(arena, &transaction->staying, (*fileset)->id, *fileset);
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
	       transaction->staying.count == transaction->old.filesets.count &&
	       env_read_lock(transaction->arena, transaction->swap.prefix, ENV_LOCK_CURRENT,
			     &installed, IGNORE_ERROR) == 0 &&
	       text_equal(installed, lock_text);
}

/* What can be neither linked nor reflinked. */
static int64_t least_bytes_written(const struct filesets *filesets, const char *folder)
{
	int64_t bytes = 0;

	VEC_EACH(fileset, filesets) {
		const struct store_entry *entry = (*fileset)->entry;
		const bool can_link = entry && disk_is_same(entry->tree, folder);

		VEC_EACH(item, &(*fileset)->items)
			if (item->kind == ITEM_TEXT)
				bytes += (int64_t)item->content.length;
			else if (item->kind == ITEM_STORED && (item->placeholder || !can_link))
				bytes += item->source->size;
	}
	return bytes;
}

/* Someone may have deleted a file since env_compare(). */
static bool has_all_staying_files(const struct env_transaction *transaction,
				  const struct filesets *filesets)
{
	struct arena *arena = transaction->arena;
	struct filesets carried = {0};

	VEC_EACH(fileset, filesets)
		if (env_has(transaction, (*fileset)->id))
			VEC_PUSH(arena, &carried, *fileset);
	return filesets_intact(arena, transaction->swap.new, (struct period){0}, &carried, false)
		       .count == carried.count;
}

static bool has_same_filesets(const struct env_transaction *transaction,
			      const struct filesets *filesets)
{
	VEC_EACH(fileset, filesets)
		if (!env_has(transaction, (*fileset)->id))
			return false;
	return filesets->count == transaction->old.filesets.count;
}

int env_stage(struct env_transaction *transaction, const struct env_spec *spec,
	      const char *lock_text, struct error *err)
{
	const struct target *target = &transaction->target;
	const char *folder = transaction->swap.new;
	struct carried_over *kept = &transaction->kept;
	struct filesets filesets = {0};
	struct path_owners *owners = &transaction->owners;

	if (!transaction->venv)
		env_compare(transaction, spec);
	state_index(transaction->arena, &transaction->old);
	if (filesets_gather(target, spec, transaction->venv, &transaction->staying, &filesets,
			    err) < 0 ||
	    filesets_assign_paths(target, &filesets, owners, err) < 0 ||
	    require_free_space(target->prefix, least_bytes_written(&filesets, folder),
			       "the packages", err) < 0)
		return -1;
	if (path_exists(target->prefix) &&
	    carry_over(target, &transaction->old, &filesets, owners, folder, kept, err) < 0)
		return -1;
	if (filesets_place(target, &filesets, owners, folder, err) < 0)
		return -1;
	if (!transaction->old.is_protected)
		replaced_drop_remnants(folder, kept->saved_folder, &kept->saved);
	replaced_warn(target->reporter, target->prefix, kept->saved_folder, &kept->saved);
	transaction->filled_since =
		has_all_staying_files(transaction, &filesets)
			? state_folder_changed_at(AT_FDCWD, transaction->swap.work)
			: -1;
	if (!(transaction->keeps_previous_lock && has_same_filesets(transaction, &filesets)) &&
	    state_save_previous_lock(folder, lock_text, err) < 0)
		return -1;
	return state_write(target, &filesets, lock_text, transaction->lock_file, folder, err);
}

const char *env_work_folder(const struct env_transaction *transaction)
{
	return transaction->swap.work;
}

void env_add_bytecode(const struct env_transaction *transaction, const char *id, const char *source,
		      struct slice bytecode)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const struct map *owners = &transaction->owners.files;
	const struct fileset *owner = map_get(owners, source);
	const char *path = env_bytecode_path(scratch, source, transaction->target.python_version);

	if (owner && text_equal(owner->id, id))
		bytecode_place(path_join(scratch, transaction->swap.new, path), bytecode,
			       map_get(owners, path));
}

int env_commit(struct env_transaction *transaction, struct error *err)
{
	if (cancel_check(err) < 0 ||
	    (transaction->filled_since >= 0 &&
	     state_write_filled(transaction->swap.new, transaction->filled_since, err) < 0))
		return -1;
	return swap_commit(&transaction->swap, &transaction->kept.carried, err);
}

int env_revert(struct env_transaction *transaction, struct error *err)
{
	if (swap_finish(&transaction->swap, err) < 0)
		return -1;
	transaction->old = (struct state){0};
	transaction->venv = NULL;
	transaction->kept = (struct carried_over){0};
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
