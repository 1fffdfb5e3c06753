/* Files compiled into the binary by packaging/cmake/embed.cmake. */
#pragma once

#include "base/text.h"

/* A table of these ends with a NULL path. A NUL byte follows each file, at `end`. */
struct embedded_file {
	const char *path;
	const char *data;
	const char *end;
};

static inline struct slice embedded_content(const struct embedded_file *file)
{
	return (struct slice){file->data, (size_t)(file->end - file->data)};
}

/* Its data is NULL where the table has no such file. */
static inline struct slice embedded_find(const struct embedded_file *table, const char *path)
{
	for (const struct embedded_file *file = table; file->path; file++)
		if (text_equal(file->path, path))
			return embedded_content(file);
	return (struct slice){0};
}

#define EMBED(label, path)                                                                         \
	__asm__(".pushsection .rodata\n" #label ": .incbin \"" path "\"\n" #label                  \
		"_end: .byte 0\n.popsection");                                                     \
	extern const char(label)[], label##_end[]
