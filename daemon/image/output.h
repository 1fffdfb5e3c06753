/*
 * Writes an OCI layout that has Docker's manifest.json too. It is a folder if the path is one or
 * ends in a slash, and else a tar file. Either is written aside, and appears whole or not at all.
 */
#pragma once

#include "image/documents.h"

/* Refuses, before any work, a place where something other than a file would be lost. */
int output_check(struct arena *arena, const char *path, struct error *err);
int output_write(const char *path, const struct image_documents *documents,
		 const struct layers *layers, const struct reporter *reporter, struct error *err);
