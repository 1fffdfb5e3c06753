#include "project/readers/reader.h"

#include "base/file.h"
#include "config/index_address.h"
#include "formats/python/requirement.h"
#include "formats/text/scan.h"
#include "formats/text/units.h"
#include "formats/web/url.h"

struct project_need *reader_add(struct manifest_reader *reader, const char *requirement,
				const char *marker)
{
	struct project_needs *out = reader->out;

	if (marker)
		requirement = arena_printf(reader->arena, "%s ; %s", requirement, marker);
	VEC_PUSH(reader->arena, &out->entries,
		 (struct project_need){.text = requirement,
				       .origin = arena_printf(reader->arena, "%s:%zu", reader->path,
							      reader->line ? reader->line : 1),
				       .strength = reader->strength});
	return &out->entries.items[out->entries.count - 1];
}

void reader_unmet(struct manifest_reader *reader, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	strings_add_once(reader->arena, &reader->out->unmet,
			 arena_vprintf(reader->arena, format, arguments));
	va_end(arguments);
}

bool reader_offer(struct manifest_reader *reader, struct project_parts *parts, const char *name)
{
	name = name_normalise(reader->arena, name);
	strings_add_once(reader->arena, &parts->offered, name);
	return strings_contain(&parts->wanted, name);
}

int reader_strings(struct manifest_reader *reader, const cJSON *table, const char *key,
		   struct strings *out)
{
	const cJSON *list = json_get(table, key);

	*out = json_strings(reader->arena, table, key);
	if (list && (!cJSON_IsArray(list) || out->count != (size_t)cJSON_GetArraySize(list)))
		return error_input(reader->err, "'%s' must be a list of strings", key);
	return 0;
}

const char *reader_path(const struct manifest_reader *reader, const char *path)
{
	return path_beside(reader->arena, reader->path, path);
}

/* git's "user@host:path" is "ssh://user@host/path". */
static const char *git_location(struct arena *arena, const char *remote, const cJSON *table)
{
	const char *revision = json_string(table, "rev"), *colon = strchr(remote, ':');

	revision = revision ? revision : json_string(table, "ref");
	revision = revision ? revision : json_string(table, "tag");
	revision = revision ? revision : json_string(table, "branch");
	if (colon && !url_scheme(arena, remote))
		remote = arena_printf(arena, "ssh://%.*s/%s", (int)(colon - remote), remote,
				      colon + 1);
	return arena_printf(arena, "%s%s%s%s", text_starts(remote, "git+") ? "" : "git+", remote,
			    revision ? "@" : "", revision ? revision : "");
}

const char *reader_location(const struct manifest_reader *reader, const cJSON *table)
{
	const char *subdirectory = json_string(table, "subdirectory");
	const char *url = json_string(table, "url");

	if (json_string(table, "git"))
		url = git_location(reader->arena, json_string_or(table, "git", ""), table);
	else if (json_string(table, "path"))
		url = url_from_path(reader->arena,
				    reader_path(reader, json_string_or(table, "path", "")));
	if (url && subdirectory)
		return arena_printf(reader->arena, "%s#subdirectory=%s", url, subdirectory);
	return url;
}

const cJSON *table_in(const cJSON *table, const char *key)
{
	return cJSON_IsObject(json_get(table, key)) ? json_get(table, key) : NULL;
}

struct strings names_in(struct arena *arena, const cJSON *table, const char *key)
{
	const struct strings names = json_strings(arena, table, key);

	VEC_EACH(name, &names)
		*name = name_normalise(arena, *name);
	return names;
}

const cJSON *next_variant(const cJSON *entry, const cJSON *previous)
{
	if (entry && cJSON_IsArray(entry))
		return previous ? previous->next : entry->child;
	return previous ? NULL : entry;
}

const char *leading_name(struct arena *arena, const char *text)
{
	return name_normalise(arena, slice_dup(arena, scan_while(&text, LETTERS DIGITS "._-")));
}

int reader_add_hash(struct manifest_reader *reader, const char *written, struct strings *hashes)
{
	const char *hex = text_lower(reader->arena, written ? written : "");

	if (!scan_text(&hex, "sha256:"))
		return 0;
	if (!sha256_is_valid(hex))
		return error_input(reader->err, "'%s' is not a SHA-256", hex);
	VEC_PUSH(reader->arena, hashes, hex);
	return 0;
}

