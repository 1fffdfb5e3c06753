/* When a project's Python code was written, by its git history. */
#include <git2.h>
#include <time.h>

#include "base/error.h"
#include "formats/text/scan.h"
#include "formats/text/units.h"
#include "project/project.h"
#include "sources/git/git_work.h"

enum {
	MOST_COMMITS = 200000,   /* the newest that are listed */
	MOST_COMPARED = 2000,    /* of those, evenly spread, for the median */
	MOST_ENTRIES = 20000000, /* of trees, in all comparisons together */
	DEEPEST_FOLDER = 200,
};

struct commit {
	git_oid id, tree, parent; /* the parent is zero for a first commit */
	int64_t time;             /* on the author's clock */
};

struct commits VEC(struct commit);

struct search {
	git_repository *repository;
	const char *folder; /* the root, from the repository's top */
	size_t entries;
};

static int newest_first(const void *a, const void *b)
{
	return ORDER_OF(((const struct commit *)b)->time, ((const struct commit *)a)->time);
}

static bool is_cancelled(void)
{
	return cancel_check(IGNORE_ERROR) < 0;
}

/*
 * Merges are left out, since what they bring has its own commits. libgit2's own walk is not used
 * because it fails at the missing parents of a shallow clone.
 */
static struct commits list_commits(struct arena *arena, git_repository *repository)
{
	struct VEC(git_oid) pending = {0};
	struct commits commits = {0};
	struct map seen = {0};
	git_oid head;

	if (git_reference_name_to_id(&head, repository, "HEAD") == 0)
		VEC_PUSH(arena, &pending, head);
	for (size_t i = 0; i < pending.count && i < MOST_COMMITS && !is_cancelled(); i++) {
		struct commit listed = {.id = pending.items[i]};
		git_commit *commit;
		git_time when;

		if (git_commit_lookup(&commit, repository, &listed.id) < 0)
			continue;
		when = git_commit_author(commit)->when;
		listed.tree = *git_commit_tree_id(commit);
		for (unsigned n = 0; n < git_commit_parentcount(commit); n++) {
			const char *key;

			listed.parent = *git_commit_parent_id(commit, n);
			key = arena_strdup(arena, git_oid_tostr_s(&listed.parent));
			if (map_add_key(arena, &seen, key))
				VEC_PUSH(arena, &pending, listed.parent);
		}
		/* A clock that was never set, or is set ahead, says nothing. */
		if (git_commit_parentcount(commit) < 2 && when.time > 86400 &&
		    when.time < time(NULL) + 86400) {
			listed.time = when.time + (int64_t)when.offset * 60;
			VEC_PUSH(arena, &commits, listed);
		}
		git_commit_free(commit);
	}
	VEC_SORT(&commits, newest_first);
	return commits;
}

/* NULL for no id, and for a tree that a partial clone lacks. */
static git_tree *open_tree(const struct search *search, const git_oid *id)
{
	git_tree *tree;

	return id && git_tree_lookup(&tree, search->repository, id) == 0 ? tree : NULL;
}

static bool python_differs(struct search *search, const git_oid *a, const git_oid *b, int depth);

/*
 * Whether `tree` has a Python file that differs in `other`, or is not there. `other` may be NULL.
 */
static bool has_other_python(struct search *search, const git_tree *tree, const git_tree *other,
			     bool only_missing, int depth)
{
	for (size_t i = 0; tree && i < git_tree_entrycount(tree); i++) {
		const git_tree_entry *entry = git_tree_entry_byindex(tree, i);
		const char *name = git_tree_entry_name(entry);
		const git_tree_entry *twin;

		if (++search->entries > MOST_ENTRIES)
			return false;
		if (git_tree_entry_type(entry) != GIT_OBJECT_TREE && !text_ends(name, ".py"))
			continue;
		twin = other ? git_tree_entry_byname(other, name) : NULL;
		if (twin && (only_missing ||
			     git_oid_equal(git_tree_entry_id(entry), git_tree_entry_id(twin))))
			continue;
		if (git_tree_entry_type(entry) != GIT_OBJECT_TREE ||
		    python_differs(search, git_tree_entry_id(entry),
				   twin ? git_tree_entry_id(twin) : NULL, depth + 1))
			return true;
	}
	return false;
}

