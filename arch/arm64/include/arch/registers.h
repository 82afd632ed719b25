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

#endif
