/*
 * Many sources ask git for their version, and a build works on a copy. So the copy gets a .git of
 * its own, which borrows the objects of the real repository and can never write to it.
 */
#include "sources/git/cache.h"

#include "base/file.h"

struct tag_list {
	struct arena *arena;
	struct strings lines;
};

static int add_tag(const char *name, git_oid *id, void *payload)
{
	struct tag_list *tags = payload;

	VEC_PUSH(tags->arena, &tags->lines,
		 arena_printf(tags->arena, "%s %s\n", git_oid_tostr_s(id), name));
	return 0;
}

const char *git_history_text(struct arena *arena, git_repository *repository, const git_oid *head)
{
	struct tag_list tags = {.arena = arena};

	git_tag_foreach(repository, add_tag, &tags);
	strings_sort(&tags.lines);
	return arena_printf(arena, "%s refs/heads/checked-out\n%s", git_oid_tostr_s(head),
			    strings_join(arena, &tags.lines, ""));
}

static int write_index(git_index *from, const struct strings *may_differ, const char *path,
		       struct error *err)
{
	git_index *index = NULL;
	int result = git_index_open(&index, path);

	for (size_t i = 0; result == 0 && i < git_index_entrycount(from); i++) {
		git_index_entry entry = *git_index_get_byindex(from, i);

		if (!strings_contain(may_differ, entry.path))
			entry.flags |= GIT_INDEX_ENTRY_VALID;
		result = git_index_add(index, &entry);
	}
	if (result == 0)
		result = git_index_write(index);
	git_index_free(index);
	return result == 0
		       ? 0
		       : error_set(err, STATUS_LOCAL, CAUSE_LOCAL_FAULT, "cannot write '%s'", path);
}

int git_folder_write(git_repository *repository, const git_oid *head, git_index *index,
		     const struct strings *may_differ, const char *git_folder, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const char *real = git_repository_commondir(repository);
	const char *shallow = path_join(scratch, real, "shallow");
	const char *files[][2] = {
		{"HEAD", arena_printf(scratch, "%s\n", git_oid_tostr_s(head))},
		{"packed-refs", git_history_text(scratch, repository, head)},
		{"objects/info/alternates", arena_printf(scratch, "%sobjects\n", real)},
	};

	for (size_t i = 0; i < COUNT_OF(files); i++)
		if (file_write(path_join(scratch, git_folder, files[i][0]), slice_of(files[i][1]),
			       0666, err) < 0)
			return -1;
	if (folder_make(path_join(scratch, git_folder, "refs"), err) < 0 ||
	    (path_exists(shallow) &&
	     file_copy(shallow, path_join(scratch, git_folder, "shallow"), 0666, err) < 0))
		return -1;
	return write_index(index, may_differ, path_join(scratch, git_folder, "index"), err);
}
