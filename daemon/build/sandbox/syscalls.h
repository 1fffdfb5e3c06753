/* The numbers of system calls, with those that the oldest systems that envd is built on lack. */
#pragma once

#include <sys/syscall.h>
#include <unistd.h>

/* As seccomp names it; 0 for one whose calls the filter does not know. */
#if defined(__x86_64__)
#define OWN_ARCHITECTURE 0xc000003eU
#elif defined(__aarch64__) && !defined(__AARCH64EB__)
#define OWN_ARCHITECTURE 0xc00000b7U
#else
#define OWN_ARCHITECTURE 0U
#endif

/* Later calls are refused, since one may be a new way round the filter, as fchmodat2() (452) is. */
#define LAST_KNOWN_CALL 451

#ifndef SYS_seccomp
#ifdef __x86_64__
#define SYS_seccomp 317
#else
#define SYS_seccomp 277
#endif
#endif

#ifndef SYS_renameat2
#ifdef __x86_64__
#define SYS_renameat2 316
#else
#define SYS_renameat2 276
#endif
#endif

#ifndef SYS_pidfd_send_signal
#define SYS_pidfd_send_signal 424
#endif
#ifndef SYS_io_uring_setup
#define SYS_io_uring_setup 425
#endif
#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434
#endif
#ifndef SYS_openat2
#define SYS_openat2 437
#endif
