/*
 * conda-lock's file, as pins for this machine's platform. It lists every platform's packages, and
 * can be far larger than other YAML may, so it is read event by event.
 */
#include <yaml.h>

#include "formats/text/yaml_file.h"
#include "project/readers/linux_targets.h"
#include "project/readers/reader.h"

enum {
	MAX_NESTING = 64,
	/* How many lists and mappings are open around a package's fields, and around its hashes. */
	PACKAGE_DEPTH = 3,
	FIELD_DEPTH = 4,
};

struct locked {
	const char *name, *version, *manager, *platform, *category, *url, *sha256;
	const char *source_url; /* of a package that pip takes from elsewhere than an index */
	size_t line;
};

struct conda_lock {
	struct manifest_reader *reader;
	const char *platform;
	/* Each open list and mapping; the first stands for the document. */
	struct {
		bool is_mapping, wants_value;
		const char *key;
	} open[MAX_NESTING + 1];
	size_t depth;
	struct locked package;
	bool has_packages, has_platform;
};

static int add_from_pip(struct manifest_reader *reader, const struct locked *package)
{
	struct arena *arena = reader->arena;
	const char *url = package->url && text_starts(package->url, "git+") ? package->url
									    : package->source_url;
	struct project_need *need =
		reader_add(reader,
			   arena_printf(arena, url ? "%s @ %s" : "%s==%s", package->name,
					url ? url : package->version),
			   NULL);

	/* For git, that field holds the commit. */
	if (!package->sha256 || url)
		return 0;
	return reader_add_hash(reader, arena_printf(arena, "sha256:%s", package->sha256),
			       &need->hashes);
}

static int add_package(struct conda_lock *lock)
{
	struct manifest_reader *reader = lock->reader;
	const struct locked *package = &lock->package;
	const char *spec = package->url ? conda_spec_of_url(reader->arena, package->url) : NULL;

	reader->line = package->line;
	lock->has_packages = true;
	if (!package->name || !package->version)
		return error_input(reader->err, "a package needs a 'name' and a 'version'");
	if (!text_equal(package->platform, lock->platform))
		return 0;
	lock->has_platform = true;
	if (package->category && !text_equal(package->category, "main") &&
	    !reader_offer(reader, &reader->choice->groups, package->category))
		return 0;
	if (needs_spend(reader->out, 1, 0, reader->err) < 0)
		return -1;
	if (text_equal(package->manager, "pip"))
		return add_from_pip(reader, package);
	reader_add(reader,
		   spec ? spec
			: arena_printf(reader->arena, "%s==%s", package->name, package->version),
		   NULL)
		->kind = NEED_CONDA;
	return 0;
}

static bool is_in_packages(const struct conda_lock *lock)
{
	return lock->depth >= PACKAGE_DEPTH && text_equal(lock->open[1].key, "package");
}

static void take_field(struct conda_lock *lock, const char *value)
{
	struct locked *package = &lock->package;
	const struct {
		const char *key, *inner_key, **value;
	} fields[] = {
		{"name", NULL, &package->name},         {"version", NULL, &package->version},
		{"manager", NULL, &package->manager},   {"platform", NULL, &package->platform},
		{"category", NULL, &package->category}, {"url", NULL, &package->url},
		{"hash", "sha256", &package->sha256},   {"source", "url", &package->source_url},
	};

	for (size_t i = 0; i < COUNT_OF(fields); i++)
		if (lock->depth == (fields[i].inner_key ? FIELD_DEPTH : PACKAGE_DEPTH) &&
		    text_equal(lock->open[PACKAGE_DEPTH].key, fields[i].key) &&
		    (!fields[i].inner_key ||
		     text_equal(lock->open[FIELD_DEPTH].key, fields[i].inner_key)))
			*fields[i].value = value;
}

/* A scalar, or with NULL an alias or the end of a list or a mapping. */
static void take_node(struct conda_lock *lock, const char *text)
{
	const bool is_key =
		lock->open[lock->depth].is_mapping && !lock->open[lock->depth].wants_value;

	lock->open[lock->depth].wants_value = is_key;
	if (is_key)
		lock->open[lock->depth].key = text;
	else if (text && is_in_packages(lock))
		take_field(lock, text);
}

static int take_event(struct conda_lock *lock, const yaml_event_t *event)
{
	struct manifest_reader *reader = lock->reader;

	switch (event->type) {
	case YAML_SCALAR_EVENT:
		take_node(lock,
			  arena_strdup(reader->arena, (const char *)event->data.scalar.value));
		break;
	case YAML_ALIAS_EVENT:
		take_node(lock, NULL);
		break;
	case YAML_MAPPING_START_EVENT:
	case YAML_SEQUENCE_START_EVENT:
		if (lock->depth == MAX_NESTING)
			return error_input(reader->err, "it is nested too deeply; the limit is %d",
					   MAX_NESTING);
		lock->depth++;
		lock->open[lock->depth].is_mapping = event->type == YAML_MAPPING_START_EVENT;
		lock->open[lock->depth].wants_value = false;
		lock->open[lock->depth].key = NULL;
		if (lock->depth == PACKAGE_DEPTH)
			lock->package = (struct locked){.line = event->start_mark.line + 1};
		break;
	case YAML_MAPPING_END_EVENT:
	case YAML_SEQUENCE_END_EVENT:
		if (lock->depth == PACKAGE_DEPTH && is_in_packages(lock) && add_package(lock) < 0)
			return -1;
		lock->depth--;
		take_node(lock, NULL);
		break;
	default:
		break;
	}
	return 0;
}

static int read_events(struct conda_lock *lock, yaml_parser_t *parser)
{
	for (bool ended = false; !ended;) {
		yaml_event_t event;
		int result;

		if (!yaml_parser_parse(parser, &event)) {
			lock->reader->line = parser->problem_mark.line + 1;
			return error_input(lock->reader->err, "not valid YAML: %s",
					   parser->problem ? parser->problem : "");
		}
		ended = event.type == YAML_DOCUMENT_END_EVENT ||
			event.type == YAML_STREAM_END_EVENT;
		result = take_event(lock, &event);
		yaml_event_delete(&event);
		if (result < 0)
			return -1;
	}
	return 0;
}

bool is_conda_lock(const char *text)
{
	return strstr(text, " content_hash:") && strstr(text, "\npackage:");
}

int conda_lock_read(struct manifest_reader *reader, const char *text)
{
	struct conda_lock lock = {.reader = reader,
				  .platform = targets_of_this_machine() & 1 ? "linux-64"
									    : "linux-aarch64"};

	if (read_events(&lock, yaml_parser_of(reader->arena, slice_of(text))) < 0)
		return -1;
	reader->line = 0;
	if (lock.has_packages && !lock.has_platform)
		return error_input(reader->err, "it has no packages for %s", lock.platform);
	return 0;
}
