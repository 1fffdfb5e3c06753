/* What every job would otherwise do first. The daemon does it once, and its jobs inherit it. */
#pragma once

/* Starts no thread and leaves no file open, so that the caller may fork afterwards. */
void ops_warm_up(void);
