/* SPDX-License-Identifier: GPL-2.0-only */
/* Shapes that a compiler makes only when it feels like it. All take and return an int. */

#define FUNCTION(name) .globl name; .type name, @function; name: .cfi_startproc
#define END(name) .cfi_endproc; .size name, . - name

	.text
/* Linux 6.12 takes this opcode for a conditional jump. */
FUNCTION(starts_with_avx)
	vmovd %xmm0, %eax
	ret
END(starts_with_avx)

FUNCTION(starts_with_lock)
	lock incl (%rdi)
	mov (%rdi), %eax
	ret
END(starts_with_lock)

FUNCTION(loops_to_its_start)
	dec %edi
	jg loops_to_its_start
	mov %edi, %eax
	ret
END(loops_to_its_start)

FUNCTION(only_returns)
	ret
END(only_returns)

FUNCTION(tail_target)
	lea 1(%rdi), %eax
	ret
END(tail_target)

FUNCTION(tail_if_odd)
	test $1, %edi
	jnz tail_target
	xor %eax, %eax
	ret
END(tail_if_odd)

/* As gcc splits a function: 0 ends at once, 1 jumps to the rest and 2 calls it. */
FUNCTION(split)
	xor %eax, %eax
	cmp $1, %edi
	je split.part.0
	jl 1f
	push %rbx
	.cfi_adjust_cfa_offset 8
	call split.part.0
	pop %rbx
	.cfi_adjust_cfa_offset -8
1:	ret
END(split)

	.type split.part.0, @function
split.part.0:
	.cfi_startproc
	lea 10(%rdi), %eax
	ret
END(split.part.0)

/* A caller that has the first test inlined. */
FUNCTION(inlines_split)
	jmp split.part.0
END(inlines_split)

/* A breakpoint on what looks like a return would change the result. */
FUNCTION(keeps_data)
	mov 1f(%rip), %eax
	ret
1:	.byte 0x90, 0xc3, 0x90, 0x90
END(keeps_data)

FUNCTION(starts_with_syscall)
	syscall
	ret
END(starts_with_syscall)

	.globl has_no_size
	.type has_no_size, @function
has_no_size:
	mov %edi, %eax
	ret

	.section .note.GNU-stack, "", @progbits
