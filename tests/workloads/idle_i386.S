/* SPDX-License-Identifier: GPL-2.0-only */
/* A dynamically linked 32-bit program that exits with 7. */
	.globl _start
_start:
	mov $1, %eax
	mov $7, %ebx
	int $0x80
	.section .note.GNU-stack, "", @progbits
