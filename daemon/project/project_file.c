#include "project/project_file.h"

#include "base/file.h"
#include "formats/encoding.h"
#include "formats/scan.h"
#include "formats/toml.h"
#include "project/project_reader.h"

enum {
	MAX_FILE_BYTES = 64 << 20
};

enum kind {
	KIND_REQUIREMENTS,
	KIND_TOML,
	KIND_YAML,
	KIND_CONDA_LIST,
	KIND_UNREAD,
};

struct sign {
	const char *text;
	enum kind kind;
};

static const struct sign name_endings[] = {
	{".toml", KIND_TOML},     {".yml", KIND_YAML},           {".yaml", KIND_YAML},
	{".py", KIND_UNREAD},     {".cfg", KIND_UNREAD},         {"pipfile", KIND_UNREAD},
	{"uv.lock", KIND_UNREAD}, {"pipfile.lock", KIND_UNREAD}, {"poetry.lock", KIND_UNREAD},
};

/* No line of a requirements file starts so. */
static const struct sign line_starts[] = {
	{"[project]", KIND_TOML},      {"[tool.", KIND_TOML},
	{"[build-system]", KIND_TOML}, {"[dependency-groups]", KIND_TOML},
	{"lock-version =", KIND_TOML}, {"[[packages]]", KIND_TOML},
	{"dependencies:", KIND_YAML},  {"# $ conda create --name", KIND_CONDA_LIST},
};

static enum kind kind_of(struct arena *arena, const char *path, const char *text)
{
	const char *name = text_lower(arena, path_name(path));
	struct slice rest = slice_of(text), line;

	for (size_t i = 0; i < COUNT_OF(name_endings); i++)
		if (text_ends(name, name_endings[i].text))
			return name_endings[i].kind;
	while (slice_next(&rest, '\n', &line)) {
		const char *start = line.data + strspn(line.data, " \t");

		for (size_t i = 0; i < COUNT_OF(line_starts); i++)
			if (strncasecmp(start, line_starts[i].text, strlen(line_starts[i].text)) ==
			    0)
				return line_starts[i].kind;
	}
	return KIND_REQUIREMENTS;
}

/* A comment in a legacy encoding decodes to control characters, which TOML and YAML forbid. */
static const char *without_controls(struct arena *arena, const char *text)
{
	struct buffer plain = {.arena = arena};

	for (struct slice rest = slice_of(text); rest.length;) {
		uint32_t code = 0;
		size_t length = utf8_read(rest, &code);
		const bool is_control = (code < ' ' && code != '\n' && code != '\t') ||
					(code >= 0x7f && code < 0xa0);

		length += !length;
		utf8_write(&plain, is_control ? ' ' : code);
		rest = (struct slice){rest.data + length, rest.length - length};
	}
	return buffer_text(&plain);
}

/* The readers search tables and lists from end to end. */
static int check_lengths(const cJSON *value, const char *key, struct error *err)
{
	const cJSON *member;

	if (cJSON_GetArraySize(value) > NEEDS_MAX_ITEMS)
		return error_input(err, "'%s' has too many entries; the limit is %d", key,
				   NEEDS_MAX_ITEMS);
	cJSON_ArrayForEach(member, value)
		if (check_lengths(member, member->string ? member->string : key, err) < 0)
			return -1;
	return 0;
}

static int read_toml(struct project_reader *reader, const char *text)
{
	cJSON *document;

	if (toml_parse(reader->arena, slice_of(text), &document, reader->err) < 0 ||
	    check_lengths(document, path_name(reader->path), reader->err) < 0)
		return -1;
	if (json_get(document, "lock-version") || text_starts(path_name(reader->path), "pylock."))
		return pylock_read(reader, document);
	return pyproject_file_read(reader, document);
}

static int read_conda_list(struct project_reader *reader, const char *text)
{
	struct slice rest = slice_of(text), line;

	while (slice_next(&rest, '\n', &line)) {
		const char *at = line.data;
		const struct slice spec = slice_trim(scan_until(&at, "#\n"));

		if (spec.length)
			project_add(reader, slice_dup(reader->arena, spec), NULL)->kind =
				NEED_CONDA;
		if (needs_spend(reader->out, spec.length > 0, 0, reader->err) < 0)
			return error_context(reader->err, "%s", reader->path);
	}
	return 0;
}

int project_file_read(struct arena *arena, const char *path, struct project_choice *choice,
		      struct project_needs *out, struct error *err)
{
	struct project_reader reader = {arena, path, choice, out, err};
	struct slice bytes;
	const char *text;

	if (file_read(arena, path, MAX_FILE_BYTES, &bytes, err) < 0)
		return error_reclassify(err, STATUS_USAGE, "bad-input");
	text = without_controls(arena, text_decode(arena, bytes));
	strings_add_once(arena, &out->paths, path);
	switch (kind_of(arena, path, text)) {
	case KIND_REQUIREMENTS:
		return requirements_text_read(arena, path, 0, text, out, err);
	case KIND_TOML:
		return read_toml(&reader, text) < 0 ? error_context(err, "%s", path) : 0;
	case KIND_YAML:
		return environment_file_read(&reader, text);
	case KIND_CONDA_LIST:
		return read_conda_list(&reader, text);
	case KIND_UNREAD:
		break;
	}
	error_input(err, "envd cannot read requirements from '%s'", path);
	return error_advice(err, "It reads requirements.txt, pyproject.toml, environment.yml and "
				 "pylock.toml. To install a project itself, name its folder.");
}
