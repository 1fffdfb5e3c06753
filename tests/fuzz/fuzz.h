/*
 * What the fuzz targets share. Each fuzz_NAME.c defines fuzz(), which libFuzzer or replay.c calls
 * with one input after another. An arena gives the sanitizer a block for each allocation.
 */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/text.h"

/* The input has no terminator. The arena lasts for this input. */
void fuzz(struct arena *arena, struct slice input, struct error *err);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define REQUIRE(property) ((property) ? (void)0 : property_failed(#property, __FILE__, __LINE__))
_Noreturn void property_failed(const char *property, const char *file, int line);

/* Whether a call succeeded. One that failed must have said why; the error is then cleared. */
bool accepted(int result, struct error *err);
/* Requires a total order among these three. */
void check_order(int (*compare)(const char *, const char *), const char *const texts[3]);

/* Takes the next line from *rest, as a string of its own; "" once there is none. */
NEVER_NULL const char *take_line(struct arena *arena, struct slice *rest);
/* The path of a file in memory with these bytes, which goes away with the arena. */
NEVER_NULL const char *as_file(struct arena *arena, struct slice bytes);

/*
 * The targets are linked so that file_read() never reaches the disk, whatever path an input names.
 * It sees only these files, written as "NAME\nCONTENT" with a form feed between two.
 */
void offer_files(struct slice files);
