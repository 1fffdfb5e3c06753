/* Puts the scripts of launcher/ between a build and its compilers. */
#include "build/workspace.h"

#include <stdio.h>

#include "base/embedded.h"
#include "base/file.h"

extern const struct embedded_file embedded_launcher[];
extern const char embedded_launcher_hash[];

const char *launcher_digest(void)
{
	return embedded_launcher_hash;
}

/* The compilers that a prefix keeps have no source, and only torch's headers repay the effort. */
const char *launcher_path(struct arena *arena, const struct build_spec *spec,
			  const struct workspace *space)
{
	return spec->torch_version && spec->source
		       ? path_join(arena, space->root, "launcher/launch")
		       : NULL;
}

static void add_variable(struct buffer *script, const char *name, const char *value)
{
	buffer_printf(script, "export %s=%s\n", name, text_shell_word(script->arena, value));
}

/* nvcc runs gcc in its turn, and that command is passed on as it is. */
static const char *launch_script(struct arena *arena, const struct build_spec *spec,
				 const struct workspace *space)
{
	struct buffer script = {.arena = arena};

	buffer_puts(&script, "#!/bin/sh\n"
			     "case \"${ENVD_ROOT-} $* \" in\n"
			     "*' --missed '* | ' '*' -c '*) ;;\n"
			     "*) exec \"$@\" ;;\n"
			     "esac\n");
	add_variable(&script, "ENVD_ROOT", space->root);
	add_variable(&script, "ENVD_PROJECT", path_absolute(arena, space->project));
	add_variable(&script, "ENVD_CCACHE", spec->objects.ccache ? spec->objects.ccache : "");
	buffer_printf(&script, "exec %s -BEsS \"$ENVD_ROOT/launcher/compile.py\" \"$@\"\n",
		      text_shell_word(arena, path_join(arena, spec->prefix, "bin/python")));
	return buffer_text(&script);
}

/* shims/nvcc.sh ends by running nvcc.real. nvcc must stay in that folder, beside its profile. */
static int launch_nvcc(struct arena *arena, const char *launcher, const char *cuda_home,
		       struct error *err)
{
	const char *called = path_join(arena, cuda_home, "bin/nvcc.real");
	const char *moved = path_join(arena, cuda_home, "bin/nvcc.program");

	if (rename(called, moved) < 0)
		return error_errno(err, "cannot rename '%s'", called);
	return file_write(
		called,
		slice_of(arena_printf(arena, "#!/bin/sh\nexec %s %s \"$@\"\n", launcher, moved)),
		0777, err);
}

int launcher_write(struct arena *arena, const struct build_spec *spec,
		   const struct workspace *space, struct error *err)
{
	const char *path = launcher_path(arena, spec, space);

	if (!path)
		return 0;
	for (const struct embedded_file *file = embedded_launcher; file->path; file++)
		if (file_write(path_beside(arena, path, file->path), embedded_content(file), 0666,
			       err) < 0)
			return -1;
	if (file_write(path, slice_of(launch_script(arena, spec, space)), 0777, err) < 0)
		return -1;
	return space->cuda_home ? launch_nvcc(arena, path, space->cuda_home, err) : 0;
}
