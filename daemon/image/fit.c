#include "image/fit.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "base/file.h"
#include "formats/python/version.h"
#include "inspect/binary.h"
#include "plan/plan.h"

/* Besides glibc, what manylinux lets a wheel take from the system (PEP 599). */
#define SYSTEM_LIBRARIES                                                                           \
	"lib@(stdc++|gcc_s|z|GL|X11|Xext|Xrender|ICE|SM|glib-2.0|gobject-2.0|gthread-2.0).so.*"
/* The container's runtime brings these from the host. */
#define DRIVER_LIBRARIES "lib@(cuda|nvidia-*|nvcuvid).so*"

static int refuse_old(const struct base_image *base, const char *library, const char *has,
		      const char *user, const char *needs, struct error *err)
{
	error_set(err, STATUS_PROBLEM,
		  text_equal(library, "glibc") ? CAUSE_GLIBC_TOO_OLD : CAUSE_LIBRARY_MISSING,
		  "the base '%s' has %s %s, and %s needs %s", base->name, library, has, user,
		  needs);
	return error_advice(err, "Choose a newer base.");
}

static bool is_older(const char *has, const char *needs)
{
	return has && needs && version_text_compare(has, needs) < 0;
}

int fit_check_set(const struct context *context, const struct locked_set *set,
		  const struct base_image *base, struct error *err)
{
	struct host host = set->host;

	if (!base->glibc) {
		error_set(err, STATUS_PROBLEM, CAUSE_WRONG_MACHINE, "the base '%s' has %s",
			  base->name, base->has_musl ? "musl, and not glibc" : "no glibc");
		return error_advice(err, "The lock's packages need glibc. Choose a base such as "
					 "Debian, Ubuntu or Rocky Linux.");
	}
	if (is_older(base->glibc, set->glibc))
		return refuse_old(base, "glibc", base->glibc, "the lock", set->glibc, err);
	if (base->has_prefix) {
		error_input(err, "the base '%s' has files in the way of " IMAGE_PREFIX, base->name);
		return error_advice(err,
				    "If envd made that image, take the base that it was made on.");
	}
	/* Some builds of torch cannot load on a glibc that is too new. */
	host.glibc = base->glibc;
	host.newest_glibc = NULL;
	if (plan_check_host(context->arena, context->matrix, set, &host, err) == 0)
		return 0;
	error_set(err, STATUS_PROBLEM, err->cause,
		  "the lock cannot run on the base '%s', which has glibc %s%s", base->name,
		  base->glibc,
		  arena_strdup(context->arena, err->message + strcspn(err->message, "\n")));
	return error_advice(err, "Choose another base.");
}

struct file_check {
	const struct context *context;
	const struct base_image *base;
	struct map own_libraries; /* the file names of those in the prefix */
};

/*
 * A wheel's tag vouches for its glibc. Wheels also hold optional modules for newer systems, or for
 * libraries that few users have, so only what a system is expected to have counts for them.
 */
static int check_binary(const struct file_check *check, const struct part *part, const char *path,
			struct strings *lacking, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct arena *arena = check->context->arena;
	const struct base_image *base = check->base;
	const char *glibc, *libstdcxx;
	struct elf_info elf;

	if (elf_read(scratch, path, &elf, IGNORE_ERROR) < 0 ||
	    !text_equal(elf.machine, check->context->catalog->machine))
		return 0;
	glibc = binary_version_needed(&elf, "GLIBC_");
	libstdcxx = binary_version_needed(&elf, "GLIBCXX_");
	if (part->kind != PART_PYTHON && is_older(base->glibc, glibc))
		return refuse_old(base, "glibc", base->glibc, part->name, glibc, err);
	if (part->kind == PART_BUILT && !map_get(&check->own_libraries, "libstdc++.so.6") &&
	    is_older(base->libstdcxx, libstdcxx))
		return refuse_old(base, "GLIBCXX", base->libstdcxx, part->name, libstdcxx, err);
	/* Every conda Python comes with Tk, which needs X11 only to open a window. */
	if (part->kind == PART_NATIVE)
		return 0;
	VEC_EACH(name, &elf.needed)
		if (!map_get(&check->own_libraries, *name) && !map_get(&base->libraries, *name) &&
		    (part->kind == PART_BUILT ? !path_matches(DRIVER_LIBRARIES, *name)
					      : path_matches(SYSTEM_LIBRARIES, *name)))
			strings_add_once(arena, lacking, arena_strdup(arena, *name));
	return 0;
}

static bool file_mentions(const char *path, const char *text)
{
	AUTO_CLOSE const int fd = open(path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
	struct stat status;
	void *bytes;
	bool found;

	if (fd < 0 || fstat(fd, &status) < 0 ||
	    (bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0)) ==
		    MAP_FAILED)
		return false;
	found = memmem(bytes, (size_t)status.st_size, text, strlen(text));
	munmap(bytes, (size_t)status.st_size);
	return found;
}

/* Builds run below the home's tmp/. envd hides that from compilers, but a build script may record
 * it. */
static void warn_of_build_paths(const struct context *context, const struct part *part)
{
	const char *folder = path_join(
		context->arena, path_absolute(context->arena, context->settings.home), "tmp/");

	VEC_EACH(file, &part->files) {
		if (!file_mentions(file->source, folder))
			continue;
		report_warning(
			context->reporter, "build-path-recorded",
			"the build of %s has written the path of its folder into '%s'\n"
			"The image shows that path, and another build would give another digest.",
			part->name, file->path);
		return;
	}
}

static int check_part(const struct file_check *check, const struct part *part, struct error *err)
{
	const struct context *context = check->context;
	struct strings lacking = {0};

	VEC_EACH(file, &part->files)
		if (!path_is_within(file->path, STAGED_TOOLCHAIN) &&
		    (strstr(path_name(file->path), ".so") || text_starts(file->path, "bin/")) &&
		    (cancel_check(err) < 0 ||
		     check_binary(check, part, file->source, &lacking, err) < 0))
			return -1;
	if (lacking.count)
		report_warning(context->reporter, "library-missing",
			       "the base '%s' lacks %s, which binaries of %s load",
			       check->base->name, strings_in_words(context->arena, &lacking, "and"),
			       part->name);
	if (part->kind == PART_BUILT)
		warn_of_build_paths(context, part);
	return 0;
}

int fit_check_files(const struct context *context, const struct stage *stage,
		    const struct base_image *base, struct error *err)
{
	struct file_check check = {.context = context, .base = base};

	VEC_EACH(part, &stage->parts)
		VEC_EACH(file, &(*part)->files)
			if (strstr(path_name(file->path), ".so") &&
			    !path_is_within(file->path, STAGED_TOOLCHAIN))
				map_add_key(context->arena, &check.own_libraries,
					    path_name(file->path));
	VEC_EACH(part, &stage->parts)
		if (check_part(&check, *part, err) < 0)
			return -1;
	return 0;
}
