/*
 * Makes the chosen compiler the one that a build finds under every plain name, whatever its scripts
 * set CC to. nvcc runs it as well, so the flags that are added here reach all source.
 */
#include "build/workspace.h"

#include "base/file.h"
#include "base/process.h"
#include "build/port.h"
#include "compat/detect.h"

#define LINKED_LIBRARIES "libraries"

enum {
	PROBE_SECONDS = 60
};

static const char *const languages[][2] = {{"gcc", "cc"}, {"g++", "c++"}};
static const char *const binutils[] = {"ar",      "as",      "ld",     "nm",
				       "objcopy", "objdump", "ranlib", "strip"};

/* NULL if there is none. Conda's tools have only their long names. */
static const char *find_tool(struct arena *arena, const struct build_spec *spec, const char *name)
{
	const char *path;

	if (!spec->compiler_prefix) {
		path = process_find(arena, name);
		/* Only the folder is resolved, since ccache goes by the name of the link. */
		return path ? path_join(arena, path_absolute(arena, path_parent(arena, path)), name)
			    : NULL;
	}
	path = arena_printf(arena, "%s/bin/%s-conda-linux-gnu-%s", spec->compiler_prefix,
			    detect_machine(arena), name);
	return access(path, X_OK) == 0 ? path : NULL;
}

/* GCC before 8 has no -ffile-prefix-map, and leaves paths in the messages of assertions. */
static int probe_path_maps(struct arena *arena, const struct build_spec *spec, const char *compiler,
			   const struct workspace *space, bool *supported, struct error *err)
{
	const char *words[] = {compiler, "-ffile-prefix-map=a=b", "-E", "-xc", "/dev/null"};
	const struct process probe = {.arguments = {.items = words, .count = COUNT_OF(words)},
				      .environment = &space->environment,
				      .timeout_seconds = PROBE_SECONDS};
	struct process_result result;

	/*
	 * A compiler from a package may run only in the sandbox, so its folders tell its version.
	 */
	if (spec->compiler_prefix) {
		*supported = !folder_find(arena, spec->compiler_prefix, "lib/gcc/*/[4-7].*").count;
		return 0;
	}
	if (process_run(arena, &probe, &result, err) < 0)
		return -1;
	*supported = result.exit_status == 0;
	return 0;
}

static void add_flag(struct buffer *flags, const char *option, const char *value)
{
	buffer_printf(flags, " %s%s", option, text_shell_word(flags->arena, value));
}

static void add_path_map(struct buffer *flags, const char *path, const char *shown)
{
	add_flag(flags, "-ffile-prefix-map=", arena_printf(flags->arena, "%s=%s", path, shown));
}

/* Of the maps that match a path, the last is used. */
static void add_path_maps(struct buffer *flags, const struct build_spec *spec,
			  const struct workspace *space)
{
	if (spec->toolkit)
		VEC_EACH(tree, &spec->toolkit->trees)
			add_path_map(flags, *tree, "cuda");
	if (spec->compiler_prefix)
		add_path_map(flags, spec->compiler_prefix, "compiler");
	if (spec->torch_prefix)
		add_path_map(flags, spec->torch_prefix, "prefix");
	if (spec->libraries.prefix)
		add_path_map(flags, spec->libraries.prefix, "libraries");
	add_path_map(flags, spec->prefix, "prefix");
	add_path_map(flags, path_absolute(flags->arena, spec->prefix), "prefix");
	add_path_map(flags, space->root, "build");
	add_path_map(flags, space->source, ".");
}

/* The lines of a wrapper that raise the C++ standard. */
static const char *standard_lines(struct arena *arena, const struct port_flags *port,
				  const struct workspace *space)
{
	return port->standard ? arena_printf(arena, "standard=%d\n. %s/standard.sh\n",
					     port->standard, text_shell_word(arena, space->shims))
			      : "";
}

/*
 * A library has to come from where its header did. This machine's compiler prefers its own of both,
 * so the folder is given through -Wl, which puts it last. conda's sees none of the machine's
 * headers, so the folder goes first: Debian's Python has setuptools name the machine's with -L.
 *
 * The absolute RPATH is for programs that the build runs, and is removed from the wheel. Only a
 * command with an output gets these flags, since they would make one such as `gcc -v` link.
 */
static void add_link_line(struct buffer *script, const struct build_spec *spec,
			  const struct workspace *space)
{
	struct arena *arena = script->arena;
	const char *lib = path_join(arena, spec->libraries.prefix, "lib");

	buffer_puts(script, "case \" $* \" in *' -o'*) set --");
	if (spec->compiler_prefix)
		add_flag(script, "-L", path_join(arena, space->root, LINKED_LIBRARIES));
	buffer_puts(script, " \"$@\"");
	add_flag(script, "-Wl,-L", lib);
	add_flag(script, "-Wl,-rpath,",
		 arena_printf(arena, "%s:$ORIGIN/%s", lib, spec->libraries.bundle));
	buffer_puts(script, " ;; esac\n");
}

