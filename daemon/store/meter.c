#include "store/meter.h"

enum {
	INTERVAL_MS = 100
};

void meter_add(struct meter *meter, int64_t bytes)
{
	int64_t done, total, last, now;

	if (!meter || !bytes)
		return;
	done = atomic_fetch_add(&meter->done, bytes) + bytes;
	last = meter->reported_at;
	now = clock_ms();
	if (now - last < INTERVAL_MS ||
	    !atomic_compare_exchange_strong(&meter->reported_at, &last, now))
		return;
	/* Reaching the total would end the task, which is for meter_finish() to do. */
	total = meter->unknown_sizes ? 0 : meter->total;
	if (total && done >= total)
		done = total - 1;
	report_progress(meter->reporter, meter->label, PROGRESS_BYTES, done, total);
}

void meter_finish(struct meter *meter)
{
	const int64_t total = meter->total && !meter->unknown_sizes ? meter->total : meter->done;

	if (meter->reported_at)
		report_progress(meter->reporter, meter->label, PROGRESS_BYTES, total, total);
}
