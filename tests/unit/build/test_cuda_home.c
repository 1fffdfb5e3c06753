/* Each layout as a tree of small files, every one of which holds its own path. */
#include "support.h"

#include "base/file.h"
#include "base/process.h"
#include "build/cuda_home.h"

#define PACKAGES "lib/python3.9/site-packages/"

static const char *tree_of(struct arena *arena, const char *names)
{
	const struct strings list = strings_split(arena, names, " ");
	const char *tree = scratch_folder(arena);

	VEC_EACH(name, &list)
		put_file(arena, tree, *name, *name);
	return tree;
}

static const char *assemble(struct arena *arena, enum toolkit_layout layout, const char *prefix,
			    const char *tree, const char *another)
{
	const struct cuda_toolkit toolkit = {
		layout, {.items = (const char *[]){tree, another}, .count = another ? 2 : 1}};
	const char *home = path_join(arena, scratch_folder(arena), "cuda");
	struct error err;

	assert_ok(cuda_home_assemble(arena, &toolkit, prefix, home, &err), &err);
	return home;
}

#define assert_holds(home, name, origin)                                                           \
	assert_string_equal(file_text(*state, path_join(*state, home, name)), origin)
#define assert_lacks(home, name) assert_false(path_exists(path_join(*state, home, name)))

static void debian_packages_are_merged(void **state)
{
	const char *programs =
		tree_of(*state, "usr/bin/nvcc usr/bin/ptxas usr/include/nvvm.h "
				"usr/lib/nvidia-cuda-toolkit/bin/nvcc "
				"usr/lib/nvidia-cuda-toolkit/bin/gcc "
				"usr/lib/nvidia-cuda-toolkit/bin/cicc "
				"usr/lib/nvidia-cuda-toolkit/libdevice/libdevice.10.bc");
	const char *headers = tree_of(*state, "usr/include/cuda_runtime.h usr/include/cub/a.cuh");
	const char *home = assemble(*state, TOOLKIT_DEBIAN,
				    tree_of(*state, "lib/libcudart.so.11.0"), programs, headers);

	assert_holds(home, "bin/nvcc.real", "usr/lib/nvidia-cuda-toolkit/bin/nvcc");
	assert_holds(home, "bin/ptxas", "usr/bin/ptxas");
	assert_holds(home, "nvvm/bin/cicc", "usr/lib/nvidia-cuda-toolkit/bin/cicc");
	assert_holds(home, "nvvm/libdevice/libdevice.10.bc",
		     "usr/lib/nvidia-cuda-toolkit/libdevice/libdevice.10.bc");
	assert_holds(home, "include/nvvm.h", "usr/include/nvvm.h");
	assert_holds(home, "include/cub/a.cuh", "usr/include/cub/a.cuh");
	assert_holds(home, "lib64/libcudart.so", "lib/libcudart.so.11.0");
	assert_lacks(home, "bin/gcc");
}

static void archives_are_merged_and_left_alone(void **state)
{
	const char *nvcc =
		tree_of(*state, "nvcc/bin/nvcc nvcc/bin/nvcc.profile nvcc/include/crt/a.h");
	const char *runtime = tree_of(*state, "rt/include/cuda_runtime.h rt/include/crt/b.h "
					      "rt/lib/libcudart.so rt/lib/stubs/libcuda.so");
	const char *prefix =
		tree_of(*state, PACKAGES "torch/lib/libcudart-80664282.so.10.2 " PACKAGES
					 "torch/lib/libnvrtc-builtins.so");
	const char *home = assemble(*state, TOOLKIT_REDIST, prefix, nvcc, runtime);

	assert_holds(home, "include/crt/a.h", "nvcc/include/crt/a.h");
	assert_holds(home, "include/crt/b.h", "rt/include/crt/b.h");
	assert_holds(home, "lib64/stubs/libcuda.so", "rt/lib/stubs/libcuda.so");
	assert_holds(home, "lib64/libcudart.so", PACKAGES "torch/lib/libcudart-80664282.so.10.2");
	assert_lacks(home, "lib64/libnvrtc.so");
	assert_holds(nvcc, "nvcc/bin/nvcc.profile", "nvcc/bin/nvcc.profile");
	assert_lacks(nvcc, "nvcc/include/crt/b.h");
}

static void the_runtime_is_the_one_that_torch_loads(void **state)
{
	const char *conda = tree_of(*state, "bin/nvcc bin/zstd include/zstd.h "
					    "targets/x86_64-linux/include/cuda_runtime.h "
					    "targets/x86_64-linux/lib/libcudart.so");
	const char *prefix = tree_of(*state, PACKAGES "nvidia/cu11/lib/libcudart.so.11.0 " PACKAGES
						      "nvidia/cu13/lib/libcudart.so.13 " PACKAGES
						      "torch/lib/other");
	const char *script =
		"cc -shared -xc /dev/null -Wl,-soname,libcudart.so.13 -o runtime && "
		"cc -shared -Wl,--no-as-needed runtime -o " PACKAGES "torch/lib/libc10_cuda.so";
	const struct process compile = {
		.arguments = {.items = (const char *[]){"/bin/sh", "-c", script}, .count = 3},
		.folder = prefix};
	struct process_result result;
	struct error err;

	assert_ok(process_run(*state, &compile, &result, &err), &err);
	assert_int_equal(result.exit_status, 0);
	const char *home = assemble(*state, TOOLKIT_CONDA, prefix, conda, NULL);

	assert_holds(home, "lib64/libcudart.so", PACKAGES "nvidia/cu13/lib/libcudart.so.13");
	assert_lacks(home, "bin/zstd");
	assert_lacks(home, "include/zstd.h");
}

static void installed_toolkits_bring_nothing_else(void **state)
{
	const char *prefix = scratch_folder(*state);
	const char *own = tree_of(*state, "bin/nvcc include/cuda_runtime.h lib64/libcudart.so");
	const char *root = tree_of(*state, "usr/lib/nvidia-cuda-toolkit/bin/nvcc usr/bin/curl "
					   "usr/include/cuda_runtime.h usr/include/stdio.h "
					   "usr/include/curses.h usr/include/vector_types.h");
	const char *home = assemble(*state, TOOLKIT_LOCAL, prefix, own, NULL);

	assert_holds(home, "lib64/libcudart.so", "lib64/libcudart.so");
	home = assemble(*state, TOOLKIT_LOCAL, prefix, path_join(*state, root, "usr"), NULL);
	assert_holds(home, "include/vector_types.h", "usr/include/vector_types.h");
	assert_lacks(home, "include/stdio.h");
	assert_lacks(home, "include/curses.h");
	assert_lacks(home, "bin/curl");
}

static void nvcc_alone_is_no_toolkit(void **state)
{
	const char *tree = tree_of(*state, "bin/nvcc"), *folder = scratch_folder(*state);
	const struct cuda_toolkit toolkit = {TOOLKIT_CONDA, {.items = &tree, .count = 1}};
	struct error err;

	assert_int_equal(cuda_home_assemble(*state, &toolkit, folder,
					    path_join(*state, folder, "cuda"), &err),
			 -1);
	assert_string_equal(cause_name(err.cause), "toolkit-missing");
	assert_contains(err.message, "has no cuda_runtime.h");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(debian_packages_are_merged),
		TEST(archives_are_merged_and_left_alone),
		TEST(the_runtime_is_the_one_that_torch_loads),
		TEST(installed_toolkits_bring_nothing_else),
		TEST(nvcc_alone_is_no_toolkit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
