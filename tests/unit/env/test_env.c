#include <fcntl.h>
#include <linux/capability.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "env/transaction.h"
#include "store/archives.h"
#include "store/store.h"

#define SITE "lib/python3.9/site-packages/"
#define PLACEHOLDER                                                                                \
	"/build/placehold_placehold_placehold_placehold_placehold_placehold_placehold_placehold"
#define PACKAGES(...) ((const struct env_package[]){__VA_ARGS__, {0}})

/* Stand-ins for filesystems that cannot be had here, and for a kill between two renames. */
static struct {
	bool no_exchange;
	const char *immovable;
	int renames_before_death; /* 0 for never */
} filesystem;

enum {
	KILLED = 9
};

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's names are reserved
int renameat2(int from_folder, const char *from, int to_folder, const char *to, unsigned flags)
{
	int result;

	if ((flags && filesystem.no_exchange) || text_equal(from, filesystem.immovable)) {
		errno = flags ? EINVAL : EXDEV;
		if (!flags)
			filesystem.immovable = NULL; /* its successor is an ordinary folder */
		return -1;
	}
	result = (int)syscall(SYS_renameat2, from_folder, from, to_folder, to, flags);
	if (filesystem.renames_before_death && --filesystem.renames_before_death == 0)
		_exit(KILLED);
	return result;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): as above
int rename(const char *from, const char *to)
{
	return renameat2(AT_FDCWD, from, AT_FDCWD, to, 0);
}

struct world {
	struct arena *arena;
	struct store store;
	const char *parent, *prefix, *python_version;
	struct buffer said;
	struct reporter reporter;
	struct error err;
	bool was_current;
	size_t entries_needed;
};

static void listen(void *said, const struct event *event)
{
	buffer_printf(said, "%s\n", event->text);
}

static struct world *new_world(void **state)
{
	struct arena *arena = *state;
	struct world *world = NEW(arena, struct world);

	*world = (struct world){.arena = arena,
				.store = {.home = scratch_folder(arena)},
				.parent = path_absolute(arena, scratch_folder(arena)),
				.python_version = "3.9",
				.said = {.arena = arena},
				.reporter = {listen, &world->said}};
	world->prefix = path_join(arena, world->parent, "env");
	return world;
}

static struct env_package package_of(struct world *world, enum env_package_kind kind,
				     const char *name, const char *version,
				     const struct member *members)
{
	const char *path =
		make_archive(world->arena, kind == ENV_WHEEL ? "a.whl" : "a.tar.bz2", members);
	const struct store_entry *entry;

	assert_ok(store_add_file(world->arena, &world->store, path, &entry, &world->err),
		  &world->err);
	return (struct env_package){name, version, entry->sha256, kind, entry, 0};
}

#define WHEEL(world, name, version, ...)                                                           \
	package_of(world, ENV_WHEEL, name, version,                                                \
		   MEMBERS(FILE_OF(name "-" version ".dist-info/WHEEL", "Wheel-Version: 1.0\n"),   \
			   FILE_OF(name "-" version ".dist-info/METADATA", "Name: " name "\n"),    \
			   __VA_ARGS__))
#define CONDA(world, name, version, ...)                                                           \
	package_of(world, ENV_CONDA, name, version, MEMBERS(__VA_ARGS__))

/* Withholds the entries that the transaction says it does not need. */
static int stage(struct world *world, struct arena *arena, const char *lock,
		 const struct env_package *packages, struct env_transaction **out)
{
	struct env_spec spec = {.python_version = world->python_version,
				.base_python = "/opt/py/python3"};

	for (; packages->name; packages++)
		VEC_PUSH(arena, &spec.packages, *packages);
	if (env_begin(arena, world->prefix, &world->reporter, out, &world->err) < 0)
		return -1;
	env_compare(*out, &spec);
	world->was_current = env_is_current(*out, lock);
	world->entries_needed = 0;
	VEC_EACH(package, &spec.packages) {
		if (env_has(*out, package->id))
			package->entry = NULL;
		world->entries_needed += package->entry != NULL;
	}
	return env_stage(*out, &spec, lock, &world->err);
}

static int commit(struct world *world, struct arena *arena, const char *lock,
		  const struct env_package *packages, struct env_transaction **out)
{
	return stage(world, arena, lock, packages, out) < 0 ? -1 : env_commit(*out, &world->err);
}

