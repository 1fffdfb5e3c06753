/*
 * x86_64 stubs that open a library at the first call into it. CMake lists the libraries and their
 * functions after this file. A stub jumps through its struct delayed_function (delay_load.c), whose
 * address is first_call until delay_load_bind() has put the real one there.
 */
	.section .note.GNU-stack, "", @progbits

	.macro library soname
	.section .rodata
1:	.asciz "\soname"
	.endm

	/* Hidden, so that the libraries' calls to each other do not come here. */
	.macro stub name
	.section .text.delayed.\name, "ax", @progbits
	.globl \name
	.hidden \name
	.type \name, @function
\name:	lea 2f(%rip), %r11
	jmp *(%r11)
	.section .data.delayed.\name, "aw", @progbits
	.balign 8
2:	.quad first_call, 1b, 3f
3:	.asciz "\name"
	.endm

	/* Keeps every register that can hold an argument; %rax counts a variadic call's floats. */
	.text
first_call:
	.irp register, rdi, rsi, rdx, rcx, r8, r9, rax
	push %\register
	.endr
	sub $128, %rsp
	.irp n, 0, 1, 2, 3, 4, 5, 6, 7
	movups %xmm\n, 16 * \n(%rsp)
	.endr
	mov %r11, %rdi
	call delay_load_bind
	mov %rax, %r11
	.irp n, 0, 1, 2, 3, 4, 5, 6, 7
	movups 16 * \n(%rsp), %xmm\n
	.endr
	add $128, %rsp
	.irp register, rax, r9, r8, rcx, rdx, rsi, rdi
	pop %\register
	.endr
	jmp *%r11