static const char *wrapper_script(struct arena *arena, const struct build_spec *spec,
				  const struct port_flags *port, const struct workspace *space,
				  const char *compiler, bool maps_paths)
{
	const char *launcher = launcher_path(arena, spec, space);
	struct buffer script = {.arena = arena};

	buffer_printf(&script, "#!/bin/sh\n%s", standard_lines(arena, port, space));
	/* The compilers that a prefix keeps have no source. */
	if (spec->torch_version && spec->source)
		buffer_printf(&script, "project=%s\n. %s/relative_includes.sh\n",
			      text_shell_word(arena, space->project),
			      text_shell_word(arena, space->shims));
	if (space->cuda_home)
		buffer_printf(&script, "cuda_home=%s\n. %s/own_toolkit.sh\n",
			      text_shell_word(arena, space->cuda_home),
			      text_shell_word(arena, space->shims));
	if (spec->libraries.prefix)
		add_link_line(&script, spec, space);
	buffer_puts(&script, "exec");
	if (launcher)
		add_flag(&script, "", launcher);
	add_flag(&script, "", compiler);
	/* envd's headers come before torch's folders, and defer to torch's where those exist. */
	if (port->needs_headers)
		add_flag(&script, "-I", path_join(arena, space->shims, "include"));
	VEC_EACH(define, &port->defines)
		add_flag(&script, "-D", *define);
	buffer_puts(&script, " \"$@\" -g0");
	if (maps_paths)
		add_path_maps(&script, spec, space);
	if (spec->compiler_prefix)
		add_flag(&script, "-idirafter ", path_join(arena, space->root, "include"));
	VEC_EACH(folder, &spec->libraries.folders)
		add_flag(&script, "-idirafter ", *folder);
	buffer_puts(&script, "\n");
	return buffer_text(&script);
}

static int wrap_language(struct arena *arena, const struct build_spec *spec,
			 const struct port_flags *port, struct workspace *space,
			 const char *const names[2], struct error *err)
{
	const char *compiler = find_tool(arena, spec, names[0]), *script;
	bool maps_paths;

	if (!compiler)
		compiler = find_tool(arena, spec, names[1]);
	if (!compiler && spec->compiler_prefix)
		return error_set(err, STATUS_BUILD, CAUSE_COMPILER_MISSING, "'%s' holds no %s",
				 spec->compiler_prefix, names[0]);
	if (!compiler) {
		space->has_compiler = false;
		return 0;
	}
	if (probe_path_maps(arena, spec, compiler, space, &maps_paths, err) < 0)
		return -1;
	script = wrapper_script(arena, spec, port, space, compiler, maps_paths);
	for (size_t i = 0; i < 2; i++)
		if (file_write(arena_printf(arena, "%s/bin/%s", space->root, names[i]),
			       slice_of(script), 0777, err) < 0)
			return -1;
	return 0;
}

static int link_header(struct arena *arena, const char *from, const char *name, const char *to,
		       struct error *err)
{
	const char *link = path_join(arena, to, name);

	if (folder_make(path_parent(arena, link), err) < 0)
		return -1;
	if (symlink(path_join(arena, from, name), link) < 0)
		return error_errno(err, "cannot create '%s'", link);
	return 0;
}

/*
 * Conda's compiler sees only its own sysroot, which lacks two things that Python.h may include:
 * crypt.h, up to Python 3.8, and the pyconfig.h that Debian keeps in a folder for each machine.
 */
static int link_python_headers(struct arena *arena, const struct build_spec *spec,
			       const char *include, struct error *err)
{
	struct strings names;
	const char *machine = arena_printf(arena, "%s-linux-gnu", detect_machine(arena));

	if (folder_list(arena, path_join(arena, "/usr/include", machine), &names, err) < 0)
		return -1;
	VEC_EACH(name, &names)
		if (text_starts(*name, "python") &&
		    link_header(arena, "/usr/include", path_join(arena, machine, *name), include,
				err) < 0)
			return -1;
	return link_header(arena, path_join(arena, spec->compiler_prefix, "include"), "crypt.h",
			   include, err);
}

int compiler_wrappers_write(struct arena *arena, const struct build_spec *spec,
			    struct workspace *space, struct error *err)
{
	const char *bin = path_join(arena, space->root, "bin");
	const struct port_flags port = port_flags(arena, spec->matrix, spec->torch_version);

	if (folder_make(bin, err) < 0)
		return -1;
	if (space->cuda_home &&
	    file_write(path_join(arena, space->cuda_home, "bin/nvcc.standard"),
		       slice_of(standard_lines(arena, &port, space)), 0666, err) < 0)
		return -1;
	if (spec->compiler_prefix &&
	    link_python_headers(arena, spec, path_join(arena, space->root, "include"), err) < 0)
		return -1;
	if (spec->compiler_prefix && spec->libraries.prefix &&
	    libraries_offer_to_linker(&spec->libraries,
				      path_join(arena, space->root, LINKED_LIBRARIES), err) < 0)
		return -1;
	space->has_compiler = true;
	for (size_t i = 0; i < COUNT_OF(languages); i++)
		if (wrap_language(arena, spec, &port, space, languages[i], err) < 0)
			return -1;
	for (size_t i = 0; i < COUNT_OF(binutils); i++) {
		const char *tool = find_tool(arena, spec, binutils[i]);

		if (tool && symlink(tool, path_join(arena, bin, binutils[i])) < 0)
			return error_errno(err, "cannot link '%s' into '%s'", tool, bin);
	}
	return 0;
}