static int try_install(struct world *world, const char *lock, const struct env_package *packages)
{
	AUTO_ARENA struct arena *arena = arena_new();
	struct env_transaction *transaction;

	if (commit(world, arena, lock, packages, &transaction) < 0)
		return -1;
	return env_keep(transaction, &world->err);
}

static void install(struct world *world, const char *lock, const struct env_package *packages)
{
	assert_ok(try_install(world, lock, packages), &world->err);
}

static const char *at(const struct world *world, const char *path)
{
	return path_join(world->arena, world->prefix, path);
}

#define assert_file(world, path, text)                                                             \
	assert_string_equal(file_text((world)->arena, at(world, path)), text)
#define assert_names(world, folder, names)                                                         \
	assert_string_equal(names_in((world)->arena, folder), names)

static const char *lock_of(struct world *world, enum env_lock which)
{
	const char *text;

	assert_ok(env_read_lock(world->arena, world->prefix, which, &text, &world->err),
		  &world->err);
	return text ? text : "none";
}

static bool shares_inode(const struct world *world, const struct env_package *package,
			 const char *path)
{
	struct stat stored, placed;

	assert_int_equal(stat(path_join(world->arena, package->entry->tree, path), &stored), 0);
	assert_int_equal(stat(path_join(world->arena, at(world, SITE), path), &placed), 0);
	return stored.st_ino == placed.st_ino;
}

static void an_upgrade_keeps_what_people_added(void **state)
{
	struct world *world = new_world(state);
	const struct env_package a1 =
		WHEEL(world, "a", "1", FILE_OF("a/old/x.py", "1"), FILE_OF("a/y.py", "1"));
	const struct env_package a2 =
		WHEEL(world, "a", "2", FILE_OF("a/y.py", "2"), FILE_OF("a/z.py", "2"));
	const struct env_package b = WHEEL(world, "b", "1", FILE_OF("b.py", "b"));

	install(world, "one", PACKAGES(a1, b));
	assert_false(shares_inode(world, &b, "b.py"));
	put_file(world->arena, world->prefix, SITE "a/old/__pycache__/x.cpython-39.pyc", "");
	put_file(world->arena, world->prefix, SITE "a/y.py", "edited");
	put_file(world->arena, world->prefix, SITE "a/z.py/mine", "in the way");
	put_file(world->arena, world->prefix, SITE "b.py", "edited too");
	put_file(world->arena, world->prefix, "notes", "mine");
	assert_int_equal(mkdir(at(world, "empty"), 0700), 0);
	install(world, "two", PACKAGES(a2, b));
	assert_int_equal(world->entries_needed, 1);
	assert_names(world, at(world, SITE), "a a-2.dist-info b-1.dist-info b.py");
	assert_names(world, at(world, SITE "a"), "y.py z.py");
	assert_file(world, SITE "a/y.py", "2");
	assert_file(world, SITE "b.py", "edited too");
	assert_file(world, "notes", "mine");
	assert_true(path_is_folder(at(world, "empty")));
	assert_file(world, ".envd/replaced/1/" SITE "a/y.py", "edited");
	assert_file(world, ".envd/replaced/1/" SITE "a/z.py/mine", "in the way");
	assert_contains(buffer_text(&world->said), "\n" SITE "a/y.py\n");
	install(world, "two", PACKAGES(a2, b));
	assert_true(world->was_current);
	assert_string_equal(lock_of(world, ENV_LOCK_CURRENT), "two");
	assert_string_equal(lock_of(world, ENV_LOCK_PREVIOUS), "one");
	assert_names(world, world->parent, "env");
}

static void a_contested_path_is_restored(void **state)
{
	struct world *world = new_world(state);
	const struct env_package a = WHEEL(world, "a", "1", FILE_OF("shared.py", "a"));
	const struct env_package b = WHEEL(world, "b", "1", FILE_OF("shared.py", "b"));

	install(world, "", PACKAGES(b, a));
	assert_file(world, SITE "shared.py", "b");
	install(world, "", PACKAGES(a));
	assert_file(world, SITE "shared.py", "a");
	install(world, "", PACKAGES(a, b));
	assert_int_equal(world->entries_needed, 1);
	assert_file(world, SITE "shared.py", "b");
	install(world, "", PACKAGES(b));
	assert_int_equal(world->entries_needed, 0);
	install(world, "", PACKAGES(a, b));
	assert_file(world, SITE "shared.py", "b");
	assert_non_null(strstr(buffer_text(&world->said), "a 1 and b 1 both have '" SITE
							  "shared.py', with different contents"));
	assert_null(strstr(buffer_text(&world->said), "replaced"));
}