void reader_note_upload(struct manifest_reader *reader, const char *time)
{
	struct discovery *discovery = reader->discovery;
	const size_t length = strlen("YYYY-MM-DD");

	if (discovery && timestamp_parse(time) &&
	    (!discovery->lock_date || strncmp(time, discovery->lock_date, length) > 0))
		discovery->lock_date = arena_strndup(reader->arena, time, length);
}

const char *torch_index_variant(struct arena *arena, const char *url)
{
	const struct strings parts = strings_split(arena, url, "/");
	/* Other projects use "/whl/cu118" too, so below the top the URL must mention torch. */
	const bool is_torch = parts.count == 4 || (parts.count > 4 && strstr(url, "torch"));

	if (is_torch && text_equal(parts.items[parts.count - 2], "whl") &&
	    is_torch_variant(parts.items[parts.count - 1]))
		return parts.items[parts.count - 1];
	return NULL;
}

const char *cuda_of_variant(struct arena *arena, const char *variant)
{
	if (text_equal(variant, "cpu"))
		return REQUEST_NO_CUDA;
	if (!scan_text(&variant, "cu"))
		return NULL;
	return arena_printf(arena, "==%.*s.%s.*", (int)strlen(variant) - 1, variant,
			    variant + strlen(variant) - 1);
}

static void note_use(struct manifest_reader *reader, const char *url, const char *package)
{
	VEC_PUSH(reader->arena, &reader->out->index_uses,
		 (struct index_use){.url = url,
				    .package = package ? name_normalise(reader->arena, package)
						       : NULL});
}

void reader_use_links(struct manifest_reader *reader, const char *place, const char *package)
{
	struct arena *arena = reader->arena;
	const bool is_url = url_scheme(arena, place);

	place = is_url ? place : path_absolute(arena, reader_path(reader, place));
	strings_add_once(arena, &reader->out->find_links, place);
	note_use(reader, is_url ? place : url_from_path(arena, place), package);
}

void reader_use_index(struct manifest_reader *reader, const char *url, const char *package)
{
	struct arena *arena = reader->arena;
	const char *variant = url ? torch_index_variant(arena, url) : NULL;
	const char *cuda = variant ? cuda_of_variant(arena, variant) : NULL;

	if (!url || index_is_default(url)) {
		if (package)
			note_use(reader, NULL, package);
	} else if (variant) {
		if (!cuda)
			reader_unmet(reader, "torch's build for %s", variant);
		else if (!reader->has_cuda)
			reader_add(reader, cuda, NULL)->kind = NEED_CUDA;
		reader->has_cuda |= cuda != NULL;
	} else if (url_scheme(arena, url)) {
		strings_add_once(arena, &reader->out->extra_index_urls, url);
		note_use(reader, url, package);
	} else {
		reader_use_links(reader, url, package);
	}
}

void reader_hint_index(struct manifest_reader *reader, const char *url, const char *package)
{
	struct index_uses *uses = &reader->out->index_uses;
	const size_t before = uses->count;

	reader_use_index(reader, url, package);
	if (uses->count > before)
		uses->items[before].is_hint = true;
}

void needs_limit_unasked(struct arena *arena, struct project_needs *needs, size_t first)
{
	struct map asked = {0};

	for (size_t i = 0; i < needs->entries.count; i++) {
		struct project_need *need = &needs->entries.items[i];
		const char *channel = strstr(need->text, "::");
		const char *name =
			leading_name(arena, channel ? channel + strlen("::") : need->text);

		if (need->kind != NEED_PACKAGE && need->kind != NEED_CONDA)
			continue;
		if (i < first)
			map_put(arena, &asked, name, name);
		/* Nothing else would say where a package from git or from a folder is. */
		else if (!asked.count || map_get(&asked, name) || need->editable ||
			 strchr(need->text, '/'))
			continue;
		else if (need->kind == NEED_CONDA)
			need->only_limits = true;
		else
			need->kind = NEED_CONSTRAINT;
	}
}
