/* old_kernel COMMAND... refuses it what x86_64's Linux 3.10 lacks: later calls, and OFD locks. */
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define SKIP(test, value, if_true, if_false) BPF_JUMP(BPF_JMP | (test), value, if_true, if_false)
#define ANSWER(verdict) BPF_STMT(BPF_RET, verdict)

int main(int argc, char **argv)
{
	struct sock_filter steps[] = {
		LOAD(nr),
		SKIP(BPF_JGT, SYS_finit_module, 0, 1),
		ANSWER(SECCOMP_RET_ERRNO | ENOSYS),
		SKIP(BPF_JEQ, SYS_fcntl, 0, 4),
		LOAD(args[1]),
		SKIP(BPF_JGE, F_OFD_GETLK, 0, 2),
		SKIP(BPF_JGT, F_OFD_SETLKW, 1, 0),
		ANSWER(SECCOMP_RET_ERRNO | EINVAL),
		ANSWER(SECCOMP_RET_ALLOW),
	};
	const struct sock_fprog filter = {sizeof(steps) / sizeof(*steps), steps};

	/* OpenSSL goes without getrandom() only on a kernel that says that it is old. */
	personality(UNAME26);
	if (argc > 1 && prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0)
		execvp(argv[1], argv + 1);
	perror("old_kernel");
	return 1;
}
