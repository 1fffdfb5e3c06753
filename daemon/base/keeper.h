/*
 * The process that stands between a job and each program that it runs. Private to process.c.
 *
 * A program's descendants fall to the keeper when their parents end, whatever group or session they
 * have moved to. It ends them all when the program ends, when it gets SIGTERM, and when the job
 * dies. It is a fork of a threaded process, so it neither allocates nor locks.
 */
#pragma once

#include <sys/types.h>

/* To be called before the program is forked, with every signal blocked. */
void keeper_take_post(pid_t job);
/* Exits with the program's status, or 128 plus the number of the signal that killed it. */
_Noreturn void keeper_watch(pid_t program);
