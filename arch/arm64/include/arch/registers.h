/* SPDX-License-Identifier: GPL-2.0-only */
/* A register is the index of its word in the kernel's struct pt_regs. */
#ifndef ARCH_REGISTERS_H
#define ARCH_REGISTERS_H

enum wl_register {
	WL_REG_X0,
	WL_REG_X30 = 30,
	WL_REG_SP,
	WL_REG_IP, /* the site's address; after a return, the return address */
	WL_REG_FLAGS,
	WL_NR_REGISTERS,
	WL_REG_NONE = 0xff, /* reads as 0 */
};

#define WL_REG_FRAME (WL_REG_X30 - 1)

/* Where a signal's struct ucontext has the interrupted stack pointer, in bytes. */
#define WL_CONTEXT_SP 432

/* Whether the ABI has the first word at the thread pointer hold that very address. */
#define WL_CONTROL_BLOCK_POINTS_TO_ITSELF 0

#endif
