#include "formats/python/version.h"

#include <inttypes.h>

#include "formats/text/scan.h"

struct label {
	const char *spelling;
	enum version_stage stage;
};

/* A spelling comes before any that is its prefix. */
static const struct label pre_labels[] = {
	{"alpha", VERSION_ALPHA},       {"a", VERSION_ALPHA},
	{"beta", VERSION_BETA},         {"b", VERSION_BETA},
	{"rc", VERSION_CANDIDATE},      {"c", VERSION_CANDIDATE},
	{"preview", VERSION_CANDIDATE}, {"pre", VERSION_CANDIDATE},
};

static bool is_separator(char c)
{
	return c == '.' || c == '-' || c == '_';
}

/* No digits give 0. A number that is too large leaves a digit unread, which fails the parse. */
static int64_t read_number(const char **at)
{
	int64_t value = 0;

	for (; is_digit(**at) && value <= (INT64_MAX - (**at - '0')) / 10; ++*at)
		value = value * 10 + (**at - '0');
	return value;
}

/* Reads ".rc.1", where either separator and the number may be left out. */
static bool read_labelled(const char **at, const char *label, int64_t *number)
{
	const char *next = *at + is_separator(**at);

	if (to_lower(*next) != label[0] || strncasecmp(next, label, strlen(label)) != 0)
		return false;
	next += strlen(label);
	*at = next + is_separator(*next);
	*number = read_number(at);
	return true;
}

static bool read_release(struct arena *arena, const char **at, struct version *version)
{
	const char *after_digits = *at + strspn(*at, DIGITS);
	size_t most = 1;
	int64_t *release;

	if (after_digits > *at && *after_digits == '!') {
		version->epoch = read_number(at);
		if (!scan_text(at, "!"))
			return false;
	}
	if (!is_digit(**at))
		return false;
	for (const char *c = *at; *c == '.' || is_digit(*c); c++)
		most += *c == '.';
	version->release = release = NEW_ARRAY(arena, int64_t, most);
	do
		release[version->release_count++] = read_number(at);
	while (**at == '.' && is_digit((*at)[1]) && ++*at);
	return true;
}

static void read_suffixes(const char **at, struct version *version)
{
	for (size_t i = 0; i < COUNT_OF(pre_labels) && version->stage == VERSION_FINAL; i++)
		if (read_labelled(at, pre_labels[i].spelling, &version->pre))
			version->stage = pre_labels[i].stage;
	if (**at == '-' && is_digit((*at)[1])) {
		++*at;
		version->post = read_number(at);
	} else if (!read_labelled(at, "post", &version->post) &&
		   !read_labelled(at, "rev", &version->post)) {
		read_labelled(at, "r", &version->post);
	}
	read_labelled(at, "dev", &version->dev);
}

static void write_public(struct buffer *out, const struct version *version)
{
	static const char *const stages[] = {"a", "b", "rc"};

	if (version->epoch)
		buffer_printf(out, "%" PRId64 "!", version->epoch);
	for (size_t i = 0; i < version->release_count; i++)
		buffer_printf(out, "%s%" PRId64, i ? "." : "", version->release[i]);
	if (version->stage != VERSION_FINAL)
		buffer_printf(out, "%s%" PRId64, stages[version->stage], version->pre);
	if (version->post >= 0)
		buffer_printf(out, ".post%" PRId64, version->post);
	if (version->dev >= 0)
		buffer_printf(out, ".dev%" PRId64, version->dev);
}

static bool is_number(struct slice segment)
{
	return strspn(segment.data, DIGITS) == segment.length;
}

/* Normalises the local part, whose '+' is at the cursor. */
static bool copy_local(const char **at, struct buffer *out)
{
	do {
		struct slice segment;

		buffer_puts(out, *(*at)++ == '+' ? "+" : ".");
		segment = scan_while(at, LETTERS DIGITS);
		if (!segment.length)
			return false;
		if (is_number(segment))
			while (segment.length > 1 && segment.data[0] == '0')
				segment = slice_between(segment.data + 1, *at);
		for (size_t i = 0; i < segment.length; i++)
			buffer_add(out, &(char){to_lower(segment.data[i])}, 1);
	} while (is_separator(**at));
	return true;
}

/* Whether the text is numbers with dots between them, each in its shortest form and none huge. */
static bool is_plain(const char *at)
{
	enum {
		MOST_DIGITS = 18
	};

	do {
		const char *start = at;

		while (is_digit(*at))
			at++;
		if (at == start || at - start > MOST_DIGITS || (*start == '0' && at - start > 1))
			return false;
	} while (*at++ == '.');
	return !at[-1];
}

