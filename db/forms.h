/* The forms that a text in the matrix can be required to have. Private to db/. */
#pragma once

#include "base/text.h"

enum {
	LONGEST_DOTTED_NAME = 200
};

struct form {
	bool (*fits)(struct arena *arena, const char *text);
	const char *expected; /* completes "it needs ..." */
};

extern const struct form form_capability, form_commit, form_conda_spec, form_date, form_deb_path,
	form_dotted, form_module, form_used_name, form_minor, form_name, form_normal_name,
	form_path, form_pattern, form_pci_id, form_pin, form_python, form_range, form_release,
	form_requirement, form_sha256, form_site, form_url, form_version, form_words;
