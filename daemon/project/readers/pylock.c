/* pylock.toml (PEP 751), as pins with hashes. Its files are found through envd's own sources. */
#include "base/file.h"
#include "formats/python/requirement.h"
#include "formats/python/wheel.h"
#include "formats/text/scan.h"
#include "formats/text/toml.h"
#include "formats/web/url.h"
#include "project/readers/linux_targets.h"
#include "project/readers/reader.h"

struct pylock {
	struct manifest_reader *reader;
	struct strings extras, groups; /* those in force */
};

/* Steps over what follows the name in "'NAME' [not] in extras", and says whether that holds. */
static bool scan_membership(const struct pylock *pylock, const char **at, const char *name,
			    bool *holds)
{
	const char *next = *at;
	const struct strings *set;
	bool negated;

	scan_spaces(&next);
	negated = scan_text(&next, "not");
	scan_spaces(&next);
	if (!scan_text(&next, "in"))
		return false;
	scan_spaces(&next);
	if (scan_text(&next, "extras"))
		set = &pylock->extras;
	else if (scan_text(&next, "dependency_groups"))
		set = &pylock->groups;
	else
		return false;
	*holds = strings_contain(set, name_normalise(pylock->reader->arena, name)) != negated;
	*at = next;
	return true;
}

/* Only a lock's markers may test extras and groups, so those tests become plain true or false. */
static const char *marker_with_choices(const struct pylock *pylock, const char *at)
{
	struct buffer rewritten = {.arena = pylock->reader->arena};

	while (*at) {
		const char *start = at, *close = is_one_of(*at, "'\"") ? strchr(at + 1, *at) : NULL;
		bool holds;

		at = (close ? close : at) + 1;
		if (close &&
		    scan_membership(pylock, &at,
				    slice_dup(rewritten.arena, slice_between(start + 1, close)),
				    &holds))
			buffer_printf(&rewritten, "os_name %s 'posix'", holds ? "==" : "!=");
		else
			buffer_add(&rewritten, start, (size_t)(at - start));
	}
	return rewritten.data;
}

static int check_environments(struct manifest_reader *reader, const cJSON *document)
{
	struct strings environments;

	if (reader_strings(reader, document, "environments", &environments) < 0)
		return -1;
	VEC_EACH(text, &environments) {
		uint64_t targets;

		if (targets_of_marker(*text, NULL, &targets, reader->err) < 0)
			return -1;
		if (targets)
			return 0;
	}
	if (environments.count)
		return error_input(reader->err, "it is not for Linux, only for: %s",
				   strings_join(reader->arena, &environments, "; "));
	return 0;
}

static int add_hash(struct manifest_reader *reader, const cJSON *file, struct strings *hashes)
{
	const char *sha256 = json_string(json_get(file, "hashes"), "sha256");

	if (!sha256 || strings_contain(hashes, text_lower(reader->arena, sha256)))
		return 0;
	return reader_add_hash(reader, arena_printf(reader->arena, "sha256:%s", sha256), hashes);
}

/* A wheel or an sdist. It gives the version where the package does not. */
static int read_distribution(struct manifest_reader *reader, const char *name, const cJSON *file,
			     const char **version, struct strings *hashes)
{
	struct arena *arena = reader->arena;
	const char *path = json_string(file, "path");
	const char *filename = json_string_or(
		file, "name",
		path ? path_name(path) : url_file_name(arena, json_string_or(file, "url", "")));
	struct wheel_name parsed;

	reader_note_upload(reader, json_string(file, "upload-time"));
	if (path && path_exists(reader_path(reader, path)))
		strings_add_once(
			arena, &reader->out->find_links,
			path_parent(arena, path_absolute(arena, reader_path(reader, path))));
	if (!*version && (wheel_name_parse(arena, filename, &parsed, IGNORE_ERROR) == 0 ||
			  sdist_name_parse(arena, filename, name, &parsed.version)))
		*version = parsed.version.text;
	return add_hash(reader, file, hashes);
}

static int read_pin(struct manifest_reader *reader, const char *name, const cJSON *package,
		    struct project_need *out)
{
	const cJSON *wheels = json_get(package, "wheels"), *sdist = json_get(package, "sdist"),
		    *wheel;
	const char *version = json_string(package, "version");

	cJSON_ArrayForEach(wheel, wheels)
		if (read_distribution(reader, name, wheel, &version, &out->hashes) < 0)
			return -1;
	if (sdist && read_distribution(reader, name, sdist, &version, &out->hashes) < 0)
		return -1;
	if (!version)
		return error_input(reader->err, "it has neither a version nor a source");
	if (!out->hashes.count)
		reader_unmet(reader, "the check of %s, which has no SHA-256", name);
	out->text = arena_printf(reader->arena, "%s==%s", name, version);
	return 0;
}

