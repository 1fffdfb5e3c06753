/* Lines of a requirements file that pip would refuse, read as their authors meant them. */
#include "base/file.h"
#include "formats/python/requirement.h"
#include "formats/text/scan.h"
#include "formats/web/url.h"
#include "project/readers/pip_line.h"
#include "sources/source_tree.h"

#define NAME_CHARACTERS LETTERS DIGITS "._-"

static bool is_installable(struct arena *arena, const char *path)
{
	if (!path_is_folder(path))
		return path_exists(path);
	/* An empty folder may be a submodule that is still to be filled. */
	return !folder_names(arena, path).count ||
	       path_exists(path_join(arena, path, "setup.py")) ||
	       path_exists(path_join(arena, path, "pyproject.toml"));
}

/* The file does not say where pip was to be run: in the file's own folder, or at the root. */
static int locate(struct arena *arena, const char *file, struct project_need *need,
		  struct error *err)
{
	const char *rest = need->text;
	const char *written = slice_dup(arena, slice_trim(scan_until(&rest, "[;")));
	const char *path = path_beside(arena, file, written);

	if (!is_installable(arena, path))
		path = written;
	if (!is_installable(arena, path))
		return error_input(err, "there is no package at '%s'", written);
	path = path_tidy(arena, path);
	need->text = arena_printf(arena, "%s%s%s",
				  !*path                                ? "."
				  : path_matches("@(..|../*|/*)", path) ? ""
									: "./",
				  path, rest);
	return 0;
}

/* Python and CUDA are no packages, but files often list them so. */
static void add_parsed(struct arena *arena, struct project_need need,
		       const struct requirement *requirement, struct project_needs *out)
{
	const struct specifiers *range = &requirement->specifiers;

	need.text = requirement->text;
	if (text_equal(requirement->name, "python")) {
		const struct version *pin = specifiers_pin(range);

		if (!*range->text || (pin && pin->release_count < 2))
			return;
		need.kind = pin ? NEED_PYTHON_VERSION : NEED_PYTHON_RANGE;
		need.text = pin ? version_minor(arena, pin->text) : range->text;
	} else if (text_equal(requirement->name, "cuda")) {
		if (!specifiers_pin(range))
			return;
		need.kind = NEED_CUDA;
		need.text = arena_printf(arena, "==%s.*",
					 version_minor(arena, specifiers_pin(range)->text));
		need.strength = STRENGTH_DOCUMENTATION;
	}
	VEC_PUSH(arena, &out->entries, need);
}

/* "torch=1.4", "numpy 1.19" and "scipy=>1.2". */
static bool parse_with_typos(struct arena *arena, const char *text, struct requirement *out)
{
	const char *at = text, *marker = text + strcspn(text, ";"), *versions;

	if (requirement_parse(arena, text, PARSE_STRICT, out, IGNORE_ERROR) == 0)
		return true;
	scan_while(&at, NAME_CHARACTERS);
	if (*at == '[' && strchr(at, ']'))
		at = strchr(at, ']') + 1;
	if (at >= marker)
		return false;
	versions =
		specifiers_suggest(arena, slice_dup(arena, slice_trim(slice_between(at, marker))));
	return versions && requirement_parse(arena,
					     arena_printf(arena, "%.*s%s%s", (int)(at - text), text,
							  versions, marker),
					     PARSE_STRICT, out, IGNORE_ERROR) == 0;
}

/*
 * Reads several requirements on one line. Any prose would pass for a list of names, so each must
 * have a version, unless the line starts with "pip install".
 */
static bool add_each_word(struct arena *arena, const char *text, bool is_command,
			  struct project_need need, struct project_needs *out)
{
	const struct strings words = strings_split(arena, text, SPACES);
	struct VEC(struct requirement) parsed = {0};

	VEC_EACH(word, &words) {
		struct requirement requirement;

		if (is_digit(**word) || !parse_with_typos(arena, *word, &requirement) ||
		    (!is_command && !*requirement.specifiers.text))
			return false;
		VEC_PUSH(arena, &parsed, requirement);
	}
	VEC_EACH(requirement, &parsed)
		add_parsed(arena, need, requirement, out);
	return parsed.count;
}

/* A line may be copied from a list in setup.py, or have a comment with no space before it. */
static const char *without_decoration(struct arena *arena, const char *text)
{
	struct slice line = slice_trim(scan_until(&text, "#"));

	if (line.length && is_one_of(line.data[line.length - 1], ",;"))
		line.length--;
	if (line.length > 1 && is_one_of(line.data[0], "'\"") &&
	    line.data[line.length - 1] == line.data[0])
		line = (struct slice){line.data + 1, line.length - 2};
	return slice_dup(arena, line);
}

/* NAME=VERSION=BUILD: a line of `conda list --export`, saved without its heading. */
static bool is_conda_export(const char *at)
{
	return scan_while(&at, NAME_CHARACTERS).length && scan_text(&at, "=") && is_digit(*at) &&
	       scan_while(&at, NAME_CHARACTERS "+!").length && scan_text(&at, "=") &&
	       scan_while(&at, NAME_CHARACTERS "+").length && !*at;
}

int requirement_repair(struct arena *arena, const char *path, struct project_need need,
		       struct project_needs *out, struct error *err)
{
	const char *text = need.text;
	const bool is_command =
		scan_text(&text, "pip install ") || scan_text(&text, "pip3 install ");
	struct requirement requirement;

	if (location_is_direct(text) || (need.editable && !strchr(text, '@'))) {
		need.text = text;
		if (!url_scheme(arena, text) && locate(arena, path, &need, err) < 0)
			return -1;
		VEC_PUSH(arena, &out->entries, need);
		return 0;
	}
	if (requirement_parse(arena, text, PARSE_STRICT, &requirement, err) == 0) {
		add_parsed(arena, need, &requirement, out);
		return 0;
	}
	text = without_decoration(arena, text);
	if (is_conda_export(text)) {
		need.kind = NEED_CONDA;
		VEC_PUSH(arena, &out->entries, need);
	} else if (parse_with_typos(arena, text, &requirement)) {
		add_parsed(arena, need, &requirement, out);
	} else if (!add_each_word(arena, text, is_command, need, out)) {
		return -1;
	}
	return 0;
}