static bool read_version(struct arena *arena, const char *at, struct version *version)
{
	struct buffer text = {.arena = arena};
	size_t public_length;

	/* Nearly all versions are plain, and need no normalising. */
	if (is_plain(at)) {
		version->text = arena_strdup(arena, at);
		return read_release(arena, &at, version);
	}
	scan_spaces(&at);
	at += to_lower(*at) == 'v';
	if (!read_release(arena, &at, version))
		return false;
	read_suffixes(&at, version);
	write_public(&text, version);
	public_length = text.length;
	if (*at == '+' && !copy_local(&at, &text))
		return false;
	version->text = text.data;
	version->local = text.length > public_length ? text.data + public_length + 1 : NULL;
	scan_spaces(&at);
	return !*at;
}

int version_parse(struct arena *arena, const char *text, struct version *out, struct error *err)
{
	*out = (struct version){.stage = VERSION_FINAL, .post = -1, .dev = -1};
	if (read_version(arena, text, out))
		return 0;
	*out = (struct version){0};
	return error_input(err, "'%s' is not a version", text);
}

/* 1.0.dev1 comes before even 1.0a0. */
static int stage_rank(const struct version *version)
{
	if (version->stage == VERSION_FINAL && version->post < 0 && version->dev >= 0)
		return -1;
	return (int)version->stage;
}

int version_compare_public(const struct version *a, const struct version *b)
{
	if (a->epoch != b->epoch)
		return ORDER_OF(a->epoch, b->epoch);
	for (size_t i = 0; i < a->release_count || i < b->release_count; i++)
		if (version_part(a, i) != version_part(b, i))
			return ORDER_OF(version_part(a, i), version_part(b, i));
	if (stage_rank(a) != stage_rank(b))
		return ORDER_OF(stage_rank(a), stage_rank(b));
	if (a->pre != b->pre)
		return ORDER_OF(a->pre, b->pre);
	if (a->post != b->post)
		return ORDER_OF(a->post, b->post);
	/* Unsigned, an absent number is the largest: a release follows its development releases. */
	return ORDER_OF((uint64_t)a->dev, (uint64_t)b->dev);
}

/* Numbers rank above words. They have no leading zeros, so the longer is the larger. */
static int compare_local_segments(struct slice a, struct slice b)
{
	int order;

	if (is_number(a) != is_number(b))
		return is_number(a) ? 1 : -1;
	if (is_number(a) && a.length != b.length)
		return ORDER_OF(a.length, b.length);
	order = memcmp(a.data, b.data, a.length < b.length ? a.length : b.length);
	return order ? order : ORDER_OF(a.length, b.length);
}

int version_compare(const struct version *a, const struct version *b)
{
	const char *left = a->local ? a->local : "", *right = b->local ? b->local : "";
	int order = version_compare_public(a, b);

	while (!order && *left && *right) {
		order = compare_local_segments(scan_until(&left, "."), scan_until(&right, "."));
		scan_text(&left, ".");
		scan_text(&right, ".");
	}
	return order ? order : ORDER_OF(*left != '\0', *right != '\0');
}

static int compare_plain(const char *a, const char *b)
{
	int64_t left = 0, right = 0;

	while (left == right && (*a || *b)) {
		left = read_number(&a);
		right = read_number(&b);
		a += *a == '.';
		b += *b == '.';
	}
	return ORDER_OF(left, right);
}

static int compare_texts(const char *a, const char *b)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct version left, right;
	const bool left_valid = version_parse(scratch, a, &left, IGNORE_ERROR) == 0;
	const bool right_valid = version_parse(scratch, b, &right, IGNORE_ERROR) == 0;

	if (left_valid != right_valid)
		return left_valid ? 1 : -1;
	return left_valid ? version_compare(&left, &right) : strcmp(a, b);
}

int version_text_compare(const char *a, const char *b)
{
	return is_plain(a) && is_plain(b) ? compare_plain(a, b) : compare_texts(a, b);
}

const char *version_newer(const char *a, const char *b)
{
	return !a || (b && version_text_compare(b, a) > 0) ? b : a;
}

const char *version_older(const char *a, const char *b)
{
	return !a || (b && version_text_compare(b, a) < 0) ? b : a;
}

bool version_is_prerelease(const struct version *version)
{
	return version->stage != VERSION_FINAL || version->dev >= 0;
}

const char *version_public(struct arena *arena, const struct version *version)
{
	if (!version->local)
		return version->text;
	return slice_dup(arena, slice_between(version->text, version->local - 1));
}

const char *version_minor(struct arena *arena, const char *version)
{
	const char *dot = strchr(version, '.');

	return dot ? arena_strndup(arena, version,
				   (size_t)(dot + 1 - version) + strspn(dot + 1, "0123456789"))
		   : version;
}

const char *version_without_label(struct arena *arena, const char *version)
{
	return arena_strndup(arena, version, strcspn(version, "+"));
}

int versions_oldest_first(const void *a, const void *b)
{
	return version_text_compare(*(const char *const *)a, *(const char *const *)b);
}

int versions_newest_first(const void *a, const void *b)
{
	return versions_oldest_first(b, a);
}
