#include "support.h"

#include "build/workspace.h"

#define GIB (INT64_C(1) << 30)

static const char *machine(struct arena *arena, const char *groups)
{
	const char *root = scratch_folder(arena);

	put_file(arena, root, "proc/meminfo", "MemFree: 1 kB\nMemAvailable:   67108864 kB\n");
	put_file(arena, root, "proc/self/cgroup", groups);
	return root;
}

static void cores_and_free_memory_limit_jobs(void **state)
{
	const char *root = machine(*state, "0::/\n");

	assert_int_equal(compile_jobs_allowed(root, 8, 2 * GIB), 8);
	assert_int_equal(compile_jobs_allowed(root, 128, 2 * GIB), 32);
	assert_int_equal(compile_jobs_allowed(root, 128, 100 * GIB), 1);
	assert_int_equal(compile_jobs_allowed(scratch_folder(*state), 3, GIB), 3);
}

static void any_enclosing_group_limits_jobs(void **state)
{
	const char *root = machine(*state, "0::/job/step\n");

	put_file(*state, root, "sys/fs/cgroup/job/step/memory.max", "max\n");
	put_file(*state, root, "sys/fs/cgroup/job/step/cpu.max", "max 100000\n");
	put_file(*state, root, "sys/fs/cgroup/job/memory.max", "17179869184\n");
	put_file(*state, root, "sys/fs/cgroup/job/memory.stat",
		 "anon 4294967296\nfile 9000000000\n");
	assert_int_equal(compile_jobs_allowed(root, 64, 2 * GIB), 6);
	put_file(*state, root, "sys/fs/cgroup/cpu.max", "250000 100000\n");
	assert_int_equal(compile_jobs_allowed(root, 64, 2 * GIB), 3);
}

static void version_1_groups_limit_jobs(void **state)
{
	const char *root = machine(*state, "5:memory:/slurm\n3:cpu,cpuacct:/\n");

	put_file(*state, root, "sys/fs/cgroup/memory/memory.limit_in_bytes",
		 "9223372036854771712\n");
	put_file(*state, root, "sys/fs/cgroup/memory/slurm/memory.limit_in_bytes", "8589934592\n");
	put_file(*state, root, "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
	put_file(*state, root, "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
	assert_int_equal(compile_jobs_allowed(root, 64, 2 * GIB), 4);
	put_file(*state, root, "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "200000\n");
	assert_int_equal(compile_jobs_allowed(root, 64, 2 * GIB), 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(cores_and_free_memory_limit_jobs),
		TEST(any_enclosing_group_limits_jobs),
		TEST(version_1_groups_limit_jobs),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
