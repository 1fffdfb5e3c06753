/* A commit and its history as a packfile, for the lab's cache or for a new repository. */
#include <fcntl.h>
#include <git2/sys/odb_backend.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/file.h"
#include "net/cache_client.h"
#include "sources/git/cache.h"
#include "sources/git/git_source.h"

static const int64_t pack_limit = (int64_t)16 << 30;

static void free_builder(void *builder)
{
	git_packbuilder_free(builder);
}

/* Fails where the repository lacks a commit or a tree of that history. */
static bool collect_history(struct arena *arena, git_repository *repository, const git_oid *commit,
			    git_packbuilder **out)
{
	git_revwalk *walk = NULL;
	bool whole;

	if (git_packbuilder_new(out, repository) < 0)
		return false;
	arena_defer(arena, free_builder, *out);
	whole = git_revwalk_new(&walk, repository) == 0 && git_revwalk_push(walk, commit) == 0 &&
		git_packbuilder_insert_walk(*out, walk) == 0;
	git_revwalk_free(walk);
	return whole;
}

struct pack_file {
	int fd;
	const char *path;
	struct error *err;
	bool failed;
};

static int write_piece(void *data, size_t size, void *payload)
{
	struct pack_file *file = payload;

	file->failed = cancel_check(file->err) < 0 ||
		       (fd_write_all(file->fd, data, size) < 0 &&
			error_errno(file->err, "cannot write '%s'", file->path) < 0);
	return file->failed ? GIT_EUSER : 0;
}

int git_source_pack(struct http *http, const char *url, const char *commit, const char *path,
		    struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
	struct pack_file file = {fd, path, err, false};
	git_packbuilder *builder;
	struct git_cache cache;
	git_oid id;

	if (fd < 0)
		return error_errno(err, "cannot create '%s'", path);
	if (git_cache_open_unheld(scratch, http, url, &cache, err) < 0 ||
	    git_cache_find(&cache, commit, &id, err) < 0)
		return -1;
	if (collect_history(scratch, cache.repository, &id, &builder) &&
	    git_packbuilder_foreach(builder, write_piece, &file) == 0)
		return 0;
	return file.failed ? -1 : git_cache_failed(&cache, err);
}

static bool set_checked_out(git_repository *repository, const git_oid *id)
{
	git_commit *commit = NULL;
	git_index *index = NULL;
	git_tree *tree = NULL;
	const bool is_set = git_commit_lookup(&commit, repository, id) == 0 &&
			    git_commit_tree(&tree, commit) == 0 &&
			    git_repository_index(&index, repository) == 0 &&
			    git_index_read_tree(index, tree) == 0 && git_index_write(index) == 0 &&
			    git_repository_set_head_detached(repository, id) == 0;

	git_index_free(index);
	git_tree_free(tree);
	git_commit_free(commit);
	return is_set;
}

static bool set_origin(git_repository *repository, const char *url)
{
	git_config *config = NULL;
	const bool is_set = git_repository_config(&config, repository) == 0 &&
			    git_config_set_string(config, "remote.origin.url", url) == 0 &&
			    git_config_set_string(config, "remote.origin.fetch",
						  "+refs/heads/*:refs/remotes/origin/*") == 0;

	git_config_free(config);
	return is_set;
}

int git_cache_write_repository(const struct git_cache *cache, const git_oid *commit,
			       const char *folder, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const char *packs = path_join(scratch, folder, ".git/objects/pack");
	git_repository *repository = NULL;
	git_packbuilder *builder;
	int result = 0;

	if (git_repository_init(&repository, folder, false) < 0 ||
	    !collect_history(scratch, cache->repository, commit, &builder) ||
	    git_packbuilder_write(builder, packs, 0, NULL, NULL) < 0 ||
	    !set_checked_out(repository, commit) || !set_origin(repository, cache->name))
		result = git_cache_failed(cache, err);
	git_repository_free(repository);
	return result;
}

static bool read_id(const char *path, size_t from_end, git_oid *out)
{
	AUTO_CLOSE const int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct stat status;

	return fd >= 0 && fstat(fd, &status) == 0 &&
	       fd_read_at(fd, status.st_size - (int64_t)from_end, sizeof(out->id), out->id) ==
		       sizeof(out->id) &&
	       !git_oid_is_zero(out);
}

