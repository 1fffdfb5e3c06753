#include "base/cancel.h"

#include <stdatomic.h>
#include <stdbool.h>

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
