/* What `conda list` prints with --export, or with --explicit. */
#include "formats/text/scan.h"
#include "formats/web/url.h"
#include "project/readers/reader.h"

const char *conda_spec_of_url(struct arena *arena, const char *url)
{
	char *name = arena_strdup(arena, url_scheme(arena, url) ? url_file_name(arena, url) : "");
	const char *ending = text_ends(name, ".conda") ? ".conda" : ".tar.bz2";

	if (!text_ends(name, ending))
		return NULL;
	name[strlen(name) - strlen(ending)] = '\0';
	for (int i = 0; i < 2; i++) {
		char *dash = strrchr(name, '-');

		if (!dash)
			return NULL;
		*dash = '=';
	}
	return name;
}

int conda_list_read(struct manifest_reader *reader, const char *text)
{
	struct slice rest = slice_of(text), line;

	for (reader->line = 1; slice_next(&rest, '\n', &line); reader->line++) {
		const char *at = line.data;
		const char *spec = slice_dup(reader->arena, slice_trim(scan_until(&at, "#\n")));
		const char *of_url = conda_spec_of_url(reader->arena, spec);

		if (*spec && *spec != '@')
			reader_add(reader, of_url ? of_url : spec, NULL)->kind = NEED_CONDA;
		if (needs_spend(reader->out, *spec != '\0', 0, reader->err) < 0)
			return -1;
	}
	return 0;
}