static void another_version_from_pip_is_taken_out(void **state)
{
	struct world *world = new_world(state);
	const struct env_package a = WHEEL(world, "a", "1", FILE_OF("a/x.py", "1"));

	install(world, "", PACKAGES(a));
	tree_remove(at(world, SITE "a-1.dist-info"));
	put_file(world->arena, world->prefix, SITE "a/new.py", "2");
	put_file(world->arena, world->prefix, "bin/a", "2");
	put_file(world->arena, world->parent, "outside", "");
	put_file(world->arena, world->prefix, SITE "A-2.dist-info/RECORD",
		 "a/new.py,,\n../../../bin/a,,\n../../../../outside,,\n");
	install(world, "", PACKAGES(a));
	assert_int_equal(world->entries_needed, 1);
	assert_names(world, at(world, SITE), "a a-1.dist-info");
	assert_names(world, at(world, SITE "a"), "x.py");
	assert_names(world, at(world, ".envd/replaced/1/bin"), "a");
	assert_names(world, world->parent, "env outside");
}

static void a_folder_turned_into_a_link_is_not_written_through(void **state)
{
	struct world *world = new_world(state);
	const struct env_package a = WHEEL(world, "a", "1", FILE_OF("a/x.py", "1"));
	const char *source = put_file(world->arena, world->parent, "source/x.py", "mine");

	install(world, "", PACKAGES(a));
	tree_remove(at(world, SITE "a"));
	assert_int_equal(symlink(path_parent(world->arena, source), at(world, SITE "a")), 0);
	install(world, "", PACKAGES(a));
	assert_file(world, SITE "a/x.py", "1");
	assert_file(world, ".envd/replaced/1/" SITE "a/x.py", "mine");
}

static void a_new_python_or_place_relinks(void **state)
{
	struct world *world = new_world(state);
	const struct env_package a =
		WHEEL(world, "a", "1", FILE_OF("a-1.data/scripts/run", "#!python -x\ngo"));
	const struct env_package native = CONDA(
		world, "n", "1", FILE_OF("info/files", "lib/n.so\n"), FILE_OF("lib/n.so", ""));
	const char *moved = path_join(world->arena, world->parent, "moved");

	install(world, "", PACKAGES(a, native));
	world->python_version = "3.10";
	install(world, "", PACKAGES(a, native));
	assert_int_equal(world->entries_needed, 1);
	assert_names(world, at(world, "lib"), "n.so python3.10");
	assert_int_equal(rename(world->prefix, moved), 0);
	world->prefix = moved;
	install(world, "", PACKAGES(a, native));
	assert_file(world, "bin/run", arena_printf(world->arena, "#!%s/bin/python\ngo", moved));
	assert_string_equal(buffer_text(&world->said), "");
}

static void foreign_folders_are_refused_and_links_followed(void **state)
{
	struct world *world = new_world(state);
	const struct env_package a = WHEEL(world, "a", "1", FILE_OF("a.py", "1"));

	put_file(world->arena, world->prefix, "thesis", "");
	assert_int_equal(try_install(world, "", PACKAGES(a)), -1);
	assert_int_equal(world->err.status, STATUS_USAGE);
	assert_names(world, world->parent, "env");
	unlink(at(world, "thesis"));
	install(world, "", PACKAGES(a));
	world->prefix = path_join(world->arena, world->parent, "link");
	assert_int_equal(symlink("real", world->prefix), 0);
	install(world, "1", PACKAGES(a));
	install(world, "1", PACKAGES(a));
	assert_true(world->was_current);
	assert_names(world, world->parent, "env link real");
}

static void a_failure_leaves_nothing(void **state)
{
	struct world *world = new_world(state);
	const struct env_package door = CONDA(world, "door", "1", FILE_OF("info/files", "out\n"),
					      SPECIAL(SYMBOLIC, "out", ".."));
	const struct env_package user =
		CONDA(world, "user", "1", FILE_OF("info/files", "out/x\n"), FILE_OF("out/x", ""));
	const struct env_package script = WHEEL(
		world, "s", "1",
		FILE_OF("s-1.dist-info/entry_points.txt", "[console_scripts]\n../../x = a:b\n"));

	world->prefix = path_join(world->arena, world->parent, "new/parents/env");
	assert_int_equal(try_install(world, "", PACKAGES(door, user)), -1);
	assert_contains(world->err.message, "leaves the prefix");
	assert_int_equal(try_install(world, "", PACKAGES(script)), -1);
	assert_contains(world->err.message, "outside bin/");
	assert_names(world, world->parent, "");
}

