/* A match spec, a build string and three of conda's versions, a line each. */
#include "formats/conda/conda_spec.h"
#include "fuzz.h"

void fuzz(struct arena *arena, struct slice input, struct error *err)
{
	const char *text = take_line(arena, &input), *build = take_line(arena, &input);
	struct conda_spec spec, again;
	const char *versions[3];

	for (size_t i = 0; i < COUNT_OF(versions); i++)
		versions[i] = take_line(arena, &input);
	check_order(conda_version_compare, versions);
	REQUIRE(conda_version_starts(versions[0], versions[0]));
	conda_version_starts(versions[0], versions[1]);
	text = conda_spec_without_brackets(arena, text);
	if (!text || !accepted(conda_spec_parse(arena, text, &spec, err), err))
		return;
	REQUIRE(*spec.name && conda_spec_parse(arena, spec.text, &again, err) == 0);
	REQUIRE(text_equal(spec.name, again.name));
	for (size_t i = 0; i < COUNT_OF(versions); i++)
		REQUIRE(conda_spec_match(&spec, versions[i], build) ==
			conda_spec_match(&again, versions[i], build));
}
