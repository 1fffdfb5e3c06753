/* The settings of pip and uv that change what is installed, other than where it comes from. */
#include "base/file.h"
#include "config/entries.h"
#include "formats/python/requirement.h"
#include "formats/text/units.h"
#include "install/request_reader.h"
#include "project/manifests.h"

enum effect {
	PRE,
	PREFER_BINARY,
	REQUIRE_HASHES,
	NO_BINARY,
	ONLY_BINARY,
	CONSTRAINT,
	EXCLUDE_NEWER,
	NOT_HONOURED,
};

struct inherited_option {
	const char *name;
	enum effect effect;
	const char
		*usual; /* a pattern for the values that ask for what envd does anyway, or NULL */
};

static const struct inherited_option pip_options[] = {
	{"pre", PRE, NULL},
	{"prefer-binary", PREFER_BINARY, NULL},
	{"require-hashes", REQUIRE_HASHES, NULL},
	{"no-binary", NO_BINARY, ":none:"},
	{"only-binary", ONLY_BINARY, ":none:"},
	{"constraint", CONSTRAINT, NULL},
	{"uploaded-prior-to", EXCLUDE_NEWER, NULL},
	{"all-releases", NOT_HONOURED, NULL},
	{"only-final", NOT_HONOURED, NULL},
	{"build-constraint", NOT_HONOURED, NULL},
	{"config-settings", NOT_HONOURED, NULL},
	{"ignore-requires-python", NOT_HONOURED, NULL},
	{"no-deps", NOT_HONOURED, NULL},
	{"no-dependencies", NOT_HONOURED, NULL},
	{"platform", NOT_HONOURED, NULL},
	{"python-version", NOT_HONOURED, NULL},
	{"requirement", NOT_HONOURED, NULL},
	{0},
};

static const struct inherited_option uv_options[] = {
	{"prerelease", PRE, "if-necessary*"},
	{"require-hashes", REQUIRE_HASHES, NULL},
	{"no-binary", NO_BINARY, ":none:"},
	{"no-binary-package", NO_BINARY, NULL},
	{"only-binary", ONLY_BINARY, ":none:"},
	{"no-build", ONLY_BINARY, NULL},
	{"no-build-package", ONLY_BINARY, NULL},
	{"constraint", CONSTRAINT, NULL},
	{"exclude-newer", EXCLUDE_NEWER, NULL},
	{"build-constraint", NOT_HONOURED, NULL},
	{"build-constraint-dependencies", NOT_HONOURED, NULL},
	{"config-settings", NOT_HONOURED, NULL},
	{"constraint-dependencies", NOT_HONOURED, NULL},
	{"dependency-metadata", NOT_HONOURED, NULL},
	{"exclude", NOT_HONOURED, NULL},
	{"exclude-newer-package", NOT_HONOURED, NULL},
	{"extra-build-dependencies", NOT_HONOURED, NULL},
	{"extra-build-variables", NOT_HONOURED, NULL},
	{"index-strategy", NOT_HONOURED, "first-index"},
	{"no-deps", NOT_HONOURED, NULL},
	{"no-sources", NOT_HONOURED, NULL},
	{"override", NOT_HONOURED, NULL},
	{"override-dependencies", NOT_HONOURED, NULL},
	{"python-platform", NOT_HONOURED, NULL},
	{"resolution", NOT_HONOURED, "highest"},
	{"torch-backend", NOT_HONOURED, "auto"},
	{0},
};

/* A flag that is on stands for every package. */
static void add_names(struct arena *arena, const struct setting_entry *entry, bool is_on,
		      struct strings *out)
{
	const struct strings names =
		values_of(arena, is_on ? ":all:" : strings_join(arena, &entry->values, ","), ",");

	VEC_EACH(name, &names) {
		if (text_equal(*name, ":none:"))
			out->count = 0;
		else
			strings_add_once(arena, out,
					 **name == ':' ? *name : name_normalise(arena, *name));
	}
}

/* Returns 1 if it is honoured, and 0 if it is not. */
static int apply(struct arena *arena, const struct inherited_option *option,
		 const struct setting_entry *entry, bool is_on, struct project_needs *needs,
		 struct error *err)
{
	const char *value = strings_join(arena, &entry->values, " ");

	switch (option->effect) {
	case PRE:
		is_on |= text_equal(value, "allow");
		needs->pre |= is_on;
		return is_on;
	case PREFER_BINARY:
		needs->prefer_binary |= is_on;
		return is_on;
	case REQUIRE_HASHES:
		needs->require_hashes |= is_on;
		return is_on;
	case NO_BINARY:
		add_names(arena, entry, is_on, &needs->no_binary);
		return 1;
	case ONLY_BINARY:
		add_names(arena, entry, is_on, &needs->only_binary);
		return 1;
	case CONSTRAINT:
		VEC_EACH(path, &entry->values)
			if (requirements_file_read(arena, *path, true, needs, err) < 0)
				return setting_entry_blame(entry, err);
		return 1;
	case EXCLUDE_NEWER:
		if (!needs->exclude_newer && timestamp_parse(value))
			needs->exclude_newer = value;
		return timestamp_parse(value) != 0;
	case NOT_HONOURED:
		break;
	}
	return 0;
}

static int
read_program(struct context *context, const char *program, const struct inherited_option *options,
	     void (*gather)(struct setting_entries *entries, const struct strings *names),
	     struct project_needs *needs, struct error *err)
{
	struct setting_entries entries = {.arena = context->arena};
	struct strings names = {0};

	for (const struct inherited_option *option = options; option->name; option++)
		VEC_PUSH(context->arena, &names, option->name);
	gather(&entries, &names);
	for (const struct inherited_option *option = options; option->name; option++) {
		const struct setting_entry *entry = setting_entries_find(&entries, option->name);
		bool is_on;
		int honoured;

		if ((setting_entry_to_flag(context->arena, entry, &is_on, IGNORE_ERROR) == 0 &&
		     !is_on) ||
		    (option->usual && entry->values.count == 1 &&
		     path_matches(option->usual, entry->values.items[0])))
			continue;
		honoured = apply(context->arena, option, entry, is_on, needs, err);
		if (honoured < 0)
			return -1;
		if (honoured)
			report_note(context->reporter, "following %s's %s, from %s", program,
				    option->name, entry->origin);
		else
			report_warning(context->reporter, "option-ignored",
				       "%s's %s, from %s, has no effect in envd", program,
				       option->name, entry->origin);
	}
	return 0;
}

int inherited_options_read(struct context *context, struct project_needs *needs, struct error *err)
{
	if (read_program(context, "pip", pip_options, setting_entries_named_from_pip, needs, err) <
	    0)
		return -1;
	return read_program(context, "uv", uv_options, setting_entries_named_from_uv, needs, err);
}
