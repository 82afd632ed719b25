// SPDX-License-Identifier: GPL-2.0-only
/*
 * musl is built with neither unwind tables nor frame pointers. But a function's way
 * out undoes its frame, so following the code to a return shows the frame's size:
 *
 *	call malloc
 *	test %rax,%rax		<- the return address; sp + 0
 *	add  $8,%rsp		sp + 8
 *	pop  %rbp		sp + 16; the caller's bp was at sp + 8
 *	ret			the return address is at sp + 16, so the CFA is sp + 24
 *
 * Both sides of a branch are tried. A way that runs through a call which never
 * returns ends up in another function. It is told by its result, which breaks the
 * rule that the stack is aligned to 16 bytes at every call.
 */
#include "symbols/code_rule.h"

#include <Zydis/Zydis.h>
#include <ucontext.h>

#define MAX_INSTRUCTIONS 4096
#define WORD 8
#define CALL_ALIGNMENT 16
#define NOWHERE INT64_MIN

/* One way through the code. Offsets are from the value that base has at the start. */
struct way {
	u64 address;
	u8 base; /* UNWIND_SP, until the stack pointer is taken from bp */
	s64 sp;
	s64 sp_at_call;
	s64 saved_bp;
	bool bp_changed;
};

struct decoded {
	ZydisDecodedInstruction op;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

static bool decode(struct image *image, u64 address, struct decoded *d)
{
	u8 code[ZYDIS_MAX_INSTRUCTION_LENGTH];
	size_t size = sizeof(code);
	ZydisDecoder decoder;

	while (size && !image_read(image, address, code, size))
		size--;
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	return image_is_code(image, address) &&
	       ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code, size, &d->op, d->operands));
}

static bool is_register(const ZydisDecodedOperand *operand, ZydisRegister reg)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
	       ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operand->reg.value) ==
		       reg;
}

