// SPDX-License-Identifier: GPL-2.0-only
#include "symbols/code_rule.h"

#include <signal.h>
#include <ucontext.h>

/* The ABI asks for frame pointers, so those serve where there is no table. */
bool arch_rule_from_code(struct image *image, u64 address, bool after_call, struct plain_rule *rule)
{
	return false;
}

bool arch_signal_return(struct image *image, u64 address, struct saved_context *context)
{
	/* mov x8, #SYS_rt_sigreturn; svc #0. The vDSO's table leaves them out. */
	static const u32 wanted[] = { 0xd2801168, 0xd4000001 };
	const u32 saved = sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext);
	u32 code[ARRAY_SIZE(wanted)];

	*context = (struct saved_context){ saved + offsetof(mcontext_t, pc),
					   saved + offsetof(mcontext_t, sp),
					   saved + offsetof(mcontext_t, regs[29]),
					   saved + offsetof(mcontext_t, regs[30]) };
	return image_read(image, address, code, sizeof(code)) &&
	       !memcmp(code, wanted, sizeof(code));
}
