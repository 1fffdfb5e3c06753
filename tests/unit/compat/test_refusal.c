#include "fixtures.h"

#include "compat/rules.h"

struct example {
	const char *range, *variant, *gpus, *driver, *glibc, *code, *message;
};

static const struct example examples[] = {
	{"==1.1.0", NULL, "RTX A5000", "470.82", "2.31", "arch-unsupported",
	 "torch 1.1.0 cannot run on this machine\n"
	 "The RTX A5000 is sm_86. torch 1.1.0 was built for CUDA 9.0 (up to sm_70) and 10.0 (up to "
	 "sm_75).\n"
	 "Its PTX does not help: the cuDNN 7 inside it has no code for this GPU."},
	{"<1.7", NULL, "8.6", NULL, "2.31", "arch-unsupported",
	 "torch<1.7 cannot run on this machine\n"
	 "The GPU is sm_86. torch 0.4.1 to 1.6.0 were built for CUDA 8.0 to 10.2 (up to sm_75).\n"
	 "The PTX in some builds does not help: the cuDNN 7 inside them has no code for this GPU."},
	{"==2.15.0", NULL, "V100", NULL, "2.31", "arch-unsupported",
	 "torch 2.15.0 cannot run on this machine\n"
	 "The Tesla V100 is sm_70. torch 2.15.0 was built for CUDA 13.2 (from sm_75) and 13.4 "
	 "(from sm_75)."},
	{"==2.6.0", "cu126", "5090", NULL, "2.31", "arch-unsupported",
	 "torch 2.6.0 cannot run on this machine\n"
	 "The RTX 5090 is sm_120. torch 2.6.0 was built for CUDA 12.6 (up to sm_90).\n"
	 "The PTX in some builds does not help: compiling it for a newer generation of GPU is very "
	 "slow, and "
	 "CUDA's libraries may still fail there."},
	{"==2.14.0", NULL, "A5000", "470.82", "2.31", "driver-too-old",
	 "torch 2.14.0 cannot run on this machine\n"
	 "Driver 470.82 runs CUDA up to 11.8. torch 2.14.0 was built for CUDA 12.6, 13.0 and "
	 "13.2.\n"
	 "Driver 525.60.13 or later would run CUDA 12.6."},
	{"==2.14.0", NULL, "5090", "570.26", "2.31", "driver-too-old",
	 "torch 2.14.0 cannot run on this machine\n"
	 "Driver 570.26 runs CUDA up to 12.9. torch 2.14.0 was built for CUDA 13.0 and 13.2.\n"
	 "Driver 580.65.06 or later would run CUDA 13.0.\n"
	 "The other builds have no code for this GPU."},
	{"==2.14.0", NULL, "A5000", NULL, "2.17", "glibc-too-old",
	 "torch 2.14.0 cannot run on this machine\n"
	 "The system has glibc 2.17. torch 2.14.0 was built for glibc 2.28 or later."},
	{"==2.6.0", "cu118", "K80", "470", "2.31", "cudnn-mismatch",
	 "torch 2.6.0 cannot run on this machine\n"
	 "The Tesla K80 is sm_37. torch 2.6.0 was built with cuDNN 9.1.0.70, which has no code for "
	 "this GPU."},
	{"==1.1.0", "cu90", "T4", NULL, "2.31", "known-defect",
	 "torch 1.1.0 cannot run on this machine\n"
	 "torch 1.1.0 (cu90) has a known defect on the Tesla T4: cuBLAS and cuDNN from CUDA 9 and "
	 "older fail on Turing GPUs."},
	{"==2.1.0", "cpu", "A5000", NULL, "2.31", "cpu-build",
	 "torch 2.1.0 cannot use the GPU of this machine\n"
	 "torch 2.1.0 was built for the CPU alone, and would leave the RTX A5000 unused."},
};

static struct torch_builds allowed_by(struct arena *arena, const struct example *example)
{
	struct torch_builds builds = {0};

	VEC_EACH(build, &shipped->torch_builds)
		if (text_equal(build->machine, "x86_64") &&
		    range_holds(example->range, build->version) &&
		    (!example->variant || text_equal(build->variant, example->variant)))
			VEC_PUSH(arena, &builds, *build);
	return builds;
}

static void refusals_read_plainly(void **state)
{
	for (size_t i = 0; i < COUNT_OF(examples); i++) {
		const struct example *example = &examples[i];
		const struct torch_builds builds = allowed_by(*state, example);
		struct host *host = host_with(*state, example->gpus, example->driver);
		const char *subject = arena_printf(*state, "torch%s", example->range);
		struct error err;

		host->glibc = example->glibc;
		assert_int_equal(refusal_explain(*state, shipped, subject, &builds, host, &err),
				 -1);
		assert_string_equal(err.message, example->message);
		assert_string_equal(cause_name(err.cause), example->code);
		assert_int_equal(err.status, STATUS_PROBLEM);
	}
}

static void a_fleet_hears_of_each_gpu_that_fails(void **state)
{
	const struct torch_builds builds =
		allowed_by(*state, &(struct example){.range = "==2.14.0"});
	struct error err;

	assert_int_equal(refusal_explain(*state, shipped, NULL, &builds,
					 host_with(*state, "V100,A100,5090", NULL), &err),
			 -1);
	assert_contains(
		err.message,
		"\nThe Tesla V100 is sm_70. The RTX 5090 is sm_120. torch 2.14.0 was built for "
		"CUDA 12.6 (up to sm_90), 13.0 (from sm_75) and 13.2 (from sm_75).");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(refusals_read_plainly),
		TEST(a_fleet_hears_of_each_gpu_that_fails),
	};

	return cmocka_run_group_tests(tests, open_shipped, close_shipped);
}