/* The child commits and reverts, and dies after so many renames. False if it got through. */
static bool is_killed(struct world *world, const struct env_package *packages, int renames)
{
	const pid_t child = fork();
	int status;

	if (child == 0) {
		struct arena *arena = arena_new();
		struct env_transaction *transaction;

		filesystem.renames_before_death = renames;
		if (commit(world, arena, "2", packages, &transaction) < 0)
			_exit(1);
		arena_free(arena);
		_exit(0);
	}
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_true(status == 0 || WEXITSTATUS(status) == KILLED);
	return status != 0;
}

/* Which version is there after each death in turn, and last after none. */
static const char *outcomes(void **state, bool no_exchange, bool immovable)
{
	struct buffer seen = {.arena = *state};

	for (int renames = 1, killed = 1; killed; renames++) {
		struct world *world = new_world(state);
		const struct env_package a1 = WHEEL(world, "a", "1", FILE_OF("a.py", "1"));
		const struct env_package a2 = WHEEL(world, "a", "2", FILE_OF("a.py", "2"));

		install(world, "1", PACKAGES(a1));
		put_file(world->arena, world->prefix, "notes", "mine");
		filesystem.no_exchange = no_exchange;
		filesystem.immovable = immovable ? world->prefix : NULL;
		killed = is_killed(world, PACKAGES(a2), renames);
		memset(&filesystem, 0, sizeof(filesystem));
		assert_int_equal(env_recover(world->prefix, NULL), killed);
		assert_names(world, world->parent, "env");
		assert_file(world, "notes", "mine");
		assert_file(world, SITE "a.py", lock_of(world, ENV_LOCK_CURRENT));
		buffer_puts(&seen, lock_of(world, ENV_LOCK_CURRENT));
	}
	return buffer_text(&seen);
}

static void a_change_that_is_killed_on_trial_is_undone(void **state)
{
	assert_string_equal(outcomes(state, false, false), "111111");
	assert_string_equal(outcomes(state, true, false), "11111111");
	assert_string_equal(outcomes(state, true, true), "111111111");
}

static void date_back(const struct world *world, const char *path)
{
	const struct timespec times[2] = {{.tv_sec = 1}, {.tv_sec = 1}};

	assert_int_equal(utimensat(AT_FDCWD, at(world, path), times, 0), 0);
}

/* As a program does whose working folder was in the prefix when that left. */
static void what_is_written_during_a_change_stays(void **state)
{
	struct world *world = new_world(state);
	const struct env_package a1 = WHEEL(world, "a", "1", FILE_OF("a.py", "1"));
	const struct env_package a2 =
		WHEEL(world, "a", "2", FILE_OF("a.py", "2"), FILE_OF("b.py", "2"));
	const char *former = path_join(world->arena, world->parent, ".env.envd-work/other");
	struct env_transaction *transaction;

	install(world, "1", PACKAGES(a1));
	put_file(world->arena, world->prefix, "notes", "first");
	date_back(world, "notes");
	assert_ok(commit(world, world->arena, "2", PACKAGES(a2), &transaction), &world->err);
	put_file(world->arena, former, "runs/1/log", "new");
	put_file(world->arena, former, "notes", "saved again");
	put_file(world->arena, former, SITE "a.py", "edited");
	put_file(world->arena, former, SITE "b.py", "in the way");
	put_file(world->arena, former, ".nfs000000000012d68700000001", "");
	assert_ok(env_keep(transaction, &world->err), &world->err);
	assert_names(world, world->prefix, ".envd .gitignore bin lib lib64 notes pyvenv.cfg runs");
	assert_file(world, "runs/1/log", "new");
	assert_file(world, "notes", "saved again");
	assert_file(world, SITE "a.py", "2");
	assert_file(world, SITE "b.py", "2");
	assert_file(world, ".envd/replaced/1/notes", "first");
	assert_file(world, ".envd/replaced/1/" SITE "a.py", "edited");
	assert_file(world, ".envd/replaced/1/" SITE "b.py", "in the way");
	assert_contains(buffer_text(&world->said), "3 files edited or added outside envd");
	assert_names(world, world->parent, "env");
}

