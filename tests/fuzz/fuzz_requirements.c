/* Two lines, each read as a requirement, a file's name and a URL. */
#include "formats/python/requirement.h"
#include "formats/python/wheel.h"
#include "formats/web/url.h"
#include "fuzz.h"

#define PASSWORD "hunter2-of-the-fuzz-target"

static const char *respelled(struct arena *arena, const struct requirement *requirement)
{
	return arena_printf(arena, "%s[%s]%s%s%s%s", requirement->name,
			    strings_join(arena, &requirement->extras, ","),
			    requirement->url ? " @ " : "",
			    requirement->url ? requirement->url : requirement->specifiers.text,
			    requirement->marker ? " ; " : "",
			    requirement->marker ? requirement->marker_text : "");
}

static void check_requirement(struct arena *arena, const char *text, enum strictness strictness,
			      struct error *err)
{
	struct requirement parsed, again;

	if (!accepted(requirement_parse(arena, text, strictness, &parsed, err), err))
		return;
	REQUIRE(name_is_valid(parsed.name));
	REQUIRE(text_equal(name_normalise(arena, parsed.name), parsed.name));
	/* The standard cannot spell a URL that ends in ';' before a marker. */
	if (parsed.url && text_ends(parsed.url, ";"))
		return;
	REQUIRE(requirement_parse(arena, respelled(arena, &parsed), strictness, &again, err) == 0);
	REQUIRE(text_equal(respelled(arena, &again), respelled(arena, &parsed)));
}

static void check_file_name(struct arena *arena, const char *text, const char *other,
			    struct error *err)
{
	const struct wheel_target target = {3, 10, "cp310", "x86_64", 2, 31};
	struct wheel_name wheel;
	struct version version;
	int major, minor;

	if (sdist_name_parse(arena, text, name_normalise(arena, other), &version))
		REQUIRE(sdist_has_suffix(text));
	check_order(wheel_build_compare, (const char *[]){text, other, "1a"});
	if (!accepted(wheel_name_parse(arena, text, &wheel, err), err))
		return;
	REQUIRE(name_is_valid(wheel.name));
	if (wheel_rank(&wheel.tags, &target) >= 0)
		REQUIRE(wheel_platform_fits(&wheel.tags, target.machine, &major, &minor) &&
			(major < 2 || (major == 2 && minor <= 31)));
}

static void check_url(struct arena *arena, const char *url, const char *link, struct error *err)
{
	const char *path = arena_printf(arena, "/%s", url);
	const char *message = arena_printf(arena, "%shttps://me:" PASSWORD "@host/%s", url, link);

	REQUIRE(text_equal(url_to_path(arena, url_from_path(arena, path)), path));
	REQUIRE(strstr(url, PASSWORD) || strstr(link, PASSWORD) ||
		!strstr(text_without_credentials(arena, message), PASSWORD));
	REQUIRE(!url_credentials(arena, url_without_credentials(arena, url)));
	url_file_name(arena, url_join(arena, url, link));
	url_fragment_value(arena, url, link);
	if (accepted(url_check(url, err), err) && url_host(arena, url))
		REQUIRE(text_equal(url_origin(arena, url),
				   url_origin(arena, url_join(arena, url_without_user(arena, url),
							      arena_printf(arena, "./%s", link)))));
}

void fuzz(struct arena *arena, struct slice input, struct error *err)
{
	const char *first = take_line(arena, &input), *second = take_line(arena, &input);

	check_requirement(arena, first, PARSE_STRICT, err);
	check_requirement(arena, first, PARSE_LENIENT, err);
	check_file_name(arena, first, second, err);
	check_url(arena, first, second, err);
}
