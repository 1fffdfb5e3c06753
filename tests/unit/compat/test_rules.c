#include "fixtures.h"

#include "compat/rules.h"

static const struct torch_build *official(const char *version, const char *variant)
{
	const struct torch_build *build =
		matrix_torch_build(shipped, version, "x86_64", "pytorch", variant);

	assert_non_null(build);
	return build;
}

static void cubins_serve_their_own_major_upward(void **state)
{
	static const struct {
		const char *cuda;
		int cubin, gpu;
		char suffix;
		bool runs;
	} cases[] = {
		{NULL, 80, 89, 0, true},     {NULL, 86, 80, 0, false},
		{NULL, 80, 90, 0, false},    {NULL, 100, 120, 0, false},
		{NULL, 90, 90, 'a', true},   {NULL, 100, 103, 'a', false},
		{NULL, 100, 103, 'f', true}, {NULL, 100, 120, 'f', false},
		{"12.6", 80, 87, 0, false},  {"13.2", 80, 87, 0, true},
		{"12.6", 87, 89, 0, false},  {NULL, 50, 53, 0, false},
		{NULL, 101, 110, 0, true},   {NULL, 101, 103, 0, false},
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++)
		if (cubin_runs_on(shipped, cases[i].cubin, cases[i].suffix, cases[i].cuda,
				  cases[i].gpu) != cases[i].runs)
			fail_msg("sm_%d on %d", cases[i].cubin, cases[i].gpu);
	assert_true(ptx_runs_on(50, 0, 120));
	assert_false(ptx_runs_on(86, 0, 80));
	assert_false(ptx_runs_on(90, 'a', 100));
	assert_true(ptx_runs_on(100, 'f', 103));
	assert_false(ptx_runs_on(100, 'f', 120));
}

static void drivers_cover_or_tolerate_a_cuda(void **state)
{
	static const struct {
		const char *cuda, *driver;
		enum driver_fit fit;
	} cases[] = {
		{"10.2", "440.33", DRIVER_COVERS},       {"10.2", "440.31", DRIVER_TOO_OLD},
		{"10.2", "440", DRIVER_COVERS},          {"11.3", "470.82", DRIVER_COVERS},
		{"11.4", "470", DRIVER_COVERS},          {"11.4.152", "470.10", DRIVER_COVERS},
		{"11.5", "470.82", DRIVER_MINOR_COMPAT}, {"11.8", "450.80.02", DRIVER_MINOR_COMPAT},
		{"11.8", "450.80", DRIVER_MINOR_COMPAT}, {"11.8", "450.80.01", DRIVER_TOO_OLD},
		{"11.8", "450.66", DRIVER_TOO_OLD},      {"12.0", "520.61.05", DRIVER_TOO_OLD},
		{"12.9", "525", DRIVER_MINOR_COMPAT},    {"12.4", "551.61", DRIVER_COVERS},
		{"13.0", "575.57.08", DRIVER_TOO_OLD},   {"13.9", "580.65.06", DRIVER_MINOR_COMPAT},
		{"14.0", "620.70.06", DRIVER_TOO_OLD},   {"13.2", NULL, DRIVER_COVERS},
	};
	struct host *with_compat_package = host_with(*state, "A100", "470.82.01");

	for (size_t i = 0; i < COUNT_OF(cases); i++)
		if (driver_fit(shipped, cases[i].cuda, host_with(*state, "", cases[i].driver)) !=
		    cases[i].fit)
			fail_msg("CUDA %s on %s", cases[i].cuda, cases[i].driver);
	assert_string_equal(driver_highest_cuda(shipped, with_compat_package), "11.4");
	with_compat_package->driver_cuda = "12.2";
	assert_int_equal(driver_fit(shipped, "12.1", with_compat_package), DRIVER_COVERS);
	assert_int_equal(driver_fit(shipped, "12.4", with_compat_package), DRIVER_MINOR_COMPAT);
	assert_int_equal(driver_fit(shipped, "13.0", with_compat_package), DRIVER_TOO_OLD);
	assert_string_equal(minimum_driver(*state, shipped, "11.8", host_with(*state, "T4", NULL)),
			    "450.80.02");
	assert_string_equal(
		minimum_driver(*state, shipped, "11.8", host_with(*state, "4090", NULL)), "520");
}

static void toolkits_and_cudnn_know_their_gpus(void **state)
{
	(void)state;
	assert_false(toolkit_knows(shipped, "11.0", 86));
	assert_true(toolkit_knows(shipped, "11.8.89", 89));
	assert_false(toolkit_knows(shipped, "13.0", 61));
	assert_true(toolkit_knows(shipped, "13.9", 120));
	assert_int_equal(cudnn_fit(shipped, "7.5.1", "10.0", 86), CUDNN_GPU_TOO_NEW);
	assert_int_equal(cudnn_fit(shipped, "8.2.0", "11.3", 89), CUDNN_FITS);
	assert_int_equal(cudnn_fit(shipped, "8.9.7.29", "11.8", 37), CUDNN_GPU_TOO_OLD);
	assert_int_equal(cudnn_fit(shipped, "9.10.2.21", "12.9", 61), CUDNN_FITS);
	assert_int_equal(cudnn_fit(shipped, "9.11.0", "12.9", 61), CUDNN_GPU_TOO_OLD);
	assert_int_equal(cudnn_fit(shipped, "9.99", NULL, 70), CUDNN_GPU_TOO_OLD);
	assert_int_equal(cudnn_fit(shipped, "9.1.0", "12.1", 120), CUDNN_FITS);
	assert_int_equal(cudnn_fit(shipped, "9", "12.9", 61), CUDNN_FITS);
	assert_int_equal(cudnn_fit(shipped, "9", "11.8", 37), CUDNN_GPU_TOO_OLD);
	assert_int_equal(cudnn_fit(shipped, "8", "11.8", 90), CUDNN_FITS);
}

