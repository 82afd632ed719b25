/* SPDX-License-Identifier: GPL-2.0-only */
/* A register is the index of its word in the kernel's struct pt_regs. */
#ifndef ARCH_REGISTERS_H
#define ARCH_REGISTERS_H

enum wl_register {
	WL_REG_R15,
	WL_REG_R14,
	WL_REG_R13,
	WL_REG_R12,
	WL_REG_BP,
	WL_REG_BX,
	WL_REG_R11,
	WL_REG_R10,
	WL_REG_R9,
	WL_REG_R8,
	WL_REG_AX,
	WL_REG_CX,
	WL_REG_DX,
	WL_REG_SI,
	WL_REG_DI,
	WL_REG_ORIG_AX,
	WL_REG_IP, /* the site's address; after a return, the return address */
	WL_REG_CS,
	WL_REG_FLAGS,
	WL_REG_SP,
	WL_NR_REGISTERS,
	WL_REG_NONE = 0xff, /* reads as 0 */
};

#define WL_REG_FRAME WL_REG_BP

/* Where a signal's struct ucontext has the interrupted stack pointer, in bytes. */
#define WL_CONTEXT_SP 160

/* Whether the ABI has the first word at the thread pointer hold that very address. */
#define WL_CONTROL_BLOCK_POINTS_TO_ITSELF 1

#endif