static int read_vcs(struct manifest_reader *reader, const cJSON *vcs, const char **location)
{
	const char *commit = json_string(vcs, "commit-id"), *url = json_string(vcs, "url");
	const char *subdirectory = json_string(vcs, "subdirectory"),
		   *path = json_string(vcs, "path");

	if (!text_equal(json_string(vcs, "type"), "git"))
		return error_input(reader->err, "envd fetches only from git, not from '%s'",
				   json_string_or(vcs, "type", ""));
	if (!url && path)
		url = url_from_path(reader->arena, reader_path(reader, path));
	if (!url || !commit)
		return error_input(reader->err,
				   "its 'vcs' needs a 'commit-id', and a 'url' or 'path'");
	*location = arena_printf(reader->arena, "git+%s@%s%s%s", url, commit,
				 subdirectory ? "#subdirectory=" : "",
				 subdirectory ? subdirectory : "");
	return 0;
}

static int read_direct(struct manifest_reader *reader, const char *name, const cJSON *source,
		       struct project_need *out)
{
	const char *location = reader_location(reader, source);

	if ((text_equal(source->string, "vcs") && read_vcs(reader, source, &location) < 0) ||
	    add_hash(reader, source, &out->hashes) < 0)
		return -1;
	if (!location)
		return error_input(reader->err, "its '%s' has no 'url' or 'path'", source->string);
	out->text = arena_printf(reader->arena, "%s @ %s", name, location);
	out->editable = json_flag(source, "editable");
	return 0;
}

static int add_package(const struct pylock *pylock, const char *name, const cJSON *package)
{
	static const char *const direct_keys[] = {"vcs", "directory", "archive"};
	struct manifest_reader *reader = pylock->reader;
	struct project_need read = {0}, *added;
	const cJSON *source = NULL;

	for (size_t i = 0; !source && i < COUNT_OF(direct_keys); i++)
		source = json_get(package, direct_keys[i]);
	if ((source ? read_direct(reader, name, source, &read)
		    : read_pin(reader, name, package, &read)) < 0)
		return error_context(reader->err, "%s", name);
	if (!source && json_string(package, "index"))
		(read.hashes.count ? reader_hint_index
				   : reader_use_index)(reader, json_string(package, "index"), name);
	added = reader_add(reader, read.text,
			   marker_with_choices(pylock, json_string_or(package, "marker", "")));
	added->hashes = read.hashes;
	added->editable = read.editable;
	return 0;
}

static void choose_parts(struct manifest_reader *reader, const cJSON *document, const char *key,
			 struct project_parts *parts, struct strings *out)
{
	const struct strings names = names_in(reader->arena, document, key);

	VEC_EACH(name, &names)
		if (reader_offer(reader, parts, *name) || text_equal(key, "default-groups"))
			VEC_PUSH(reader->arena, out, *name);
}

int pylock_read(struct manifest_reader *reader, const cJSON *document)
{
	const char *version = json_string_or(document, "lock-version", "");
	const char *range = json_string(document, "requires-python");
	const cJSON *packages = json_get(document, "packages"), *package;
	struct project_choice *choice = reader->choice;
	struct pylock pylock = {.reader = reader};

	if (!*version)
		return error_input(reader->err, "it has no 'lock-version'");
	if (!text_starts(version, "1."))
		return error_input(reader->err, "envd reads lock-version \"1.0\", not \"%s\"",
				   version);
	if (check_environments(reader, document) < 0)
		return -1;
	reader->line = toml_line_of(json_get(document, "requires-python"));
	if (range)
		reader_add(reader, range, NULL)->kind = NEED_PYTHON_RANGE;
	choose_parts(reader, document, "extras", &choice->extras, &pylock.extras);
	choose_parts(reader, document, "dependency-groups", &choice->groups, &pylock.groups);
	choose_parts(reader, document, "default-groups", &choice->groups, &pylock.groups);
	cJSON_ArrayForEach(package, packages) {
		const char *name = json_string_or(package, "name", "");

		reader->line = toml_line_of(package);
		if (!*name)
			return error_input(reader->err, "one of its packages has no 'name'");
		if (!name_is_valid(name))
			return error_input(reader->err, "'%s' is not a package's name", name);
		if (add_package(&pylock, name_normalise(reader->arena, name), package) < 0)
			return -1;
	}
	return 0;
}
