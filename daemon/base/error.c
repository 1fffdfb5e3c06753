#include "base/error.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#define FORMAT_INTO(buffer, format)                                                                \
	do {                                                                                       \
		va_list arguments;                                                                 \
		va_start(arguments, format);                                                       \
		vsnprintf(buffer, sizeof(buffer), format, arguments);                              \
		va_end(arguments);                                                                 \
	} while (0)

#define CAUSE_NAME(constant, name) [CAUSE_##constant] = (name),

const char *cause_name(enum cause cause)
{
	static const char *const names[] = {CAUSES(CAUSE_NAME)};

	return names[cause];
}

static void append(char *message, size_t size, const char *separator, const char *text)
{
	strncat(message, separator, size - strlen(message) - 1);
	strncat(message, text, size - strlen(message) - 1);
}

void error_record_class(struct error *err, enum status status, enum cause cause)
{
	err->status = status;
	err->cause = cause;
}

void error_record(struct error *err, enum status status, enum cause cause, const char *format, ...)
{
	/* Built aside, since the arguments may quote the error that this one replaces. */
	struct error fresh = {0};

	FORMAT_INTO(fresh.message, format);
	error_record_class(&fresh, status, cause);
	*err = fresh;
}

static enum cause cause_of(int number)
{
	if (number == ENOSPC || number == EDQUOT)
		return CAUSE_DISK_FULL;
	return number == ENOMEM ? CAUSE_OUT_OF_MEMORY : CAUSE_LOCAL_FAULT;
}

void error_record_errno(struct error *err, const char *format, ...)
{
	const int number = errno;
	struct error fresh = {0};
	char reason[128];

	FORMAT_INTO(fresh.message, format);
	append(fresh.message, sizeof(fresh.message), ": ",
	       strerror_r(number, reason, sizeof(reason)));
	error_record_class(&fresh, STATUS_LOCAL, cause_of(number));
	*err = fresh;
	errno = number;
}

void error_record_context(struct error *err, const char *format, ...)
{
	char message[sizeof(err->message)];

	FORMAT_INTO(message, format);
	append(message, sizeof(message), ": ", err->message);
	memcpy(err->message, message, sizeof(message));
}

void error_record_advice(struct error *err, const char *format, ...)
{
	FORMAT_INTO(err->advice, format);
}

void error_record_fix(struct error *err, const char *format, ...)
{
	FORMAT_INTO(err->fix, format);
}

void error_record_package(struct error *err, const char *name, const char *version)
{
	snprintf(err->package, sizeof(err->package), "%s", name);
	snprintf(err->version, sizeof(err->version), "%s", version);
}

static atomic_bool cancelled;

void cancel_request(void)
{
	cancelled = true;
}

void cancel_forget(void)
{
	cancelled = false;
}

int cancel_check(struct error *err)
{
	return cancelled ? error_set(err, STATUS_CANCELLED, CAUSE_CANCELLED, "cancelled") : 0;
}
