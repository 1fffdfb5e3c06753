#include "fixtures.h"

static struct error refusal_of(struct arena *arena, const char *typed)
{
	struct error err = {0};
	struct gpu gpu;

	if (gpu_from_name(arena, shipped, typed, &gpu, &err) == 0)
		fail_msg("'%s' was taken for the %s", typed, gpu_label(arena, &gpu));
	assert_int_equal(err.status, STATUS_USAGE);
	return err;
}

static void names_are_read_as_people_type_them(void **state)
{
	static const struct {
		const char *typed, *label;
		int capability;
	} cases[] = {
		{"3090", "RTX 3090", 86},
		{"rtx a5000", "RTX A5000", 86},
		{"a5000", "RTX A5000", 86},
		{"Quadro RTX A6000", "RTX A6000", 86},
		{"RTX3090Ti", "RTX 3090 Ti", 86},
		{"NVIDIA GeForce RTX 3090 24GB", "RTX 3090", 86},
		{"3050", "RTX 3050", 86},
		{"GTX 2080 Ti", "RTX 2080 Ti", 75},
		{"1080ti", "GTX 1080 Ti", 61},
		{"GT 1030", "GT 1030", 61},
		{"A100-SXM4-40GB", "A100-SXM4-40GB", 80},
		{"Tesla A100", "A100", 80},
		{"a100 80gb", "A100 80GB", 80},
		{"NVIDIA A100-SXM4-40GB MIG 1g.5gb", "A100", 80},
		{"A10", "A10", 86},
		{"H100", "H100", 90},
		{"H100 SXM", "H100", 90},
		{"v100", "Tesla V100", 70},
		{"Tesla V100-SXM2-32GB", "Tesla V100 SXM2 32GB", 70},
		{"t4", "Tesla T4", 75},
		{"k80", "Tesla K80", 37},
		{"L40S", "L40S", 89},
		{"Quadro RTX 6000", "Quadro RTX 6000", 75},
		{"rtx 6000 ada", "RTX 6000 Ada", 89},
		{"RTX PRO 6000", "RTX PRO 6000", 120},
		{"NVIDIA TITAN X (Pascal)", "TITAN X Pascal", 61},
		{"titan rtx", "TITAN RTX", 75},
		{"sm_86", "sm_86 GPU", 86},
		{"8.6", "sm_86 GPU", 86},
		{"14.0", "sm_140 GPU", 140},
	};
	struct error err;
	struct gpu gpu;

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		assert_ok(gpu_from_name(*state, shipped, cases[i].typed, &gpu, &err), &err);
		assert_string_equal(gpu_label(*state, &gpu), cases[i].label);
		assert_int_equal(gpu.capability, cases[i].capability);
	}
}

/* A name may be refused only if the table itself gives it to two capabilities. */
static void full_names_find_their_own_row(void **state)
{
	const struct gpu_models models = shipped->gpus;
	struct error err;
	struct gpu gpu;

	(void)state;
	VEC_EACH(model, &models) {
		AUTO_ARENA struct arena *scratch = arena_new();
		bool shared = false;

		if (!text_starts(model->name, "NVIDIA ") && !text_starts(model->name, "Tesla "))
			continue;
		VEC_EACH(other, &models)
			shared = shared || (text_equal(other->name, model->name) &&
					    other->capability != model->capability);
		if (shared)
			continue;
		assert_ok(gpu_from_name(scratch, shipped, model->name, &gpu, &err), &err);
		assert_int_equal(gpu.capability, model->capability);
	}
}

static void an_ambiguous_name_lists_what_it_may_mean(void **state)
{
	assert_string_equal(refusal_of(*state, "RTX 6000").message,
			    "'RTX 6000' fits GPUs of different capabilities\n"
			    "Quadro RTX 6000 is 7.5\n"
			    "RTX 6000 Ada Generation is 8.9\n"
			    "RTX PRO 6000 Blackwell Server Edition is 12.0");
	assert_string_equal(cause_name(refusal_of(*state, "titan x").cause), "gpu-ambiguous");
}

static void an_unknown_name_gets_near_ones(void **state)
{
	const struct error typo = refusal_of(*state, "RTX 3009");

	assert_contains(typo.message, "unknown GPU 'RTX 3009'\nDid you mean ");
	assert_contains(typo.message, "RTX 3090");
	assert_contains(typo.advice, "--gpu 8.6");
	assert_string_equal(refusal_of(*state, "Radeon VII").message, "unknown GPU 'Radeon VII'");
	assert_string_equal(refusal_of(*state, "").message, "unknown GPU ''");
	assert_string_equal(refusal_of(*state, "8.5").message,
			    "no GPU has the compute capability '8.5'");
	assert_contains(refusal_of(*state, arena_printf(*state, "%0999d", 1)).message, "too long");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(names_are_read_as_people_type_them),
		TEST(full_names_find_their_own_row),
		TEST(an_ambiguous_name_lists_what_it_may_mean),
		TEST(an_unknown_name_gets_near_ones),
	};

	return cmocka_run_group_tests(tests, open_shipped, close_shipped);
}
