#include "support.h"

#include "db/recipe.h"

static const char *variables_for(struct arena *arena, const struct capabilities *targets)
{
	const char *text = "{\"variables\": {\"ALWAYS\": \"yes\", \"ONLY_CUDA\": \"{gpu}\", "
			   "\"ARCHS\": \"{archs|digits}\"}}";
	struct strings variables;
	struct error err;
	cJSON *recipe;

	assert_ok(json_parse(arena, slice_of(text), &recipe, &err), &err);
	variables = recipe_variables(arena, recipe, NULL, targets);
	return strings_join(arena, &variables, " ");
}

static void variables_about_gpus_are_set_only_for_a_build_that_has_some(void **state)
{
	struct capabilities targets = {0};

	assert_string_equal(variables_for(*state, &targets), "ALWAYS=yes");
	capabilities_add(*state, &targets, 80);
	capabilities_add(*state, &targets, 86);
	assert_string_equal(variables_for(*state, &targets), "ALWAYS=yes ONLY_CUDA=1 ARCHS=80;86");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(variables_about_gpus_are_set_only_for_a_build_that_has_some),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
