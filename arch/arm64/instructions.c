// SPDX-License-Identifier: GPL-2.0-only
/* arm64 has no decoder, so every file is refused and nothing else here is reached. */
#include "capture/uprobes/arch.h"

const s32 arch_context_sp, arch_context_stack, arch_context_stack_size;
const struct idle_code arch_idle_code;
const u8 arch_trap_byte;

int arch_check_calls(const char *option)
{
	return fail(-EOPNOTSUPP, "%s works only on x86-64; on arm64 there are --stacks and --probe",
		    option);
}

int arch_check(const struct image *image)
{
	return arch_check_calls("probing functions");
}

const struct calling_convention *arch_convention(const struct image *image)
{
	g_assert_not_reached();
}

bool arch_decode(const u8 *code, size_t size, u64 address, GArray *insns)
{
	g_assert_not_reached();
}

void arch_scan_calls(const u8 *code, size_t size, u64 address, bool jumps_too,
		     void (*found)(void *context, u64 after, u64 target_or_slot), void *context)
{
	g_assert_not_reached();
}

u64 arch_import_stub(const struct image *image, u64 slot)
{
	g_assert_not_reached();
}

bool arch_condition_holds(u8 condition, u64 flags)
{
	g_assert_not_reached();
}

enum frame_state arch_frame_state(struct image *image, u64 address)
{
	g_assert_not_reached();
}

bool arch_trap_address(u32 tid, u64 *address)
{
	return false;
}

void arch_resume_at(u32 tid, u64 address)
{
	g_assert_not_reached();
}