/* A log is written to in both trees at once, before it is deleted from one. */
static void delete_from(struct world *world, const char *tree, const char *name)
{
	const char *folder = path_join(world->arena, tree, name);
	AUTO_CLOSE const int log = open(path_join(world->arena, folder, "runs/log"), O_WRONLY);

	assert_int_equal(write(log, "longer", 6), 6);
	assert_int_equal(tree_remove(folder), 0);
}

static void delete_during_a_change(void **state, bool keeps)
{
	struct world *world = new_world(state);
	const struct env_package a1 = WHEEL(world, "a", "1", FILE_OF("a.py", "1"));
	const struct env_package a2 = WHEEL(world, "a", "2", FILE_OF("a.py", "2"));
	const char *former = path_join(world->arena, world->parent, ".env.envd-work/other");
	const char *away = path_join(world->arena, world->parent, "away");
	struct arena *arena = arena_new();
	struct env_transaction *transaction;

	install(world, "1", PACKAGES(a1));
	put_file(world->arena, world->prefix, "own/early/runs/log", "");
	put_file(world->arena, world->prefix, "own/late/runs/log", "");
	put_file(world->arena, world->prefix, "own/inside/data", "");
	put_file(world->arena, world->prefix, "own/named", "mine");
	put_file(world->arena, world->prefix, "own/returns", "mine");
	put_file(world->arena, world->prefix, "own/rewritten", "");
	assert_int_equal(mkdir(at(world, "own/late/empty"), 0700), 0);

	assert_ok(stage(world, arena, "2", PACKAGES(a2), &transaction), &world->err);
	delete_from(world, world->prefix, "own/early");
	assert_int_equal(rename(at(world, "own/returns"), away), 0);
	assert_ok(env_commit(transaction, &world->err), &world->err);
	delete_from(world, world->prefix, "own/late");
	assert_int_equal(rename(away, at(world, "own/returns")), 0);
	assert_int_equal(rename(at(world, "own/named"), at(world, "own/renamed")), 0);
	tree_remove(path_join(world->arena, former, "own/inside"));
	tree_remove(path_join(world->arena, former, "own/rewritten"));
	put_file(world->arena, world->prefix, "own/rewritten", "anew");
	if (keeps)
		assert_ok(env_keep(transaction, &world->err), &world->err);
	arena_free(arena);

	assert_file(world, SITE "a.py", keeps ? "2" : "1");
	assert_names(world, at(world, "own"), "renamed returns rewritten");
	assert_file(world, "own/rewritten", "anew");
	assert_string_equal(buffer_text(&world->said), "");
}

static void what_is_deleted_during_a_change_stays_deleted(void **state)
{
	delete_during_a_change(state, true);
	delete_during_a_change(state, false);
}

static void commit_write_and_undo(struct world *world, struct env_package package, const char *path)
{
	AUTO_ARENA struct arena *arena = arena_new();
	struct env_transaction *transaction;

	assert_ok(commit(world, arena, "undone", PACKAGES(package), &transaction), &world->err);
	put_file(world->arena, world->prefix, path, "mine");
}

static void an_undone_change_keeps_what_was_written_since(void **state)
{
	struct world *world = new_world(state);
	const struct env_package a = WHEEL(world, "a", "1", FILE_OF("a.py", "1"));
	const struct env_package b = WHEEL(world, "b", "1", FILE_OF("b.py", "1"));

	commit_write_and_undo(world, a, "notes");
	assert_names(world, world->prefix, ".envd notes");
	assert_string_equal(lock_of(world, ENV_LOCK_CURRENT), "none");
	install(world, "1", PACKAGES(a));
	commit_write_and_undo(world, b, SITE "by_pip.py");
	assert_names(world, at(world, SITE), "a-1.dist-info a.py by_pip.py");
	assert_file(world, "notes", "mine");
	assert_string_equal(buffer_text(&world->said), "");
	assert_names(world, world->parent, "env");
}

