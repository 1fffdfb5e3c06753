#include "project/manifests.h"

#include "base/file.h"
#include "formats/text/encoding.h"
#include "formats/text/scan.h"
#include "formats/text/toml.h"
#include "project/readers/reader.h"

enum {
	MAX_FILE_BYTES = 64 << 20
};

enum kind {
	KIND_REQUIREMENTS,
	KIND_TOML,
	KIND_YAML,
	KIND_CONDA_LIST,
	KIND_CONDA_LOCK,
	KIND_PIPFILE_LOCK,
	KIND_SETUP,
};

struct sign {
	const char *text;
	enum kind kind;
};

static const struct sign name_endings[] = {
	{"pipfile.lock", KIND_PIPFILE_LOCK},
	{".toml", KIND_TOML},
	{".yml", KIND_YAML},
	{".yaml", KIND_YAML},
	{".py", KIND_SETUP},
	{".cfg", KIND_SETUP},
	{"pipfile", KIND_TOML},
	{"uv.lock", KIND_TOML},
	{"poetry.lock", KIND_TOML},
};

/* No line of a requirements file starts so. */
static const struct sign line_starts[] = {
	{"[project]", KIND_TOML},           {"[tool.", KIND_TOML},
	{"[build-system]", KIND_TOML},      {"[dependency-groups]", KIND_TOML},
	{"lock-version =", KIND_TOML},      {"[[packages]]", KIND_TOML},
	{"dependencies:", KIND_YAML},       {"# $ conda create --name", KIND_CONDA_LIST},
	{"[[package]]", KIND_TOML},         {"[packages]", KIND_TOML},
	{"@EXPLICIT", KIND_CONDA_LIST},     {"\"pipfile-spec\"", KIND_PIPFILE_LOCK},
	{"content_hash:", KIND_CONDA_LOCK},
};

static enum kind kind_of(struct arena *arena, const char *path, const char *text)
{
	const char *name = text_lower(arena, path_name(path));
	struct slice rest = slice_of(text), line;

	/* conda-lock's file may have any name. */
	if (path_matches("*.y?(a)ml", name) && strstr(text, " content_hash:") &&
	    strstr(text, "\npackage:"))
		return KIND_CONDA_LOCK;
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

int manifest_load_text(struct arena *arena, const char *path, const char **out, struct error *err)
{
	struct slice bytes;

	if (file_read(arena, path, MAX_FILE_BYTES, &bytes, err) < 0)
		return error_reclassify(err, STATUS_USAGE, CAUSE_BAD_INPUT);
	*out = without_controls(arena, manifest_text(arena, path, bytes));
	return 0;
}

static int parse_toml(struct arena *arena, const char *path, const char *text, cJSON **out,
		      struct error *err)
{
	if (toml_parse(arena, slice_of(text), out, err) < 0)
		return -1;
	return check_lengths(*out, path_name(path), err);
}

int manifest_load_toml(struct arena *arena, const char *path, cJSON **out, struct error *err)
{
	const char *text;

	if (manifest_load_text(arena, path, &text, err) < 0)
		return -1;
	return parse_toml(arena, path, text, out, err) < 0 ? error_context(err, "%s", path) : 0;
}

static int read_toml(struct manifest_reader *reader, const char *text)
{
	const char *name = path_name(reader->path);
	cJSON *document;

	if (parse_toml(reader->arena, name, text, &document, reader->err) < 0)
		return -1;
	if (json_get(document, "lock-version") || text_starts(name, "pylock."))
		return pylock_read(reader, document);
	if (json_get(json_get(document, "metadata"), "content-hash") ||
	    text_equal(name, "poetry.lock"))
		return poetry_lock_read(reader, document);
	if (cJSON_IsArray(json_get(document, "package")) || text_equal(name, "uv.lock"))
		return uv_lock_read(reader, document);
	if (cJSON_IsObject(json_get(document, "packages")) || text_equal(name, "Pipfile"))
		return pipfile_read(reader, document);
	return pyproject_file_read(reader, document);
}

/* What `conda list` prints with --export, or with --explicit. */
static int read_conda_list(struct manifest_reader *reader, const char *text)
{
	struct slice rest = slice_of(text), line;

	for (reader->line = 1; slice_next(&rest, '\n', &line); reader->line++) {
		const char *at = line.data;
		const char *spec = slice_dup(reader->arena, slice_trim(scan_until(&at, "#\n")));
		const char *of_url = conda_spec_of_url(reader->arena, spec);

		if (*spec && *spec != '@')
			reader_add(reader, of_url ? of_url : spec, NULL)->kind = NEED_CONDA;
		if (needs_spend(reader->out, *spec != '\0', 0, reader->err) < 0)
			return -1;
	}
	return 0;
}

int reader_read(struct manifest_reader *reader)
{
	static int (*const readers[])(struct manifest_reader *, const char *) = {
		[KIND_TOML] = read_toml,
		[KIND_CONDA_LIST] = read_conda_list,
		[KIND_CONDA_LOCK] = conda_lock_read,
		[KIND_PIPFILE_LOCK] = pipfile_lock_read,
		[KIND_SETUP] = setup_file_read,
	};
	const char *path = reader->path, *text;
	enum kind kind;

	if (manifest_load_text(reader->arena, path, &text, reader->err) < 0)
		return -1;
	reader->strength = STRENGTH_MANIFEST;
	kind = kind_of(reader->arena, path, text);
	if (kind == KIND_REQUIREMENTS)
		return requirements_text_read(reader->arena, path, 0, text, reader->out,
					      reader->err);
	if (kind == KIND_YAML)
		return environment_file_read(reader, text);
	if (readers[kind](reader, text) == 0)
		return 0;
	if (reader->line)
		return error_context(reader->err, "%s:%zu", path, reader->line);
	return error_context(reader->err, "%s", path);
}

int project_file_read(struct arena *arena, const char *path, struct project_choice *choice,
		      struct project_needs *out, struct error *err)
{
	struct manifest_reader reader = {
		.arena = arena, .path = path, .choice = choice, .out = out, .err = err};

	strings_add_once(arena, &out->paths, path);
	return reader_read(&reader);
}
