/* SPDX-License-Identifier: GPL-2.0-only */
/* A 32-bit program that exits. */
	.globl _start
	.type leaves, @function
_start:
	call leaves
leaves:
	mov $1, %eax
	xor %ebx, %ebx
	int $0x80
	.size leaves, . - leaves

	.section .note.GNU-stack, "", @progbits