static void an_undone_change_does_not_mix_two_versions(void **state)
{
	struct world *world = new_world(state);
	const struct env_package a = WHEEL(world, "a", "1", FILE_OF("a/x.py", "1"));
	struct arena *arena = arena_new();
	struct env_transaction *transaction;

	install(world, "1", PACKAGES(a));
	assert_ok(commit(world, arena, "undone", PACKAGES(a), &transaction), &world->err);
	tree_remove(at(world, SITE "a-1.dist-info"));
	put_file(world->arena, world->prefix, SITE "a/new.py", "2");
	put_file(world->arena, world->prefix, SITE "a-2.dist-info/RECORD", "a/new.py,,\n");
	put_file(world->arena, world->prefix, SITE "b.py", "1");
	put_file(world->arena, world->prefix, SITE "b-1.dist-info/RECORD", "b.py,,\n");
	arena_free(arena);
	assert_names(world, at(world, SITE), "a a-1.dist-info b-1.dist-info b.py");
	assert_names(world, at(world, SITE "a"), "x.py");
	assert_names(world, at(world, ".envd/replaced/1/" SITE), "a a-2.dist-info");
}

/* Modes do not bind a root that has its capabilities. */
static void obey_modes(bool obeys)
{
	struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct sets[2];

	assert_int_equal(syscall(SYS_capget, &header, sets), 0);
	sets[0].effective = obeys ? 0 : sets[0].permitted;
	assert_int_equal(syscall(SYS_capset, &header, sets), 0);
}

/* Writes data/set and zz/notes into a prefix on trial, gives data/ that mode, and undoes. */
static struct world *undone_with_mode(void **state, mode_t leaving, mode_t staying)
{
	struct world *world = new_world(state);
	const struct env_package a = WHEEL(world, "a", "1", FILE_OF("a.py", "1"));
	struct arena *arena = arena_new();
	struct env_transaction *transaction;

	install(world, "1", PACKAGES(a));
	assert_int_equal(mkdir(at(world, "data"), staying), 0);
	assert_ok(commit(world, arena, "undone", PACKAGES(a), &transaction), &world->err);
	put_file(world->arena, world->prefix, "data/set", "mine");
	put_file(world->arena, world->prefix, "zz/notes", "mine");
	assert_int_equal(chmod(at(world, "data"), leaving), 0);
	obey_modes(true);
	arena_free(arena);
	obey_modes(false);
	assert_false(path_exists(path_join(world->arena, world->parent, ".env.envd-work")));
	return world;
}

static void closed_folders_lose_nothing_and_stop_nothing(void **state)
{
	struct world *world;
	struct strings names;

	for (mode_t mode = 0400; mode <= 0500; mode += 0100) {
		world = undone_with_mode(state, mode, 0700);
		assert_file(world, "data/set", "mine");
		assert_file(world, "zz/notes", "mine");
	}
	world = undone_with_mode(state, 0700, 0500);
	assert_file(world, ".envd/replaced/1/data/set", "mine");
	assert_file(world, "zz/notes", "mine");

	world = undone_with_mode(state, 0, 0700);
	assert_ok(folder_list(world->arena, world->parent, &names, &world->err), &world->err);
	assert_int_equal(names.count, 2);
	assert_contains(buffer_text(&world->said), names.items[1]);
	world->prefix = path_join(world->arena, world->parent, names.items[1]);
	assert_int_equal(chmod(at(world, "data"), 0700), 0);
	assert_file(world, "data/set", "mine");
	assert_file(world, "zz/notes", "mine");
}

static void placeholders_are_filled(void **state)
{
	static const char binary[] = "\1" PLACEHOLDER "/a:" PLACEHOLDER "/b\0tail";
	struct world *world = new_world(state);
	const struct env_package old =
		CONDA(world, "old", "1",
		      FILE_OF("info/files", "lib/x\netc/a b\nbin/.old-post-link.sh\nsbin\n"),
		      FILE_OF("info/has_prefix", PLACEHOLDER " binary lib/x\n\"etc/a b\"\n"),
		      FILE_OF("info/index.json", "{\"license\": \"Own-EULA\"}"),
		      FILE_OF("bin/.old-post-link.sh", "exit 1"), SPECIAL(SYMBOLIC, "sbin", "bin"),
		      (struct member){"lib/x", binary, REGULAR, sizeof(binary)},
		      FILE_OF("etc/a b", "at /opt/anaconda1anaconda2anaconda3/x"));
	const struct env_package tool =
		CONDA(world, "tool", "1", FILE_OF("info/files", "sbin/tool\n"),
		      FILE_OF("sbin/tool", "t"));
	struct slice patched;

	install(world, "", PACKAGES(old, tool));
	assert_file(world, "etc/a b", arena_printf(world->arena, "at %s/x", world->prefix));
	assert_file(world, "bin/tool", "t");
	patched = bytes_of(world->arena, at(world, "lib/x"));
	assert_int_equal(patched.length, sizeof(binary));
	assert_string_equal(patched.data, arena_printf(world->arena, "\1%s/a:%s/b", world->prefix,
						       world->prefix));
	assert_memory_equal(patched.data + sizeof(binary) - 7, "\0\0tail", 7);
	assert_string_equal(
		buffer_text(&world->said),
		"old 1 has a post-link script, which is not run; its licence is Own-EULA\n");
	world->prefix = path_join(world->arena, world->parent, PLACEHOLDER + 1);
	assert_int_equal(try_install(world, "", PACKAGES(old)), -1);
	assert_string_equal(cause_name(world->err.cause), "prefix-too-long");
}

