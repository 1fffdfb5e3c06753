#include "base/file.h"
#include "support.h"

static void the_deepest_mount_says_whether_locks_are_local(void **state)
{
	const char *mounts =
		put_file(*state, scratch_folder(*state), "mounts",
			 "/dev/sda1 / ext4 rw 0 0\n"
			 "lab:/a /lab/old\\040home nfs rw,vers=3,nolock,local_lock=all 0 0\n"
			 "lab:/b /lab nfs4 rw,local_lock=none 0 0\n"
			 "mds:/c /lab/scratch lustre rw,localflock 0 0\n"
			 "mds:/d /lab/scratch/shared lustre rw,flock 0 0\n");

	assert_true(disk_has_local_locks(mounts, "/lab/old home/ann"));
	assert_true(disk_has_local_locks(mounts, "/lab/scratch"));
	assert_false(disk_has_local_locks(mounts, "/lab/scratch2"));
	assert_false(disk_has_local_locks(mounts, "/lab/scratch/shared/ann"));
	assert_false(disk_has_local_locks(mounts, "/elsewhere"));
	assert_false(disk_has_local_locks("/lab/no-such-table", "/lab/scratch"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(the_deepest_mount_says_whether_locks_are_local),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
