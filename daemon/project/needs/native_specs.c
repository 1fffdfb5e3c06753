/* Needs for native packages, from "conda:SPEC" to a request's entries. */
#include "formats/conda/conda_spec.h"
#include "formats/text/scan.h"
#include "formats/web/url.h"
#include "lock/lock.h"
#include "project/needs.h"
#include "sources/conda_channel.h"

void need_note_native(struct project_need *need)
{
	if (!request_native_spec(need->text))
		return;
	need->only_limits = need->kind == NEED_CONSTRAINT;
	need->kind = NEED_NATIVE;
}

static int check_name(struct catalog *catalog, bool asks_channel, const char *name,
		      struct error *err)
{
	const struct conda_name *row = matrix_conda_name(catalog->matrix, name);
	const struct conda_records none = {0}, *records = &none;

	if (text_equal(name, PYTHON)) {
		error_input(err, "'" REQUEST_NATIVE PYTHON "' cannot be asked for as a package");
		return error_advice(err, "Give its version with --python.");
	}
	if (!row && asks_channel && conda_channel_records(catalog, name, &records, err) < 0)
		return -1;
	if (!(row && row->distribution) && !conda_records_are_python(records))
		return 0;
	error_input(err,
		    "'" REQUEST_NATIVE "%s' is a Python package, and " REQUEST_NATIVE
		    " is for native ones",
		    name);
	if (row)
		return error_advice(err, "Ask for '%s', and envd chooses its source.",
				    row->distribution);
	return error_advice(err,
			    "Ask for it by its name on the Python index, without " REQUEST_NATIVE);
}

int need_check_native(struct catalog *catalog, bool asks_channel, struct project_need *need,
		      struct error *err)
{
	struct arena *arena = catalog->arena;
	const char *text = text_lower(arena, request_native_spec(need->text)), *plain;
	struct conda_spec spec;

	if (need->editable || need->hashes.count)
		return error_input(err,
				   "'%s' is a native package, which takes neither -e nor --hash",
				   text_without_credentials(arena, need->text));
	scan_text(&text, SOURCE_CONDA "::");
	if (strstr(text, "::") || strchr(text, '/')) {
		error_input(err,
			    "'%s' names a channel or a file, and envd takes native packages only "
			    "from conda-forge",
			    text_without_credentials(arena, need->text));
		return error_advice(
			err,
			"Write it as conda:NAME. --conda-channel names a mirror of conda-forge.");
	}
	plain = conda_spec_without_brackets(arena, text);
	if (conda_spec_parse(arena, plain ? plain : text, &spec, err) < 0)
		return error_advice(
			err,
			"Write it as conda:ffmpeg, 'conda:ffmpeg>=6' or conda:NAME=VERSION=BUILD.");
	need->text = arena_printf(arena, REQUEST_NATIVE "%s", spec.text);
	return check_name(catalog, asks_channel, spec.name, err);
}

void need_add_native(struct arena *arena, const struct matrix *matrix,
		     const struct project_need *need, struct request *request)
{
	const char *name = request_entry_name(arena, matrix, need->text);

	if (need->native_versions == NATIVE_REQUIRED) {
		strings_add_once(arena,
				 need->only_limits ? &request->constraints : &request->requirements,
				 need->text);
		return;
	}
	if (!need->only_limits)
		strings_add_once(arena, &request->requirements, name);
	if (text_equal(name, need->text))
		return;
	strings_add_once(arena, &request->preferences, need->text);
	if (need->native_versions == NATIVE_BOUNDED)
		strings_add_once(arena, &request->bounds, need->text);
}