#define BUILT SITE "t-1.0a0+git1.dist-info/"

static void a_conda_distribution_gets_its_packages_version(void **state)
{
	struct world *world = new_world(state);
	const struct env_package wheel_like = CONDA(
		world, "t", "1.0",
		FILE_OF("info/files",
			BUILT "METADATA\n" BUILT "RECORD\n" BUILT "direct_url.json\n"),
		FILE_OF(BUILT "METADATA", "Name: t\nVersion: 1.0a0+git1\n\nVersion: text"),
		FILE_OF(BUILT "RECORD", "t-1.0a0+git1.dist-info/RECORD,,\nt-1.0a0+git1.dist-info/"
					"direct_url.json,,\n"),
		FILE_OF(BUILT "direct_url.json", "{}"));
	const struct env_package egg_like = CONDA(
		world, "v", "2.0", FILE_OF("info/files", SITE "v-2.0a0-py3.9.egg-info/PKG-INFO\n"),
		FILE_OF(SITE "v-2.0a0-py3.9.egg-info/PKG-INFO", "Version: 2.0a0\n"));

	install(world, "", PACKAGES(wheel_like, egg_like));
	assert_names(world, at(world, SITE "t-1.0.dist-info"), "METADATA RECORD");
	assert_file(world, SITE "t-1.0.dist-info/METADATA",
		    "Name: t\nVersion: 1.0\n\nVersion: text");
	assert_contains(file_text(world->arena, at(world, SITE "t-1.0.dist-info/RECORD")),
			"t-1.0.dist-info/RECORD,,");
	assert_null(strstr(file_text(world->arena, at(world, SITE "t-1.0.dist-info/RECORD")),
			   "direct_url"));
	assert_file(world, SITE "v-2.0-py3.9.egg-info/PKG-INFO", "Version: 2.0\n");
}

static void a_populated_folder_can_name_another(void **state)
{
	struct world *world = new_world(state);
	struct env_spec spec = {0};

	VEC_PUSH(
		world->arena, &spec.packages,
		CONDA(world, "cc", "1",
		      FILE_OF("info/paths.json",
			      "{\"paths\": [{\"_path\": \"specs\", \"prefix_placeholder\": \"/b\"},"
			      "{\"_path\": \"var\", \"path_type\": \"directory\"}]}"),
		      FILE_OF("specs", "-L/b/lib")));
	assert_ok(env_populate(world->prefix, "/final", &spec, NULL, &world->err), &world->err);
	assert_file(world, "specs", "-L/final/lib");
	assert_names(world, world->prefix, "bin specs var");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(an_upgrade_keeps_what_people_added),
		TEST(a_contested_path_is_restored),
		TEST(another_version_from_pip_is_taken_out),
		TEST(a_folder_turned_into_a_link_is_not_written_through),
		TEST(a_new_python_or_place_relinks),
		TEST(foreign_folders_are_refused_and_links_followed),
		TEST(a_failure_leaves_nothing),
		TEST(a_change_that_is_killed_on_trial_is_undone),
		TEST(what_is_written_during_a_change_stays),
		TEST(what_is_deleted_during_a_change_stays_deleted),
		TEST(an_undone_change_keeps_what_was_written_since),
		TEST(an_undone_change_does_not_mix_two_versions),
		TEST(closed_folders_lose_nothing_and_stop_nothing),
		TEST(placeholders_are_filled),
		TEST(a_conda_distribution_gets_its_packages_version),
		TEST(a_populated_folder_can_name_another),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