/* A pack ends in its checksum. Its index ends in the same checksum, followed by the index's own. */
bool git_packs_are_whole(const char *repository)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const char *folder = path_join(scratch, repository, "objects/pack");
	const struct strings names = folder_names(scratch, folder);
	git_oid listed = {0}, found = {0};

	VEC_EACH(name, &names) {
		const char *index = path_join(scratch, folder, *name);
		const int stem = (int)(strlen(index) - strlen("idx"));

		if (text_ends(index, ".idx") &&
		    !(read_id(index, 2 * sizeof(listed.id), &listed) &&
		      read_id(arena_printf(scratch, "%.*spack", stem, index), sizeof(found.id),
			      &found) &&
		      git_oid_equal(&listed, &found)))
			return false;
	}
	return true;
}

struct incoming_pack {
	git_repository *repository;
	git_odb *objects;
	git_odb_writepack *writer;
	git_indexer_progress progress;
	int64_t size;
};

static void release_incoming(void *object)
{
	struct incoming_pack *incoming = object;

	if (incoming->writer)
		incoming->writer->free(incoming->writer);
	git_odb_free(incoming->objects);
	git_repository_free(incoming->repository);
}

static int bad_pack(struct error *err)
{
	return error_set(err, STATUS_SOURCE, CAUSE_HASH_MISMATCH,
			 "its copy of a git commit is damaged or incomplete");
}

static int index_piece(void *context, struct slice bytes, struct error *err)
{
	struct incoming_pack *incoming = context;
	git_odb_writepack *writer = incoming->writer;

	incoming->size += (int64_t)bytes.length;
	if (incoming->size > pack_limit ||
	    writer->append(writer, bytes.data, bytes.length, &incoming->progress) < 0)
		return bad_pack(err);
	return 0;
}

static int discard_piece(void *data, size_t size, void *payload)
{
	(void)data, (void)size, (void)payload;
	return 0;
}

/*
 * Objects are named by their content, so the history is genuine if packing it again finds them all.
 */
static bool is_whole(git_repository *repository, const char *commit)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	git_packbuilder *builder;
	git_oid id;

	return git_oid_fromstr(&id, commit) == 0 &&
	       collect_history(scratch, repository, &id, &builder) &&
	       git_packbuilder_foreach(builder, discard_piece, NULL) == 0;
}

/* git finds a pack by its index, so each index is moved after its pack. */
static int move_packs(struct arena *arena, const char *from, const char *to, struct error *err)
{
	static const char *const suffixes[] = {".pack", ".idx"};
	struct strings names;

	if (folder_list(arena, from, &names, err) < 0)
		return -1;
	for (size_t i = 0; i < COUNT_OF(suffixes); i++)
		VEC_EACH(name, &names)
			if (text_ends(*name, suffixes[i]) &&
			    rename(path_join(arena, from, *name), path_join(arena, to, *name)) < 0)
				return error_errno(err, "cannot write into '%s'", to);
	return 0;
}

/* The pack is tried in a repository of its own, so that a bad one leaves no trace. */
static int download_pack(const struct git_cache *cache, const char *commit, struct error *err)
{
	AUTO_ARENA struct arena *arena = arena_new();
	const char *home = git_repository_path(cache->repository), *trial;
	struct incoming_pack *incoming = NEW(arena, struct incoming_pack);
	struct response response;

	if (folder_make_temporary(arena, path_join(arena, home, "trial-"), &trial, err) < 0)
		return -1;
	arena_defer(arena, release_incoming, incoming);
	if (git_repository_init(&incoming->repository, trial, true) < 0 ||
	    git_repository_odb(&incoming->objects, incoming->repository) < 0 ||
	    git_odb_write_pack(&incoming->writer, incoming->objects, NULL, NULL) < 0)
		return error_set(err, STATUS_LOCAL, CAUSE_LOCAL_FAULT, "cannot create '%s'", trial);
	if (cache_client_ask(arena, cache->http,
			     cache_client_commit_path(arena, cache->url, commit),
			     &(struct transfer){.receive = index_piece, .context = incoming},
			     &response, err) < 0)
		return -1;
	if (response.status != HTTP_OK)
		return 0;
	if (incoming->writer->commit(incoming->writer, &incoming->progress) < 0 ||
	    !is_whole(incoming->repository, commit))
		return bad_pack(err);
	return move_packs(arena, path_join(arena, trial, "objects/pack"),
			  path_join(arena, home, "objects/pack"), err) < 0
		       ? -1
		       : 1;
}

bool git_cache_take_from_lab(struct git_cache *cache, const char *commit)
{
	struct error why;
	const int served = cache_client_serves_repository(cache->http, cache->url, &why);
	const int taken = served > 0 ? download_pack(cache, commit, &why) : served;

	/* A cancel or a local fault shows again in the fetch from upstream. */
	if (taken < 0)
		cache_client_give_up(cache->http, &why);
	return taken > 0;
}
