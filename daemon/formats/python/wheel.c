#include "formats/python/wheel.h"

#include "formats/python/requirement.h"
#include "formats/text/scan.h"

enum {
	UNSUITED = -1,
	NUMBER_LIMIT = 100, /* above any part of the version of Python or of glibc */
	/* A rank is a place among interpreters, then one among this many platforms. */
	PLATFORM_RANKS = 2 * NUMBER_LIMIT * NUMBER_LIMIT + 2,
};

/* The kinds of interpreter tag, best first. Each has a place for every older minor version. */
enum interpreter_tier {
	TIER_OWN_ABI,    /* cp311-cp311 */
	TIER_STABLE_ABI, /* cp311-abi3 */
	TIER_NO_ABI,     /* cp311-none */
	TIER_OLDER_STABLE_ABI,
	TIER_ANY_PYTHON, /* py3-none */
	TIER_COUNT,
};

struct platform {
	enum {
		PLATFORM_ANY,
		PLATFORM_LINUX,
		PLATFORM_MANYLINUX
	} kind;
	int glibc; /* major * NUMBER_LIMIT + minor */
	bool is_alias;
};

static const struct {
	const char *prefix;
	int glibc;
} manylinux_aliases[] = {{"manylinux1_", 205}, {"manylinux2010_", 212}, {"manylinux2014_", 217}};

static const char *const sdist_suffixes[] = {".tar.gz", ".zip", ".tar.bz2", ".tar.xz",
					     ".tgz",    ".tbz", ".txz",     ".tar"};

/* Splits NAME-VERSION[-BUILD]-PYTHON-ABI-PLATFORM.whl, and gives the count of its parts, or 0. */
static size_t split_wheel_name(struct arena *arena, const char *filename, char *parts[6])
{
	size_t count = 0;
	char *rest;

	if (!text_ends(filename, ".whl"))
		return 0;
	rest = arena_strndup(arena, filename, strlen(filename) - strlen(".whl"));
	while (rest) {
		if (count == 6 || !*rest || *rest == '-')
			return 0;
		parts[count++] = strsep(&rest, "-");
	}
	return count < 5 ? 0 : count;
}

/* NULL, or what is wrong. */
static const char *read_wheel_name(struct arena *arena, const char *filename,
				   struct wheel_name *out)
{
	char *parts[6];
	const size_t count = split_wheel_name(arena, filename, parts);

	if (!count)
		return "expected NAME-VERSION-PYTHON-ABI-PLATFORM.whl";
	if (!name_is_valid(parts[0]))
		return "it does not start with a project's name";
	/* Old tools wrote the '-' of "1.0-1" as '_'. */
	if (version_parse(arena, parts[1], &out->version, IGNORE_ERROR) < 0 &&
	    version_parse(arena, text_replace(arena, parts[1], "_", "-"), &out->version,
			  IGNORE_ERROR) < 0)
		return "its second part is not a version";
	if (count == 6 && !is_digit(parts[2][0]))
		return "its build tag does not start with a digit";
	out->name = name_normalise(arena, parts[0]);
	out->build = count == 6 ? parts[2] : "";
	out->tags.python = text_lower(arena, parts[count - 3]);
	out->tags.abi = text_lower(arena, parts[count - 2]);
	out->tags.platform = text_lower(arena, parts[count - 1]);
	return NULL;
}

int wheel_name_parse(struct arena *arena, const char *filename, struct wheel_name *out,
		     struct error *err)
{
	const char *problem = read_wheel_name(arena, filename, out);

	if (!problem)
		return 0;
	return error_input(err, "'%s' is not a wheel's name: %s", filename, problem);
}

int wheel_build_compare(const char *a, const char *b)
{
	char *a_rest, *b_rest;
	const long long a_number = strtoll(a, &a_rest, 10), b_number = strtoll(b, &b_rest, 10);

	if (!*a || !*b)
		return strcmp(a, b);
	return a_number != b_number ? ORDER_OF(a_number, b_number) : strcmp(a_rest, b_rest);
}

static size_t sdist_suffix_length(const char *filename)
{
	const size_t length = strlen(filename);

	for (size_t i = 0; i < COUNT_OF(sdist_suffixes); i++) {
		const size_t tail = strlen(sdist_suffixes[i]);

		if (length > tail && strcasecmp(filename + length - tail, sdist_suffixes[i]) == 0)
			return tail;
	}
	return 0;
}

bool sdist_has_suffix(const char *filename)
{
	return sdist_suffix_length(filename) > 0;
}

bool sdist_name_parse(struct arena *arena, const char *filename, const char *project,
		      struct version *out)
{
	const char *at = filename,
		   *end = filename + strlen(filename) - sdist_suffix_length(filename);

	for (; *project; project++)
		if (*project == '-' ? !scan_while(&at, ".-_").length : to_lower(*at++) != *project)
			return false;
	return *end && at < end && scan_text(&at, "-") &&
	       version_parse(arena, slice_dup(arena, slice_between(at, end)), out, IGNORE_ERROR) ==
		       0;
}

/* -1 unless there are one or two digits. */
static int read_small_number(const char **at)
{
	const struct slice digits = scan_while(at, DIGITS);

	return digits.length == 1 || digits.length == 2 ? (int)strtol(digits.data, NULL, 10) : -1;
}

