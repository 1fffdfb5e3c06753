/* A page of an index, in HTML or JSON. */
#include "base/hash.h"
#include "formats/python/index_page.h"
#include "formats/text/units.h"
#include "formats/web/html.h"
#include "fuzz.h"

static bool is_printable(const char *text)
{
	while ((unsigned char)*text >= ' ' && *text != 0x7f)
		text++;
	return !*text;
}

void fuzz(struct arena *arena, struct slice input, struct error *err)
{
	const char *text = slice_dup(arena, input);
	struct index_files files = {0};

	REQUIRE(text_equal(html_unescape(arena, slice_of(html_escape(arena, text))), text));
	if (!accepted(index_page_parse(arena, input, "http://index.test/simple/a/", &files, err),
		      err))
		REQUIRE(files.count == 0);
	VEC_EACH(file, &files) {
		REQUIRE(*file->filename && !strchr(file->filename, '/'));
		REQUIRE(!text_equal(file->filename, "..") && is_printable(file->filename));
		REQUIRE(is_printable(file->url) && !strpbrk(file->url, " #"));
		REQUIRE(!file->sha256 || sha256_is_valid(file->sha256));
		REQUIRE(!file->metadata_sha256 || sha256_is_valid(file->metadata_sha256));
		REQUIRE(file->size >= 0);
		timestamp_parse(file->upload_time);
	}
}
