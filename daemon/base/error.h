/*
 * The one error convention. A function that can fail returns a negative number and says why in
 * the caller's struct error; callers add context; only the client prints.
 *
 * Messages are lower case and quote their subject. The first line is the headline, and any further
 * lines explain it. Each macro evaluates to -1, so that `return error_set(...)` reads as one step.
 */
#pragma once

#include "base/arena.h"
#include "base/cause.h"

/* The process's exit status. */
enum status {
	STATUS_OK = 0,
	STATUS_PROBLEM = 1, /* no consistent set, or a check found a fault */
	STATUS_USAGE = 2,   /* bad usage or input */
	STATUS_SOURCE = 3,  /* a source failed or a hash differed */
	STATUS_BUILD = 4,
	STATUS_LOCAL = 5, /* a local fault, such as a full disk */
	STATUS_CANCELLED = 130,
};

struct error {
	enum status status;
	enum cause cause;
	char message[4096];
	char advice[512]; /* the next step, in words; may be empty */

	char fix[1024]; /* a command that fixes it, shown under the advice; may be empty */
	char package[128], version[128]; /* of the package whose build failed; else empty */
};

/* The one way to ignore a failure's reason: pass this as the call's `err`. */
#define IGNORE_ERROR (&(struct error){0})

PRINTF_LIKE(4)
void error_record(struct error *err, enum status status, enum cause cause, const char *format, ...);
PRINTF_LIKE(2) void error_record_errno(struct error *err, const char *format, ...);
PRINTF_LIKE(2) void error_record_context(struct error *err, const char *format, ...);
PRINTF_LIKE(2) void error_record_advice(struct error *err, const char *format, ...);
PRINTF_LIKE(2) void error_record_fix(struct error *err, const char *format, ...);

static inline int error_result(void)
{
	return -1;
}

#define error_set(...) (error_record(__VA_ARGS__), error_result())
/* Malformed input. A caller that read it from a source reclassifies the error. */
#define error_input(err, ...) error_set(err, STATUS_USAGE, CAUSE_BAD_INPUT, __VA_ARGS__)
/* A local fault; strerror(errno) is appended. */
#define error_errno(...) (error_record_errno(__VA_ARGS__), error_result())
/* Puts "CONTEXT: " before the message. */
#define error_context(...) (error_record_context(__VA_ARGS__), error_result())
#define error_advice(...) (error_record_advice(__VA_ARGS__), error_result())
#define error_fix(...) (error_record_fix(__VA_ARGS__), error_result())

/* Keeps the message and changes whose fault it is. */
void error_record_class(struct error *err, enum status status, enum cause cause);
#define error_reclassify(...) (error_record_class(__VA_ARGS__), error_result())

/* Says whose build it was, so that a caller can plan without that package. */
void error_record_package(struct error *err, const char *name, const char *version);
#define error_blame(...) (error_record_package(__VA_ARGS__), error_result())

/*
 * Cancelling the job that this process runs. Whatever waits or loops for long calls cancel_check()
 * several times a second and unwinds as on any error, so that clean-up has one path.
 */

/* Safe in a signal handler and on any thread. */
void cancel_request(void);
/* For a forked job, which must not inherit a cancel that was meant for its parent. */
void cancel_forget(void);
/* Fails with STATUS_CANCELLED once cancel_request() has been called. */
int cancel_check(struct error *err);
