/*
 * AWS's Signature Version 4. libcurl can sign too, but before 7.87 it ignores the payload's hash in
 * x-amz-content-sha256, so that a store refuses every upload. For s3.c only.
 */
#pragma once

#include "server/s3.h"

/* The headers, as "Name: value", that authorize a request for this URL now. */
struct strings s3_signed_headers(struct arena *arena, const struct bucket *bucket,
				 const struct s3_request *request, const char *url);
