/* pipenv's Pipfile and Pipfile.lock, whose entries have one form. */
#include "base/file.h"
#include "formats/python/requirement.h"
#include "formats/text/scan.h"
#include "formats/text/toml.h"
#include "formats/web/url.h"
#include "project/readers/reader.h"
#include "sources/url_variables.h"

struct pipfile {
	struct manifest_reader *reader;
	const cJSON *sources;
	/* JSON keeps no lines, so a lock's are found by following its keys through its text. */
	const char *text; /* NULL for a Pipfile */
	const char *at;
	size_t line;
};

static void move_to(struct pipfile *pipfile, const cJSON *value)
{
	struct manifest_reader *reader = pipfile->reader;
	const char *found;

	if (!pipfile->text) {
		reader->line = toml_line_of(value);
		return;
	}
	found = strstr(pipfile->at, arena_printf(reader->arena, "\"%s\":", value->string));
	for (found = found ? found : strchr(pipfile->at, '\0'); pipfile->at < found; pipfile->at++)
		pipfile->line += *pipfile->at == '\n';
	reader->line = pipfile->line;
}

/* Each variable of a marker may be a key of its own: sys_platform = "== 'linux'". */
static const char *read_marker(struct arena *arena, const cJSON *entry)
{
	static const char *const variables[] = {"os_name",         "sys_platform",
						"platform_system", "platform_machine",
						"python_version",  "python_full_version"};
	const char *marker = json_string(entry, "markers");

	for (size_t i = 0; i < COUNT_OF(variables); i++)
		if (json_string(entry, variables[i]))
			marker =
				markers_both(arena, marker,
					     arena_printf(arena, "%s %s", variables[i],
							  json_string_or(entry, variables[i], "")));
	return marker;
}

/* A package that names no source comes from the first, whatever that is called. */
static void use_index(struct pipfile *pipfile, const char *name, const char *package,
		      bool is_hashed)
{
	const cJSON *source;

	cJSON_ArrayForEach(source, pipfile->sources) {
		const bool is_first = source == pipfile->sources->child;
		const char *url = json_string(source, "url");

		if (!url || !(name ? text_equal(json_string(source, "name"), name) : is_first))
			continue;
		/* If a variable is not set, the address stays as written and fails in use. */
		url = line_with_public_values(pipfile->reader->arena, url);
		location_with_values(pipfile->reader->arena, url, &url, IGNORE_ERROR);
		if (is_first && is_hashed)
			reader_hint_index(pipfile->reader, url, package);
		else
			reader_use_index(pipfile->reader, url, is_first ? NULL : package);
	}
}

static int add_entry(struct pipfile *pipfile, const cJSON *entry)
{
	struct manifest_reader *reader = pipfile->reader;
	struct arena *arena = reader->arena;
	const struct strings extras = json_strings(arena, entry, "extras"),
			     written = json_strings(arena, entry, "hashes");
	const char *versions =
		cJSON_IsString(entry) ? entry->valuestring : json_string_or(entry, "version", "*");
	const char *name = name_with_extras(arena, entry->string, &extras),
		   *file = json_string(entry, "file");
	const char *location = reader_location(reader, entry);
	struct strings hashes = {0};
	struct project_need *need;

	move_to(pipfile, entry);
	if (!name_is_valid(entry->string))
		return error_input(reader->err, "'%s' is not a package's name", entry->string);
	if (!cJSON_IsString(entry) && !cJSON_IsObject(entry))
		return error_input(reader->err, "%s: expected a version in quotes, or a table",
				   entry->string);
	VEC_EACH(hash, &written)
		if (reader_add_hash(reader, *hash, &hashes) < 0)
			return -1;
	if (file)
		location = url_scheme(arena, file)
				   ? file
				   : url_from_path(arena, reader_path(reader, file));
	use_index(pipfile, json_string(entry, "index"), entry->string, hashes.count);
	if (location)
		name = arena_printf(arena, "%s @ %s", name, location);
	else if (!text_equal(versions, "*"))
		name = arena_printf(arena, "%s%s%s", name, is_digit(*versions) ? "==" : "",
				    versions);
	need = reader_add(reader, name, read_marker(arena, entry));
	need->hashes = hashes;
	need->editable = json_flag(entry, "editable") && !json_get(entry, "git");
	return needs_spend(reader->out, 1, 0, reader->err);
}

/* Any other table than the main one is a group, of which that for development is called "dev". */
static int add_tables(struct pipfile *pipfile, const cJSON *document, const char *main,
		      const char *development)
{
	struct manifest_reader *reader = pipfile->reader;
	const cJSON *table, *entry;

	cJSON_ArrayForEach(table, document) {
		const char *group = text_equal(table->string, development) ? "dev" : table->string;

		if (!cJSON_IsObject(table) ||
		    path_matches("@(_meta|requires|scripts|pipenv)", group) ||
		    (!text_equal(group, main) &&
		     !reader_offer(reader, &reader->choice->groups, group)))
			continue;
		move_to(pipfile, table);
		cJSON_ArrayForEach(entry, table)
			if (add_entry(pipfile, entry) < 0)
				return -1;
	}
	return 0;
}

static void add_python(struct pipfile *pipfile, const cJSON *requires)
{
	const cJSON *version = json_get(requires, "python_version");
	struct arena *arena = pipfile->reader->arena;

	version = version ? version : json_get(requires, "python_full_version");
	if (!cJSON_IsString(version) || !is_digit(*version->valuestring) ||
	    !strchr(version->valuestring, '.'))
		return;
	move_to(pipfile, version);
	reader_add(pipfile->reader, version_minor(arena, version->valuestring), NULL)->kind =
		NEED_PYTHON_VERSION;
	pipfile->at = pipfile->text;
	pipfile->line = 1;
}

int pipfile_read(struct manifest_reader *reader, const cJSON *document)
{
	struct pipfile pipfile = {.reader = reader, .sources = json_get(document, "source")};

	add_python(&pipfile, json_get(document, "requires"));
	reader->out->pre |= json_flag(json_get(document, "pipenv"), "allow_prereleases");
	return add_tables(&pipfile, document, "packages", "dev-packages");
}

int pipfile_lock_read(struct manifest_reader *reader, const char *text)
{
	struct pipfile pipfile = {.reader = reader, .text = text, .at = text, .line = 1};
	cJSON *document;

	if (json_parse(reader->arena, slice_of(text), &document, reader->err) < 0)
		return -1;
	if (!cJSON_IsObject(document) || !cJSON_IsObject(json_get(document, "default")))
		return error_input(reader->err, "it has no 'default' packages");
	pipfile.sources = json_get(json_get(document, "_meta"), "sources");
	add_python(&pipfile, json_get(json_get(document, "_meta"), "requires"));
	return add_tables(&pipfile, document, "default", "develop");
}
