#include "build/sandbox/mechanisms.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/seccomp.h>
#include <linux/sockios.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "base/vec.h"
#include "build/sandbox/syscalls.h"

#define ALLOW SECCOMP_RET_ALLOW
#define REFUSE(number) (SECCOMP_RET_ERRNO | (number))
#define PRETEND_SUCCESS REFUSE(0)
#define ASK_BROKER 0x7fc00000U
#define WHOLE UINT32_MAX

enum {
	SET_MODE_FILTER = 1,
	WITH_LISTENER = 1 << 3,
	SOCKET_TYPE_MASK = 0xf,
	SET_FILE_FLAGS = 0x40086602,      /* FS_IOC_SETFLAGS, as chattr uses it */
	SET_FILE_ATTRIBUTES = 0x401c5820, /* FS_IOC_FSSETXATTR */
};

/*
 * The first rule that matches decides. It matches if the call's argument, masked, equals the value.
 */
static const struct rule {
	int call;
	uint32_t verdict;
	unsigned argument;
	uint32_t mask, value;
} rules[] = {
	/* A datagram socket, even one of a pair, can send to any other. */
	{SYS_socketpair, ALLOW, 1, SOCKET_TYPE_MASK, SOCK_STREAM},
	{SYS_socketpair, ALLOW, 1, SOCKET_TYPE_MASK, SOCK_SEQPACKET},
	{.call = SYS_socketpair, REFUSE(EACCES)},
	{SYS_socket, ALLOW, 1, SOCKET_TYPE_MASK, SOCK_STREAM},
	{SYS_socket, ALLOW, 1, SOCKET_TYPE_MASK, SOCK_SEQPACKET},
	{.call = SYS_socket, REFUSE(EACCES)},
	{.call = SYS_connect, ASK_BROKER},

	/* Landlock's first versions let a file that is opened for reading be truncated. */
	{SYS_openat, REFUSE(EACCES), 2, O_ACCMODE | O_TRUNC, O_RDONLY | O_TRUNC},
	{SYS_openat, REFUSE(EACCES), 2, O_ACCMODE, O_ACCMODE},
	{SYS_openat, ASK_BROKER, 2, O_ACCMODE, O_RDWR},
	{.call = SYS_truncate, ASK_BROKER},
	{.call = SYS_fchmod, ASK_BROKER},
	{.call = SYS_fchmodat, ASK_BROKER},
	{.call = SYS_utimensat, ASK_BROKER},
	{.call = SYS_renameat, ASK_BROKER},
	{.call = SYS_renameat2, ASK_BROKER},
	{.call = SYS_linkat, ASK_BROKER},
	{SYS_unlinkat, ASK_BROKER, 2, WHOLE, 0},
	{.call = SYS_fchown, PRETEND_SUCCESS},
	{.call = SYS_fchownat, PRETEND_SUCCESS},
#ifdef SYS_open
	{SYS_open, REFUSE(EACCES), 1, O_ACCMODE | O_TRUNC, O_RDONLY | O_TRUNC},
	{SYS_open, REFUSE(EACCES), 1, O_ACCMODE, O_ACCMODE},
	{SYS_open, ASK_BROKER, 1, O_ACCMODE, O_RDWR},
	{.call = SYS_chmod, ASK_BROKER},
	{.call = SYS_utime, ASK_BROKER},
	{.call = SYS_utimes, ASK_BROKER},
	{.call = SYS_futimesat, ASK_BROKER},
	{.call = SYS_rename, ASK_BROKER},
	{.call = SYS_link, ASK_BROKER},
	{.call = SYS_unlink, ASK_BROKER},
	{.call = SYS_chown, PRETEND_SUCCESS},
	{.call = SYS_lchown, PRETEND_SUCCESS},
#endif
	{.call = SYS_setxattr, REFUSE(ENOTSUP)},
	{.call = SYS_lsetxattr, REFUSE(ENOTSUP)},
	{.call = SYS_fsetxattr, REFUSE(ENOTSUP)},
	{.call = SYS_removexattr, REFUSE(ENOTSUP)},
	{.call = SYS_lremovexattr, REFUSE(ENOTSUP)},
	{.call = SYS_fremovexattr, REFUSE(ENOTSUP)},
	{SYS_ioctl, REFUSE(ENOTSUP), 1, WHOLE, SET_FILE_FLAGS},
	{SYS_ioctl, REFUSE(ENOTSUP), 1, WHOLE, SET_FILE_ATTRIBUTES},

	{.call = SYS_kill, ASK_BROKER},
	{.call = SYS_tkill, ASK_BROKER},
	{.call = SYS_tgkill, ASK_BROKER},
	{.call = SYS_rt_sigqueueinfo, ASK_BROKER},
	{.call = SYS_rt_tgsigqueueinfo, ASK_BROKER},
	{SYS_prlimit64, ALLOW, 0, WHOLE, 0},
	{.call = SYS_prlimit64, ASK_BROKER},
	/* A descriptor's owner is sent signals. */
	{SYS_fcntl, REFUSE(EPERM), 1, WHOLE, F_SETOWN},
	{SYS_fcntl, REFUSE(EPERM), 1, WHOLE, F_SETOWN_EX},
	{SYS_ioctl, REFUSE(EPERM), 1, WHOLE, FIOSETOWN},
	{SYS_ioctl, REFUSE(EPERM), 1, WHOLE, SIOCSPGRP},
};

