/* SPDX-License-Identifier: GPL-2.0-only */
/* 2,000 functions, each called once. */
	.macro define
	.pushsection .text, 1
	.type one_of_many_\@, @function
one_of_many_\@:
	push %rbx
	pop %rbx
	ret
	.size one_of_many_\@, . - one_of_many_\@
	.popsection
	call one_of_many_\@
	.endm

	.text
	.globl main
	.type main, @function
main:
	.rept 2000
	define
	.endr
	xor %eax, %eax
	ret
	.size main, . - main

	.section .note.GNU-stack, "", @progbits