static bool writes(const struct decoded *d, ZydisRegister reg)
{
	for (u8 i = 0; i < d->op.operand_count; i++)
		if (is_register(&d->operands[i], reg) &&
		    d->operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
			return true;
	return false;
}

static void pop(struct way *way, bool into_bp)
{
	/* Below the first stack pointer lies only what this way itself has pushed. */
	if (into_bp && (way->base == UNWIND_BP || way->sp >= 0))
		way->saved_bp = way->sp;
	way->bp_changed |= into_bp;
	way->sp += WORD;
}

static bool take_sp_from_bp(struct way *way, s64 offset)
{
	if (way->bp_changed)
		return false;
	*way = (struct way){ way->address, UNWIND_BP, offset, NOWHERE, NOWHERE };
	return true;
}

/* False if the stack pointer is lost. */
static bool follow_stack(const struct decoded *d, struct way *way)
{
	const ZydisDecodedOperand *to = &d->operands[0], *from = &d->operands[1];
	ZydisMnemonic mnemonic = d->op.mnemonic;

	if (!writes(d, ZYDIS_REGISTER_RSP)) {
		way->bp_changed |= writes(d, ZYDIS_REGISTER_RBP);
	} else if (mnemonic == ZYDIS_MNEMONIC_CALL) {
		way->sp_at_call = way->sp;
	} else if (mnemonic == ZYDIS_MNEMONIC_PUSH) {
		way->sp -= WORD;
	} else if (mnemonic == ZYDIS_MNEMONIC_POP) {
		pop(way, is_register(to, ZYDIS_REGISTER_RBP));
	} else if (mnemonic == ZYDIS_MNEMONIC_LEAVE && take_sp_from_bp(way, 0)) {
		pop(way, true);
	} else if (mnemonic == ZYDIS_MNEMONIC_ADD && from->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
		way->sp += from->imm.value.s;
	} else if (mnemonic == ZYDIS_MNEMONIC_SUB && from->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
		way->sp -= from->imm.value.s;
	} else if (mnemonic == ZYDIS_MNEMONIC_MOV && is_register(from, ZYDIS_REGISTER_RBP)) {
		return take_sp_from_bp(way, 0);
	} else {
		return mnemonic == ZYDIS_MNEMONIC_LEA && from->mem.base == ZYDIS_REGISTER_RBP &&
		       from->mem.index == ZYDIS_REGISTER_NONE &&
		       take_sp_from_bp(way, from->mem.disp.value);
	}
	return true;
}

static bool rule_at_return(const struct way *way, struct plain_rule *rule)
{
	s64 cfa = way->sp + WORD;

	*rule = (struct plain_rule){ way->base, cfa,
				     way->saved_bp == NOWHERE ? 0 : cfa - way->saved_bp };
	return cfa > 0 && cfa <= INT32_MAX &&
	       (way->saved_bp == NOWHERE || way->saved_bp < way->sp) &&
	       (way->sp_at_call == NOWHERE || (cfa - way->sp_at_call) % CALL_ALIGNMENT == 0);
}

/* Follows a way until it ends. The other side of each branch is added to those that are left. */
static bool follow(struct image *image, struct way way, GArray *left, GHashTable *seen,
		   struct plain_rule *rule)
{
	struct decoded d;

	while (g_hash_table_size(seen) < MAX_INSTRUCTIONS &&
	       g_hash_table_add(seen, INT_KEY(way.address)) && decode(image, way.address, &d)) {
		ZydisInstructionCategory category = d.op.meta.category;
		const ZydisDecodedOperand *target = &d.operands[0];
		bool is_direct = target->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
		struct way other;

		way.address += d.op.length;
		if (category == ZYDIS_CATEGORY_RET)
			return rule_at_return(&way, rule);
		if (category == ZYDIS_CATEGORY_UNCOND_BR && !is_direct)
			/* Through a fixed slot it is a tail call; otherwise it may be a switch. */
			return target->type == ZYDIS_OPERAND_TYPE_MEMORY &&
			       target->mem.base == ZYDIS_REGISTER_RIP && rule_at_return(&way, rule);
		if (category == ZYDIS_CATEGORY_UNCOND_BR) {
			way.address += target->imm.value.s;
		} else if (category == ZYDIS_CATEGORY_COND_BR && is_direct) {
			other = way;
			other.address += target->imm.value.s;
			g_array_append_val(left, other);
		} else if (category == ZYDIS_CATEGORY_INTERRUPT ||
			   d.op.mnemonic == ZYDIS_MNEMONIC_HLT ||
			   d.op.mnemonic == ZYDIS_MNEMONIC_UD2 || !follow_stack(&d, &way)) {
			return false;
		}
	}
	return false;
}

bool arch_rule_from_code(struct image *image, u64 address, bool after_call, struct plain_rule *rule)
{
	struct way first = { address, UNWIND_SP, 0, after_call ? 0 : NOWHERE, NOWHERE };
	g_autoptr(GArray) left = g_array_new(FALSE, FALSE, sizeof(struct way));
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);

	g_array_append_val(left, first);
	for (guint i = 0; i < left->len; i++)
		if (follow(image, g_array_index(left, struct way, i), left, seen, rule))
			return true;
	return false;
}

bool arch_signal_return(struct image *image, u64 address, struct saved_context *context)
{
	/* mov $SYS_rt_sigreturn,%rax; syscall */
	static const u8 wanted[] = { 0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05 };
	u8 code[sizeof(wanted)];

	*context = (struct saved_context){ offsetof(ucontext_t, uc_mcontext.gregs[REG_RIP]),
					   offsetof(ucontext_t, uc_mcontext.gregs[REG_RSP]),
					   offsetof(ucontext_t, uc_mcontext.gregs[REG_RBP]) };
	return image_read(image, address, code, sizeof(code)) &&
	       !memcmp(code, wanted, sizeof(code));
}
