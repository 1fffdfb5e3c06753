#include "image/reference.h"

#include "base/file.h"
#include "base/hash.h"
#include "formats/text/scan.h"
#include "formats/web/url.h"

#define LOWER_AND_DIGITS "abcdefghijklmnopqrstuvwxyz" DIGITS

enum {
	LONGEST_NAME = 255,
	LONGEST_TAG = 128,
};

const char *digest_sha256(const char *digest)
{
	return digest && text_starts(digest, DIGEST_PREFIX) &&
			       sha256_is_valid(digest + strlen(DIGEST_PREFIX))
		       ? digest + strlen(DIGEST_PREFIX)
		       : NULL;
}

/* As in other tools, the first part is a registry if it could not be a part of a repository's name.
 */
static bool names_registry(const char *text)
{
	const size_t length = strcspn(text, "/");

	return text[length] && (strcspn(text, ".:") < length || text_starts(text, "localhost/"));
}

static bool is_repository(const char *text)
{
	for (size_t word; (word = strspn(text, LOWER_AND_DIGITS));) {
		text += word;
		if (!*text)
			return true;
		if (!strchr("-._/", *text))
			return false;
		text += *text == '-' ? strspn(text, "-") : text_starts(text, "__") ? 2U : 1U;
	}
	return false;
}

static bool is_tag(const char *text)
{
	return !strchr(".-", *text) && strlen(text) <= LONGEST_TAG &&
	       !text[strspn(text, LETTERS DIGITS "_.-")];
}

/* Ends the text at the first such mark, and returns what followed; or NULL. */
static char *cut_at(char *text, char mark)
{
	char *found = strchr(text, mark);

	if (!found)
		return NULL;
	*found = '\0';
	return found + 1;
}

int reference_parse(struct arena *arena, const char *text, struct reference *out, struct error *err)
{
	const char *scheme = url_scheme(arena, text), *digest, *tag;
	char *registry = arena_strdup(arena, strstr(text, "://") ? strstr(text, "://") + 3 : text),
	     *repository;
	const bool is_web = text_equal(scheme, "http") || text_equal(scheme, "https");

	if (strchr(registry, '@') && strrchr(registry, '/') > strchr(registry, '@')) {
		error_input(err, "an image's name cannot hold a login");
		return error_advice(err,
				    "Put it in ~/.netrc, or log in with docker, podman or skopeo.");
	}
	if (!is_web && !names_registry(registry)) {
		error_input(err, "'%s' is no file, and names no registry", text);
		return error_advice(
			err, "envd has no default registry. Write the image's whole name, as in "
			     "registry.example.org/library/debian:12.");
	}
	repository = cut_at(registry, '/');
	digest = repository ? cut_at(repository, '@') : NULL;
	tag = repository ? cut_at(repository, ':') : NULL;
	if (!is_web)
		scheme = path_matches("@(localhost|127.+([0-9.])|\\[::1\\])?(:*)", registry)
				 ? "http"
				 : "https";
	*out = (struct reference){scheme, registry, repository, tag ? tag : "latest",
				  digest_sha256(digest)};
	if (repository && *registry && !registry[strspn(registry, LETTERS DIGITS ".-:[]")] &&
	    strlen(registry) + strlen(repository) < LONGEST_NAME && is_repository(repository) &&
	    is_tag(out->tag) && (!digest || out->sha256))
		return 0;
	error_input(err, "'%s' is not the name of an image", text);
	return error_advice(err, "Write it as REGISTRY/NAME:TAG or REGISTRY/NAME@sha256:DIGEST, "
				 "with NAME in lower case.");
}

static const char *name_of_file(struct arena *arena, const char *path)
{
	char *name = text_lower(arena, path_name(path_tidy(arena, path)));
	struct strings words;

	cut_at(name, '.');
	for (char *at = name; *at; at++)
		if (!strchr(LOWER_AND_DIGITS, *at))
			*at = '-';
	words = strings_split(arena, arena_printf(arena, "%.*s", LONGEST_TAG, name), "-");
	return words.count ? strings_join(arena, &words, "-") : "env";
}

int reference_for_output(struct arena *arena, const char *typed, const char *path,
			 struct reference *out, struct error *err)
{
	const char *name = typed ? typed : name_of_file(arena, path);

	if (reference_parse(arena,
			    names_registry(name) ? name : arena_printf(arena, "localhost/%s", name),
			    out, err) < 0)
		return error_context(err, "--tag");
	return out->sha256 ? error_input(err, "--tag takes no digest") : 0;
}

const char *reference_text(struct arena *arena, const struct reference *reference)
{
	return arena_printf(arena, "%s/%s:%s", reference->registry, reference->repository,
			    reference->tag);
}
