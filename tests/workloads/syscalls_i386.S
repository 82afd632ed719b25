/* SPDX-License-Identifier: GPL-2.0-only */
/* A 32-bit program that needs no 32-bit library: a failing open(), getpid() and exit(). */
	.globl _start
_start:
	mov $5, %eax
	mov $path, %ebx
	xor %ecx, %ecx
	int $0x80
	mov $20, %eax
	int $0x80
	mov $1, %eax
	xor %ebx, %ebx
	int $0x80
path:
	.asciz "/no/such/file"
