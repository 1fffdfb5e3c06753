/* Finds the user's login for a registry. Credential helpers are programs, and are not run. */
#include <openssl/evp.h>

#include "base/file.h"
#include "base/process.h"
#include "formats/web/url.h"
#include "image/base_source.h"
#include "net/session.h"

/* From the base64 of "USER:PASSWORD". */
static const char *decode_login(struct arena *arena, const char *encoded)
{
	char *plain = arena_alloc(arena, strlen(encoded) + 1, 1), *colon;

	if (EVP_DecodeBlock((unsigned char *)plain, (const unsigned char *)encoded,
			    (int)strlen(encoded)) < 0 ||
	    !(colon = strchr(plain, ':')))
		return NULL;
	*colon = '\0';
	return arena_printf(arena, "%s:%s", url_encode_except(arena, plain, ""),
			    url_encode_except(arena, colon + 1, ""));
}

/* A key is the registry, that with a namespace, or a URL on it. The longest that fits is taken. */
static const char *login_in_file(struct arena *arena, const char *path,
				 const struct reference *reference)
{
	const char *name = path_join(arena, reference->registry, reference->repository),
		   *best = NULL;
	const cJSON *logins, *entry;
	size_t best_length = 0;
	cJSON *file;

	if (json_parse(arena, file_read_or_empty(arena, path, IMAGE_DOCUMENT_LIMIT), &file,
		       IGNORE_ERROR) < 0)
		return NULL;
	logins = json_get(file, "auths");
	cJSON_ArrayForEach(entry, logins) {
		const char *key = entry->string ? entry->string : "", *rest = strstr(key, "://");
		const char *login = decode_login(arena, json_string_or(entry, "auth", ""));

		if (rest)
			key = arena_strndup(arena, rest + 3, strcspn(rest + 3, "/"));
		if (login && strlen(key) > best_length && path_is_within(name, key)) {
			best = login;
			best_length = strlen(key);
		}
	}
	return best;
}

const char *registry_login(struct arena *arena, const struct reference *reference)
{
	static const struct {
		const char *variable, *rest;
	} places[] = {
		{"REGISTRY_AUTH_FILE", ""},
		{"XDG_RUNTIME_DIR", "/containers/auth.json"},
		{"HOME", "/.config/containers/auth.json"},
		{"DOCKER_CONFIG", "/config.json"},
		{"HOME", "/.docker/config.json"},
	};
	const char *url = arena_printf(arena, "%s://%s/", reference->scheme, reference->registry);

	for (size_t i = 0; i < COUNT_OF(places); i++) {
		const char *start = variable_value(places[i].variable);
		const char *login =
			start ? login_in_file(arena,
					      arena_printf(arena, "%s%s", start, places[i].rest),
					      reference)
			      : NULL;

		if (login)
			return login;
	}
	return netrc_credentials(arena, url, url);
}
