/* The .python-version of pyenv and uv. It may also name an environment, which says nothing. */
#include "formats/text/scan.h"
#include "project/readers/reader.h"

enum {
	MAX_VERSION_FILE_BYTES = 4096
};

int python_version_read(struct manifest_reader *reader)
{
	const char *text = project_text(reader->arena, reader->path, MAX_VERSION_FILE_BYTES);
	struct slice rest = slice_of(text ? text : ""), line;

	for (reader->line = 1; slice_next(&rest, '\n', &line); reader->line++) {
		const char *at = slice_trim(line).data, *start;

		if (scan_text(&at, "cpython"))
			scan_while(&at, "-@");
		start = at;
		if (scan_while(&at, "23").length == 1 && scan_text(&at, ".") &&
		    scan_while(&at, DIGITS).length) {
			reader_add(reader, slice_dup(reader->arena, slice_between(start, at)), NULL)
				->kind = NEED_PYTHON_VERSION;
			break;
		}
	}
	return 0;
}
