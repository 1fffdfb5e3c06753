/* The formats of manifests and locks: how each is recognised, and which function reads it. */
#include "base/file.h"
#include "project/readers/reader.h"

/* A kind of file that lists needs. Fields that do not apply to it are left out. */
struct format {
	enum manifest_kind kind;
	bool locates_errors; /* the reader itself puts the file and the line before its errors */
	bool is_flat_lock;   /* it does not say which of its pins the project asked for */

	/* A pattern for the names that discovery takes for this format without opening the file. */
	const char *found_as;

	/* A file that is being read has this format if its name, in lower case, matches... */
	const char *names;
	bool (*is_content)(const char *text); /* ...and its text passes any such test. */
	/* Where no name matches, the first line that starts with one of these decides. */
	const char *line_starts[4];
	/*
	 * For TOML, the tests above only show that it is TOML. Once it is parsed, it goes to the
	 * first row whose `found_as` matches, or whose key it has: in `table`, or else at the top.
	 */
	struct {
		const char *table, *key;
		int type; /* cJSON's for the key's value; 0 for any */
	} toml;

	/* A row has one of these two, unless reader_read_found() reads its kind itself. */
	int (*read_text)(struct manifest_reader *, const char *text);
	int (*read_toml)(struct manifest_reader *, const cJSON *document);
};

/* The first row takes any file that no other does, and the last takes any other TOML. */
static const struct format formats[] = {
	{MANIFEST_REQUIREMENTS, .read_text = requirements_read, .locates_errors = true},
	{MANIFEST_CONSTRAINTS, .found_as = "constraints*.txt"},
	{MANIFEST_PYTHON_VERSION, .found_as = ".python-version"},
	{MANIFEST_LOCK, .names = "*.y?(a)ml", .is_content = is_conda_lock,
	 .line_starts = {"content_hash:"}, .read_text = conda_lock_read, .is_flat_lock = true},
	{MANIFEST_CONDA, .names = "*.y?(a)ml", .line_starts = {"dependencies:"},
	 .read_text = environment_file_read, .locates_errors = true},
	{MANIFEST_CONDA, .line_starts = {"# $ conda create --name", "@EXPLICIT"},
	 .read_text = conda_list_read},
	{MANIFEST_PACKAGE, .found_as = "setup.@(py|cfg)", .names = "*.@(py|cfg)",
	 .read_text = setup_file_read},
	{MANIFEST_LOCK, .found_as = "Pipfile.lock", .names = "*pipfile.lock",
	 .line_starts = {"\"pipfile-spec\""}, .read_text = pipfile_lock_read, .is_flat_lock = true},
	{MANIFEST_LOCK, .found_as = "pylock?(.*).toml",
	 .line_starts = {"lock-version =", "[[packages]]"}, .toml = {.key = "lock-version"},
	 .read_toml = pylock_read, .is_flat_lock = true},
	{MANIFEST_LOCK, .found_as = "poetry.lock", .names = "*poetry.lock",
	 .toml = {.table = "metadata", .key = "content-hash"}, .read_toml = poetry_lock_read},
	{MANIFEST_LOCK, .found_as = "uv.lock", .names = "*uv.lock", .line_starts = {"[[package]]"},
	 .toml = {.key = "package", .type = cJSON_Array}, .read_toml = uv_lock_read},
	{MANIFEST_PIPFILE, .found_as = "Pipfile", .names = "*pipfile",
	 .line_starts = {"[packages]"}, .toml = {.key = "packages", .type = cJSON_Object},
	 .read_toml = pipfile_read},
	{MANIFEST_PACKAGE, .found_as = "pyproject.toml", .names = "*.toml",
	 .line_starts = {"[project]", "[tool.", "[build-system]", "[dependency-groups]"},
	 .read_toml = pyproject_file_read},
};

bool manifest_kind_of_name(const char *name, enum manifest_kind *out)
{
	for (size_t i = 0; i < COUNT_OF(formats); i++) {
		*out = formats[i].kind;
		if (formats[i].found_as && path_matches(formats[i].found_as, name))
			return true;
	}
	return false;
}

static bool is_line_of(const struct format *format, const char *line)
{
	for (size_t i = 0; i < COUNT_OF(format->line_starts) && format->line_starts[i]; i++)
		if (strncasecmp(line, format->line_starts[i], strlen(format->line_starts[i])) == 0)
			return true;
	return false;
}

static const struct format *format_of_text(const char *lower_name, const char *text)
{
	for (size_t i = 0; i < COUNT_OF(formats); i++)
		if (formats[i].names && path_matches(formats[i].names, lower_name) &&
		    (!formats[i].is_content || formats[i].is_content(text)))
			return &formats[i];
	for (struct slice rest = slice_of(text), line; slice_next(&rest, '\n', &line);)
		for (size_t i = 0; i < COUNT_OF(formats); i++)
			if (is_line_of(&formats[i], line.data + strspn(line.data, " \t")))
				return &formats[i];
	return &formats[0];
}

static bool is_toml_of(const struct format *format, const char *name, const cJSON *document)
{
	const cJSON *value;

	if (!format->toml.key || path_matches(format->found_as, name))
		return true;
	value = json_get(format->toml.table ? json_get(document, format->toml.table) : document,
			 format->toml.key);
	return value && (value->type & format->toml.type) == format->toml.type;
}

static int read_as(struct manifest_reader *reader, const struct format *format, const char *text)
{
	const char *name = path_name(reader->path);
	const size_t first = reader->out->entries.count;
	cJSON *document = NULL;

	if (format->read_toml) {
		if (manifest_parse_toml(reader->arena, name, text, &document, reader->err) < 0)
			return -1;
		for (format = formats; !format->read_toml || !is_toml_of(format, name, document);)
			format++;
	}
	reader->strength = format->kind == MANIFEST_LOCK ? STRENGTH_LOCK : STRENGTH_MANIFEST;
	if ((format->read_toml ? format->read_toml(reader, document)
			       : format->read_text(reader, text)) < 0)
		return -1;
	if (format->is_flat_lock && reader->discovery)
		needs_limit_unasked(reader->arena, reader->out, first);
	return 0;
}

static int read_any(struct manifest_reader *reader)
{
	const char *path = reader->path, *text;
	const struct format *format;

	if (manifest_load_text(reader->arena, path, &text, reader->err) < 0)
		return -1;
	format = format_of_text(text_lower(reader->arena, path_name(path)), text);
	if (read_as(reader, format, text) == 0)
		return 0;
	if (format->locates_errors)
		return -1;
	if (reader->line)
		return error_context(reader->err, "%s:%zu", path, reader->line);
	return error_context(reader->err, "%s", path);
}

int reader_read_found(struct manifest_reader *reader, enum manifest_kind kind)
{
	if (kind == MANIFEST_CONSTRAINTS)
		return requirements_file_read(reader->arena, reader->path, true, reader->out,
					      reader->err);
	return kind == MANIFEST_PYTHON_VERSION ? python_version_read(reader) : read_any(reader);
}

int project_file_read(struct arena *arena, const char *path, struct project_choice *choice,
		      struct project_needs *out, struct error *err)
{
	struct manifest_reader reader = {
		.arena = arena, .path = path, .choice = choice, .out = out, .err = err};

	strings_add_once(arena, &out->paths, path);
	return read_any(&reader);
}
