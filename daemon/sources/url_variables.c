#include "sources/url_variables.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/thread.h"
#include "formats/text/scan.h"

enum {
	/* A shorter value is no secret, and hiding it would garble the rest of a message. */
	SHORTEST_SECRET = 8
};

struct variable {
	const char *written; /* "${NAME}" */
	const char *value;   /* NULL if it is unset or empty */
	const char *after;   /* the text that follows it */
};

/* A process runs one job, and these last until it ends. */
static struct {
	pthread_mutex_t mutex;
	struct arena *arena;
	struct VEC(struct variable) variables;
} used = {.mutex = PTHREAD_MUTEX_INITIALIZER};

/* Where the next variable starts, or NULL. */
static const char *find_variable(struct arena *arena, const char *text, struct variable *out)
{
	for (const char *start = text; (start = strstr(start, "${")); start++) {
		const char *end = start + strlen("${"), *value;
		const struct slice name = scan_while(&end, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_" DIGITS);

		if (!name.length || !scan_text(&end, "}"))
			continue;
		value = getenv(slice_dup(arena, name));
		*out = (struct variable){slice_dup(arena, slice_between(start, end)),
					 value && *value ? value : NULL, end};
		return start;
	}
	return NULL;
}

/* The part of a value that its variable stands for in a URL: no scheme, and no fragment. */
static struct slice secret_part(const char *value, bool follows_scheme)
{
	const char *scheme_end = follows_scheme ? strstr(value, "://") : NULL;
	const char *start = scheme_end ? scheme_end + strlen("://") : value;

	return (struct slice){start, strcspn(start, SPACES "#")};
}

/* The buffer's last word. */
static const char *open_word(const struct buffer *line)
{
	const char *start = buffer_text(line), *word = start + line->length;

	while (word > start && !is_space(word[-1]))
		word--;
	return word;
}

/* Whether a value that follows this start of a word would reach a remote URL's path or query. */
static bool reaches_path(const char *word, struct slice value)
{
	const char *server = strstr(word, "://"), *path;

	if (!server || strstr(word, "file://") || strchr(server, '#'))
		return false;
	path = strpbrk(server + strlen("://"), "/?");
	if (!path)
		return memchr(value.data, '/', value.length);
	/*
	 * A variable after a git URL's "@" gets its value, so a new branch changes the requirement.
	 */
	return !strstr(word, "git+") || !strchr(path, '@');
}

static void add_variable(struct buffer *line, const struct variable *variable)
{
	const bool is_in_url = strstr(open_word(line), "://");
	const struct slice secret = secret_part(variable->value, !is_in_url);
	const char *rest = secret.data + secret.length;

	buffer_add(line, variable->value, (size_t)(secret.data - variable->value));
	if (!reaches_path(open_word(line), secret)) {
		buffer_puts(line, secret.data);
		return;
	}
	/* Without the slash, "https://${REPOSITORY}@v1" would be a user's name and a host. */
	if (!*rest && *variable->after == '@' && text_ends(buffer_text(line), "://"))
		rest = "/";
	buffer_puts(line, variable->written);
	buffer_puts(line, rest);
}

char *line_with_public_values(struct arena *arena, const char *line)
{
	struct buffer text = {.arena = arena};
	struct variable variable;

	for (const char *start; (start = find_variable(arena, line, &variable));) {
		buffer_add(&text, line, (size_t)(start - line));
		if (variable.value)
			add_variable(&text, &variable);
		else
			buffer_puts(&text, variable.written);
		line = variable.after;
	}
	buffer_puts(&text, line);
	return text.data;
}

bool location_has_variables(const char *location)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct variable variable;

	return !text_starts(location, "file:") && find_variable(scratch, location, &variable);
}

static void note_use(const char *written, struct slice value)
{
	AUTO_LOCK(&used.mutex);

	if (!used.arena)
		used.arena = arena_new();
	VEC_PUSH(used.arena, &used.variables,
		 (struct variable){.written = arena_strdup(used.arena, written),
				   .value = slice_dup(used.arena, value)});
}

int location_with_values(struct arena *arena, const char *location, const char **out,
			 struct error *err)
{
	struct buffer text = {.arena = arena};
	struct variable variable;
	const char *rest = location;

	if (!strstr(location, "://") || !location_has_variables(location)) {
		*out = location;
		return 0;
	}
	for (const char *start; (start = find_variable(arena, rest, &variable));) {
		struct slice value;

		if (!variable.value) {
			error_input(err, "'%s' needs the variable %s, which is not set", location,
				    variable.written);
			return error_advice(err, "Export it, and give the command again.");
		}
		buffer_add(&text, rest, (size_t)(start - rest));
		value = secret_part(variable.value, text_ends(buffer_text(&text), "://"));
		buffer_add(&text, value.data, value.length);
		note_use(variable.written, value);
		rest = variable.after;
	}
	buffer_puts(&text, rest);
	*out = buffer_text(&text);
	return 0;
}

/* A message quotes a URL without its user, so a value that starts with one shows only in part. */
static const char *as_quoted(const char *value)
{
	const char *at = memrchr(value, '@', strcspn(value, "/"));

	return at ? at + 1 : value;
}

const char *message_without_values(struct arena *arena, const char *message)
{
	AUTO_LOCK(&used.mutex);

	VEC_EACH(variable, &used.variables)
		if (strlen(as_quoted(variable->value)) >= SHORTEST_SECRET)
			message = text_replace(arena, message, as_quoted(variable->value),
					       variable->written);
	return message;
}