/* Reads the start of a tag, as far as its machine. */
static bool read_linux(const char **at, struct platform *out)
{
	int major, minor;

	if (scan_text(at, "linux_")) {
		out->kind = PLATFORM_LINUX;
		return true;
	}
	out->kind = PLATFORM_MANYLINUX;
	for (size_t i = 0; i < COUNT_OF(manylinux_aliases); i++) {
		if (scan_text(at, manylinux_aliases[i].prefix)) {
			out->glibc = manylinux_aliases[i].glibc;
			out->is_alias = true;
			return true;
		}
	}
	if (!scan_text(at, "manylinux_"))
		return false;
	major = read_small_number(at);
	minor = scan_text(at, "_") ? read_small_number(at) : -1;
	out->glibc = major * NUMBER_LIMIT + minor;
	return major >= 2 && minor >= 0 && scan_text(at, "_");
}

/* Moves to the next tag of the set that can be meant for this machine. */
static bool next_platform(struct slice *set, const char *machine, struct platform *out)
{
	for (struct slice tag; slice_next(set, '.', &tag);) {
		const char *at = tag.data;

		*out = (struct platform){PLATFORM_ANY, 0, false};
		if (slice_is(tag, "any") ||
		    (read_linux(&at, out) && slice_is(scan_until(&at, "."), machine)))
			return true;
	}
	return false;
}

bool wheel_platform_fits(const struct wheel_tags *tags, const char *machine, int *glibc_major,
			 int *glibc_minor)
{
	struct slice set = slice_of(tags->platform);
	int oldest = UNSUITED;

	for (struct platform platform; next_platform(&set, machine, &platform);)
		if (oldest == UNSUITED || platform.glibc < oldest)
			oldest = platform.glibc;
	if (oldest == UNSUITED)
		return false;
	*glibc_major = oldest / NUMBER_LIMIT;
	*glibc_minor = oldest % NUMBER_LIMIT;
	return true;
}

static int better(int a, int b)
{
	return a == UNSUITED || (b != UNSUITED && b < a) ? b : a;
}

/* The minor version in a tag such as "cp310", or -1 if it is not for the target or an older one. */
static int minor_of(struct slice tag, const char *prefix, const struct wheel_target *target)
{
	const char *at = tag.data;
	int minor;

	if (!scan_text(&at, prefix) || *at++ != '0' + target->python_major)
		return -1;
	minor = read_small_number(&at);
	return at == tag.data + tag.length && minor <= target->python_minor ? minor : -1;
}

static int place(enum interpreter_tier tier, int within)
{
	return (int)tier * 2 * NUMBER_LIMIT + within;
}

static int cpython_place(int minor, struct slice abi, const struct wheel_target *target)
{
	const bool is_stable = slice_is(abi, strchr(target->abi, 't') ? "abi3t" : "abi3");
	const int age = target->python_minor - minor;

	if (age > 0)
		return is_stable && minor >= 2 ? place(TIER_OLDER_STABLE_ABI, age) : UNSUITED;
	if (slice_is(abi, target->abi))
		return place(TIER_OWN_ABI, 0);
	if (is_stable)
		return place(TIER_STABLE_ABI, 0);
	return slice_is(abi, "none") ? place(TIER_NO_ABI, 0) : UNSUITED;
}

/* The order is py311, py3, py310, py39 and so on. */
static int any_python_place(struct slice python, const struct wheel_target *target)
{
	const char major_only[] = {'p', 'y', (char)('0' + target->python_major), '\0'};
	const int minor = minor_of(python, "py", target);

	if (minor >= 0)
		return place(TIER_ANY_PYTHON, 2 * (target->python_minor - minor));
	return slice_is(python, major_only) ? place(TIER_ANY_PYTHON, 1) : UNSUITED;
}

/* The best place among all pairs of the wheel's Python tags with these ABI tags. */
static int interpreter_place(const char *python_set, const char *abi_set,
			     const struct wheel_target *target)
{
	struct slice pythons = slice_of(python_set), python, abi;
	int best = UNSUITED;

	while (slice_next(&pythons, '.', &python)) {
		const int minor = minor_of(python, "cp", target);

		for (struct slice abis = slice_of(abi_set); slice_next(&abis, '.', &abi);) {
			if (minor >= 0)
				best = better(best, cpython_place(minor, abi, target));
			else if (slice_is(abi, "none"))
				best = better(best, any_python_place(python, target));
		}
	}
	return best;
}

/* A wheel for any platform follows all others, and counts only if it asks for no ABI. */
static int portable_rank(const struct wheel_tags *tags, const struct wheel_target *target)
{
	const int interpreter = interpreter_place(tags->python, "none", target);
	struct slice abis = slice_of(tags->abi), abi;

	while (interpreter != UNSUITED && slice_next(&abis, '.', &abi))
		if (slice_is(abi, "none"))
			return place(TIER_COUNT, 0) * PLATFORM_RANKS + interpreter;
	return UNSUITED;
}

/* A wheel built for this very system comes first, then those for the newest glibc. */
static int native_rank(int interpreter, const struct platform *platform,
		       const struct wheel_target *target)
{
	const int age = target->glibc_major * NUMBER_LIMIT + target->glibc_minor - platform->glibc;

	if (interpreter == UNSUITED || age < 0)
		return UNSUITED;
	if (platform->kind == PLATFORM_LINUX)
		return interpreter * PLATFORM_RANKS;
	return interpreter * PLATFORM_RANKS + 1 + 2 * age + platform->is_alias;
}

int wheel_rank(const struct wheel_tags *tags, const struct wheel_target *target)
{
	const int interpreter = interpreter_place(tags->python, tags->abi, target);
	struct slice set = slice_of(tags->platform);
	int best = UNSUITED;

	for (struct platform platform; next_platform(&set, target->machine, &platform);)
		best = better(best, platform.kind == PLATFORM_ANY
					    ? portable_rank(tags, target)
					    : native_rank(interpreter, &platform, target));
	return best;
}
