/* Shows AddressSanitizer the spare room in buffers and vectors. Without it, these do nothing. */
#pragma once

#if defined(__SANITIZE_ADDRESS__)
#define WITH_ASAN 1
#elif defined(__has_feature)
#define WITH_ASAN __has_feature(address_sanitizer)
#else
#define WITH_ASAN 0
#endif

#if WITH_ASAN
#include <sanitizer/asan_interface.h>
#define memory_forbid(start, size) __asan_poison_memory_region(start, size)
#define memory_allow(start, size) __asan_unpoison_memory_region(start, size)
#else
#define memory_forbid(start, size) ((void)0)
#define memory_allow(start, size) ((void)0)
#endif