// clang-format off
/*
 * These fail as if the kernel lacked them: keyrings, which hold Kerberos tickets; the memory and
 * queues of other processes; and newer forms of the calls above, whose arguments a filter cannot
 * see.
 */
static const int absent_calls[] = {
	SYS_keyctl, SYS_add_key, SYS_request_key,
	SYS_shmget, SYS_shmat, SYS_shmctl, SYS_semget, SYS_semop, SYS_semtimedop, SYS_semctl,
	SYS_msgget, SYS_msgsnd, SYS_msgrcv, SYS_msgctl, SYS_mq_open, SYS_mq_unlink,
	SYS_pidfd_send_signal, SYS_pidfd_open, SYS_io_uring_setup, SYS_openat2,
};
// clang-format on

struct program {
	struct arena *arena;
	struct VEC(struct sock_filter) steps;
};

static void add_step(struct program *program, uint16_t code, uint32_t operand)
{
	VEC_PUSH(program->arena, &program->steps, (struct sock_filter){code, 0, 0, operand});
}

static void load(struct program *program, size_t offset)
{
	add_step(program, BPF_LD | BPF_W | BPF_ABS, (uint32_t)offset);
}

/* Goes past so many steps, depending on how what was loaded compares with the value. */
static void skip(struct program *program, uint16_t test, uint32_t value, uint8_t if_so,
		 uint8_t if_not)
{
	VEC_PUSH(program->arena, &program->steps,
		 (struct sock_filter){BPF_JMP | test, if_so, if_not, value});
}

static void add_rule(struct program *program, const struct rule *rule)
{
	load(program, offsetof(struct seccomp_data, nr));
	skip(program, BPF_JEQ, (uint32_t)rule->call, 0, rule->mask ? 4 : 1);
	if (rule->mask) {
		load(program, offsetof(struct seccomp_data, args[rule->argument]));
		add_step(program, BPF_ALU | BPF_AND, rule->mask);
		skip(program, BPF_JEQ, rule->value, 0, 1);
	}
	add_step(program, BPF_RET, rule->verdict);
}

static void refuse_other_families(struct program *program, int call)
{
	load(program, offsetof(struct seccomp_data, nr));
	skip(program, BPF_JEQ, (uint32_t)call, 0, 3);
	load(program, offsetof(struct seccomp_data, args[0]));
	skip(program, BPF_JEQ, AF_UNIX, 1, 0);
	add_step(program, BPF_RET, REFUSE(ENETUNREACH));
}

struct sock_fprog filter_compose(struct arena *arena)
{
	struct program program = {.arena = arena};

	/* Another instruction set numbers its calls differently. */
	load(&program, offsetof(struct seccomp_data, arch));
	skip(&program, BPF_JEQ, OWN_ARCHITECTURE, 0, 2);
	load(&program, offsetof(struct seccomp_data, nr));
	skip(&program, BPF_JGT, LAST_KNOWN_CALL, 0, 1);
	add_step(&program, BPF_RET, REFUSE(ENOSYS));
	refuse_other_families(&program, SYS_socket);
	refuse_other_families(&program, SYS_socketpair);
	for (size_t i = 0; i < COUNT_OF(rules); i++)
		add_rule(&program, &rules[i]);
	for (size_t i = 0; i < COUNT_OF(absent_calls); i++)
		add_rule(&program, &(struct rule){.call = absent_calls[i], REFUSE(ENOSYS)});
	add_step(&program, BPF_RET, ALLOW);
	return (struct sock_fprog){(unsigned short)program.steps.count, program.steps.items};
}

int filter_install(const struct sock_fprog *filter)
{
	if (!OWN_ARCHITECTURE) {
		errno = EOPNOTSUPP;
		return -1;
	}
	return (int)syscall(SYS_seccomp, SET_MODE_FILTER, WITH_LISTENER, filter);
}