/*
 * libgit2's diff would walk every folder, where this skips those with equal ids. It reads only
 * trees, so it works in a clone without its old files. A clone without its old trees shows no
 * difference. Either id may be NULL.
 */
static bool python_differs(struct search *search, const git_oid *a, const git_oid *b, int depth)
{
	git_tree *first, *second;
	bool differs;

	if (depth > DEEPEST_FOLDER || (a && b && git_oid_equal(a, b)))
		return false;
	first = open_tree(search, a);
	second = open_tree(search, b);
	differs = !a == !first && !b == !second &&
		  (has_other_python(search, first, second, false, depth) ||
		   has_other_python(search, second, first, true, depth));
	git_tree_free(first);
	git_tree_free(second);
	return differs;
}

/* Turns the id of a commit's tree into that of the root's folder; NULL if it has none. */
static const git_oid *descend(const struct search *search, git_oid *id)
{
	git_tree *tree = *search->folder ? open_tree(search, id) : NULL;
	git_tree_entry *entry = NULL;
	const bool is_absent = tree && git_tree_entry_bypath(&entry, tree, search->folder) < 0;

	if (entry)
		*id = *git_tree_entry_id(entry);
	git_tree_entry_free(entry);
	git_tree_free(tree);
	return is_absent ? NULL : id;
}

/* This asks HEAD and not the index, since a tree that was exported beside its .git has no index. */
static bool is_committed(struct arena *arena, const struct search *search)
{
	git_object *folder;

	if (git_revparse_single(&folder, search->repository,
				arena_printf(arena, "HEAD:%s", search->folder)) < 0)
		return false;
	git_object_free(folder);
	return true;
}

static bool touches_python(struct search *search, const struct commit *commit)
{
	git_oid after = commit->tree, before;
	git_commit *parent = NULL;
	const bool has_parent =
		!git_oid_is_zero(&commit->parent) &&
		git_commit_lookup(&parent, search->repository, &commit->parent) == 0;

	if (has_parent)
		before = *git_commit_tree_id(parent);
	git_commit_free(parent);
	return !is_cancelled() && python_differs(search, descend(search, &after),
						 has_parent ? descend(search, &before) : NULL, 0);
}

struct project_history project_history_read(struct arena *arena, const char *root)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const struct git_work *work = git_work_find(scratch, root);
	struct project_history history = {0};
	struct commits commits, touching = {0};
	struct search search;
	size_t sampled;

	if (!work)
		return history;
	search = (struct search){git_work_repository(work), git_work_relative(work, root), 0};
	if (!is_committed(scratch, &search))
		return history;
	history.is_shallow = git_repository_is_shallow(search.repository) == 1;
	commits = list_commits(scratch, search.repository);
	sampled = commits.count < MOST_COMPARED ? commits.count : MOST_COMPARED;
	for (size_t i = 0; i < sampled && !history.latest; i++)
		if (touches_python(&search, &commits.items[i]))
			history.latest = timestamp_date(arena, commits.items[i].time);
	for (size_t i = 0; i < sampled && !(history.is_shallow && history.latest); i++) {
		const struct commit *commit = &commits.items[i * commits.count / sampled];

		if (touches_python(&search, commit))
			VEC_PUSH(scratch, &touching, *commit);
	}
	if (touching.count && !history.latest)
		history.latest = timestamp_date(arena, touching.items[0].time);
	if (touching.count && !history.is_shallow)
		history.median =
			timestamp_date(arena, touching.items[(touching.count - 1) / 2].time);
	return history;
}