static void a_verdict_names_its_cause(void **state)
{
	static const struct {
		const char *version, *variant, *gpus, *driver, *cause, *reason;
	} cases[] = {
		{"1.11.0", "cu102", "T4,A5000", NULL, "arch-unsupported",
		 "torch 1.11.0 (cu102) has no code for the RTX A5000, which is sm_86"},
		{"2.1.0", "cu121", "A5000", "470.82", "driver-too-old",
		 "torch 2.1.0 (cu121) needs driver 525.60.13 or later, not 470.82"},
		{"2.4.0", "cu118", "K80", "470", "cudnn-mismatch",
		 "uses cuDNN 9.1.0.70, which has no code for the Tesla K80 (sm_37)"},
		{"2.1.0", "cpu", "A5000", NULL, "cpu-build", "cannot use the RTX A5000"},
		{"1.8.0", "cu102", "T4", NULL, "known-defect",
		 "defect on the Tesla T4: its cuBLAS"},
		{"1.1.0", "cu90", "T4", NULL, "known-defect", "fail on Turing"},
		{"1.11.0", "cu113", "4090", NULL, NULL, "does not know sm_89"},
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		const struct verdict verdict = torch_build_judge(
			*state, shipped, official(cases[i].version, cases[i].variant),
			host_with(*state, cases[i].gpus, cases[i].driver));

		assert_contains(verdict.reason, cases[i].reason);
		assert_true(text_equal(cause_name(verdict.cause), cases[i].cause));
	}
}

static void glibc_bounds_a_build_on_both_sides(void **state)
{
	struct host *host = host_with(*state, "A5000", NULL);

	host->glibc = "2.17";
	assert_int_equal(torch_build_judge(*state, shipped, official("2.7.0", "cu126"), host).cause,
			 CAUSE_GLIBC_TOO_OLD);
	host->glibc = "2.41";
	assert_int_equal(
		torch_build_judge(*state, shipped, official("1.11.0", "cu113"), host).cause,
		CAUSE_KNOWN_DEFECT);
	host->glibc = NULL;
	assert_int_equal(
		torch_build_judge(*state, shipped, official("1.11.0", "cu113"), host).cause,
		CAUSE_NONE);
}

static const char *best_build(struct arena *arena, const char *range, const struct host *host)
{
	struct verdict best = torch_build_judge(arena, shipped, shipped->torch_builds.items, host);

	best.cause = CAUSE_NOT_FOUND;
	VEC_EACH(build, &shipped->torch_builds) {
		struct verdict verdict;

		if (!text_equal(build->machine, host->machine) ||
		    !range_holds(range, build->version))
			continue;
		verdict = torch_build_judge(arena, shipped, build, host);
		if (torch_build_compare(&verdict, &best) < 0)
			best = verdict;
	}
	assert_int_equal(best.cause, CAUSE_NONE);
	return arena_printf(arena, "%s %s %s", best.build->version, best.build->variant,
			    best.build->origin);
}

static void the_best_build_is_ranked_first(void **state)
{
	static const struct {
		const char *range, *gpus, *driver, *best;
	} cases[] = {
		{"==1.11.0", "A5000", "470.82", "1.11.0 cu113 pytorch"},
		{"==1.11.0", "A5000", "535", "1.11.0 cu115 pytorch"},
		{"==1.13.1", "A5000", "535", "1.13.1 cu117 pypi"},
		{"==1.11.0", "", NULL, "1.11.0 cpu pytorch"},
		{"==2.0.1", "4090", "520", "2.0.1 cu118 pytorch"},
		{NULL, "A5000", "470.82", "2.7.1 cu118 pytorch"},
		{NULL, "K80", "470", "2.3.1 cu118 pytorch"},
		{"<2.15", "1080 Ti", "580", "2.14.1 cu126 pytorch"},
		{"<2.12", "V100,5090", "580", "2.11.0 cu129 conda-forge"},
		{"<=1.7.0", "A100", NULL, "1.7.0 cu110 pytorch"},
	};
	struct verdict newer = {.build = official("2.0.0", "cu117"),
				.defect = shipped->defects.items};
	const struct verdict older = {.build = official("1.13.1", "cu117")};

	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_string_equal(best_build(*state, cases[i].range,
					       host_with(*state, cases[i].gpus, cases[i].driver)),
				    cases[i].best);
	assert_true(torch_build_compare(&older, &newer) < 0);
}

