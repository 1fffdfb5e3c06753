/* Why something failed. Code decides by the enum; the name is the "code" of the JSON output. */
#pragma once

#define CAUSES(X)                                                                                  \
	/* The request, the command line or a file of the user's */                                \
	X(BAD_INPUT, "bad-input")                                                                  \
	X(DAMAGED_PREFIX, "damaged-prefix")                                                        \
	X(FOREIGN_PREFIX, "foreign-prefix")                                                        \
	X(PREFIX_TOO_LONG, "prefix-too-long")                                                      \
	X(GPU_AMBIGUOUS, "gpu-ambiguous")                                                          \
	X(GPU_UNKNOWN, "gpu-unknown")                                                              \
	/* No set fits, or a check has failed */                                                   \
	X(VERSION_CONFLICT, "version-conflict")                                                    \
	X(TOO_COMPLEX, "too-complex")                                                              \
	X(NOT_FOUND, "not-found")                                                                  \
	X(NOT_INSTALLABLE, "not-installable")                                                      \
	X(HASH_MISSING, "hash-missing")                                                            \
	X(LOCK_INCOMPLETE, "lock-incomplete")                                                      \
	X(PATH_CONFLICT, "path-conflict")                                                          \
	X(PYTHON_UNSUPPORTED, "python-unsupported")                                                \
	X(DEPENDENCY_TOO_NEW, "dependency-too-new")                                                \
	X(COMPANION_MISMATCH, "companion-mismatch")                                                \
	X(KNOWN_DEFECT, "known-defect")                                                            \
	X(NO_GPU, "no-gpu")                                                                        \
	X(WRONG_MACHINE, "wrong-machine")                                                          \
	X(CPU_BUILD, "cpu-build")                                                                  \
	X(ARCH_UNSUPPORTED, "arch-unsupported")                                                    \
	X(DRIVER_BROKEN, "driver-broken")                                                          \
	X(DRIVER_TOO_OLD, "driver-too-old")                                                        \
	X(DRIVER_TOO_NEW, "driver-too-new")                                                        \
	X(GLIBC_TOO_OLD, "glibc-too-old")                                                          \
	X(CUDNN_MISMATCH, "cudnn-mismatch")                                                        \
	X(LIBRARY_MISSING, "library-missing")                                                      \
	X(COMPILER_UNSUPPORTED, "compiler-unsupported")                                            \
	X(TOOLKIT_MISSING, "toolkit-missing")                                                      \
	X(TOOLKIT_MISMATCH, "toolkit-mismatch")                                                    \
	X(TOOLKIT_ARCH, "toolkit-arch")                                                            \
	X(EXTENSION_ABI, "extension-abi")                                                          \
	X(EXTENSION_ARCH, "extension-arch")                                                        \
	X(EXTENSION_SOURCE, "extension-source")                                                    \
	X(GPU_RUN_FAILED, "gpu-run-failed")                                                        \
	/* A source */                                                                             \
	X(SOURCE_FAILED, "source-failed")                                                          \
	X(SOURCE_DENIED, "source-denied")                                                          \
	X(SOURCE_UNREACHABLE, "source-unreachable")                                                \
	X(HASH_MISMATCH, "hash-mismatch")                                                          \
	X(INDEX_AMBIGUOUS, "index-ambiguous")                                                      \
	X(BAD_INDEX, "bad-index")                                                                  \
	X(BAD_ARCHIVE, "bad-archive")                                                              \
	X(BAD_BUNDLE, "bad-bundle")                                                                \
	X(KEY_REVOKED, "key-revoked")                                                              \
	X(KEY_UNKNOWN, "key-unknown")                                                              \
	/* A build */                                                                              \
	X(BUILD_FAILED, "build-failed")                                                            \
	X(COMPILER_MISSING, "compiler-missing")                                                    \
	X(PATCH_MISMATCH, "patch-mismatch")                                                        \
	X(IMPORT_FAILED, "import-failed")                                                          \
	/* This machine */                                                                         \
	X(LOCAL_FAULT, "local-fault")                                                              \
	X(DISK_FULL, "disk-full")                                                                  \
	X(OUT_OF_MEMORY, "out-of-memory")                                                          \
	X(BUSY, "busy")                                                                            \
	X(NO_LOCKS, "no-locks")                                                                    \
	X(NO_SANDBOX, "no-sandbox")                                                                \
	X(JOB_DIED, "job-died")                                                                    \
	X(DATABASE_DAMAGED, "database-damaged")                                                    \
	X(DATABASE_TOO_NEW, "database-too-new")                                                    \
	X(CANCELLED, "cancelled")                                                                  \
	/* A cluster's scheduler */                                                                \
	X(SLURM_FAILED, "slurm-failed")                                                            \
	X(SLURM_CANCELLED, "slurm-cancelled")                                                      \
	X(SLURM_PREEMPTED, "slurm-preempted")                                                      \
	X(SLURM_TIMEOUT, "slurm-timeout")                                                          \
	/* The lab's server */                                                                     \
	X(UNAUTHORIZED, "unauthorized")                                                            \
	X(BAD_METHOD, "bad-method")                                                                \
	X(BAD_PATH, "bad-path")                                                                    \
	X(EXISTS, "exists")                                                                        \
	X(TOO_LARGE, "too-large")                                                                  \
	X(NOT_A_SOURCE, "not-a-source")                                                            \
	X(NOT_SANDBOXED, "not-sandboxed")                                                          \
	X(UNTRUSTED_BUILD, "untrusted-build")                                                      \
	X(WHEEL_MISSING, "wheel-missing")                                                          \
	X(NO_SIGNING_KEY, "no-signing-key")                                                        \
	X(BUCKET_FAILED, "bucket-failed")                                                          \
	X(BUCKET_UNREACHABLE, "bucket-unreachable")

#define CAUSE_CONSTANT(constant, name) CAUSE_##constant,
enum cause {
	CAUSE_NONE,
	CAUSES(CAUSE_CONSTANT)
};

/* NULL for CAUSE_NONE. */
const char *cause_name(enum cause cause);