static void an_unlisted_build_follows_its_neighbours(void **state)
{
	const struct torch_build *build =
		torch_build_assume(*state, shipped, "2.99.0", "x86_64", "pypi", "13.7.1", "9.40.0");

	assert_string_equal(build->variant, "cu137");
	assert_string_equal(joined(*state, build->cubins), "7.5 8.0 8.6 9.0 10.0 12.0");
	assert_string_equal(build->glibc_min, "2.28");
	assert_int_equal(
		torch_build_judge(*state, shipped, build, host_with(*state, "H100", "580")).cause,
		CAUSE_NONE);
	assert_null(torch_build_assume(*state, shipped, "9.0", "x86_64", "pypi", "19.0", NULL));
	assert_string_equal(
		torch_build_assume(*state, shipped, "2.99.0", "x86_64", "pypi", NULL, NULL)
			->variant,
		"cpu");
}

static const char *targets(struct arena *arena, const char *torch, const char *nvcc,
			   const char *gpus)
{
	struct capabilities list;
	struct error err;

	if (extension_targets(arena, shipped, torch, nvcc, host_with(arena, gpus, NULL), &list,
			      &err) < 0)
		return cause_name(err.cause);
	return joined(arena, list);
}

static void targets_suit_both_nvcc_and_torch(void **state)
{
	assert_string_equal(targets(*state, "1.11.0", "11.4", "A5000"), "8.6");
	assert_string_equal(targets(*state, "1.11.0", "11.8", "4090"), "8.6");
	assert_string_equal(targets(*state, "2.1.0", "11.7", "4090"), "8.6");
	assert_string_equal(targets(*state, "2.1.0", "11.8", "4090,V100,L4"), "7.0 8.9");
	assert_string_equal(targets(*state, "1.7.1", "11.0", "3090"), "8.0");
	assert_string_equal(targets(*state, "2.9.0a0+git", "13.0", "5090"), "12.0");
	assert_string_equal(targets(*state, "1.13.1", "11.8", "H100"), "toolkit-arch");
	assert_string_equal(targets(*state, "2.9.0", "13.0", "V100"), "toolkit-arch");
}

static const char *nvcc_order(struct arena *arena, const struct torch_build *build)
{
	struct strings order = {0};

	VEC_EACH(offer, &shipped->toolchains)
		if (nvcc_fits(shipped, build, offer->nvcc))
			strings_add_once(arena, &order,
					 arena_printf(arena, "%04d:%s",
						      nvcc_rank(build, offer->nvcc), offer->nvcc));
	strings_sort(&order);
	VEC_EACH(item, &order)
		*item += strlen("0000:");
	return strings_join(arena, &order, " ");
}

static const char *gccs(struct arena *arena, const char *torch, const char *nvcc)
{
	const struct torch_build build = {.version = torch};
	const struct gcc_majors majors = gcc_choices(arena, shipped, &build, nvcc);
	struct strings texts = {0};

	VEC_EACH(major, &majors.best_first)
		VEC_PUSH(arena, &texts, arena_printf(arena, "%d", *major));
	return strings_join(arena, &texts, " ");
}

static void compilers_are_offered_best_first(void **state)
{
	assert_string_equal(nvcc_order(*state, official("1.11.0", "cu113")),
			    "11.4 11.5 11.6 11.7 11.8");
	assert_string_equal(nvcc_order(*state, official("1.13.1", "cu117")),
			    "11.7 11.8 11.6 11.5 11.4");
	assert_string_equal(nvcc_order(*state, official("1.13.1", "cpu")), "");
	assert_false(nvcc_fits(shipped, &(struct torch_build){.version = "2.12.0", .cuda = "11.8"},
			       "11.8"));
	assert_string_equal(gccs(*state, "1.11.0", "11.4"), "10 11 9 8 7 6 5");
	assert_string_equal(gccs(*state, "1.12.1", "11.4.152"), "9 8 7 6 5");
	assert_string_equal(gccs(*state, "1.13.1", "11.3"), "9 8 7 6 5");
	assert_string_equal(gccs(*state, "1.12.1", "10.2"), "7 6 5");
	assert_string_equal(gccs(*state, "2.5.1", "12.6"), "10 11 12 13 9");
	assert_string_equal(gccs(*state, "2.14.0", "13.0"), "11 12 13 14 15 10");
	assert_string_equal(gccs(*state, "2.14.0", NULL), "11 12 13 14 15 10");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(cubins_serve_their_own_major_upward),
		TEST(drivers_cover_or_tolerate_a_cuda),
		TEST(toolkits_and_cudnn_know_their_gpus),
		TEST(a_verdict_names_its_cause),
		TEST(glibc_bounds_a_build_on_both_sides),
		TEST(the_best_build_is_ranked_first),
		TEST(an_unlisted_build_follows_its_neighbours),
		TEST(targets_suit_both_nvcc_and_torch),
		TEST(compilers_are_offered_best_first),
	};

	return cmocka_run_group_tests(tests, open_shipped, close_shipped);
}
