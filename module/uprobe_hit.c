// SPDX-License-Identifier: GPL-2.0-only
/* The record of one hit; wakeline/uprobe.h has its layout. */
#include <linux/random.h>
#include <linux/uaccess.h>
#include <wakeline/hooks/callers.h>
#include <wakeline/hooks/plaintext.h>

#include "stack.h"
#include "uprobe.h"

static bool register_is_valid(u8 index)
{
	return index < WL_NR_REGISTERS || index == WL_REG_NONE;
}

bool uprobe_site_is_valid(const struct wl_uprobe_site *site)
{
	if (site->flags & ~(WL_SITE_RETURN | WL_SITE_CALLERS | WL_SITE_PLAINTEXT) ||
	    site->nr_values > WL_UPROBE_MAX_VALUES || site->strings >> site->nr_values ||
	    site->stack_bytes > WL_MAX_STACK)
		return false;
	for (u32 i = 0; i < site->nr_values; i++) {
		const struct wl_uprobe_value *value = &site->values[i];

		if (!register_is_valid(value->base) || !register_is_valid(value->index) ||
		    value->shift >= BITS_PER_TYPE(u64) || value->load > sizeof(u64))
			return false;
	}
	return true;
}

static u64 read_register(const struct pt_regs *regs, u8 index)
{
	BUILD_BUG_ON(offsetof(struct pt_regs, sp) != WL_REG_SP * sizeof(u64));
	return index < WL_NR_REGISTERS ? ((const u64 *)regs)[index] : 0;
}

/* Returns a bit for each value that could not be read. Strings are paged in for later. */
static u32 read_values(const struct wl_uprobe_site *site, const struct pt_regs *regs, u64 *values)
{
	u32 unreadable = 0;

	for (u32 i = 0; i < site->nr_values; i++) {
		const struct wl_uprobe_value *how = &site->values[i];
		u64 sum = wl_uprobe_sum(how, read_register(regs, how->base),
					read_register(regs, how->index));

		if (!how->load)
			values[i] = sum;
		else if (copy_from_user(&values[i], u64_to_user_ptr(sum), how->load))
			unreadable |= BIT(i);
		if (site->strings & BIT(i) &&
		    !strnlen_user(u64_to_user_ptr(values[i]), WL_UPROBE_STRING_SIZE - 1))
			unreadable |= BIT(i);
	}
	return unreadable;
}

static bool is_sampled(const struct wl_uprobe_site *site, const u64 *values)
{
	u64 size = 1;

	if (!site->sample_bytes)
		return true;
	for (u32 i = 0; i < WL_UPROBE_SAMPLE_FACTORS; i++) {
		if (site->sample_values & BIT(i))
			size *= values[i];
	}
	return wl_uprobe_is_sampled(site, size, get_random_u64());
}

static u32 copy_strings(char *strings, const struct wl_uprobe_site *site, const u64 *values)
{
	u32 unreadable = 0;

	pagefault_disable();
	for (u32 i = 0; i < site->nr_values; i++) {
		char *to = strings + wl_uprobe_string_offset(site->strings, i);

		if (!(site->strings & BIT(i)))
			continue;
		if (strncpy_from_user(to, u64_to_user_ptr(values[i]), WL_UPROBE_STRING_SIZE - 1) <
		    0) {
			memset(to, 0, WL_UPROBE_STRING_SIZE);
			unreadable |= BIT(i);
		}
	}
	pagefault_enable();
	return unreadable;
}

static void write_tls_call(struct session *s, const u64 *values, u64 ids)
{
	u64 tid_and_flags = HALVES(ids_tid(ids), values[WL_PLAINTEXT_FLAGS]);

	preempt_disable();
	announce(s, current, ids, true);
	if (tid_and_flags & WL_DATA_RETURNS) {
		write_tls_return(s, tid_and_flags, (int)values[WL_PLAINTEXT_SIZE]);
	} else {
		remember_tls_call(s, ids_tid(ids), values[WL_PLAINTEXT_BUFFER],
				  values[WL_PLAINTEXT_COUNT]);
		write_tls_entry(s, tid_and_flags, values[WL_PLAINTEXT_SESSION],
				values[WL_PLAINTEXT_BUFFER], values[WL_PLAINTEXT_SIZE]);
	}
	preempt_enable();
}

void uprobe_write_hit(struct session *s, const struct wl_uprobe_site *site, u32 id,
		      struct pt_regs *regs, u64 ids)
{
	u32 values_size = site->nr_values * sizeof(u64);
	u32 fixed_size = wl_uprobe_fixed_size(site);
	u64 values[WL_UPROBE_MAX_VALUES] = {};
	struct wl_uprobe_hit hit = { .site = id, .ip = instruction_pointer(regs), .sp = regs->sp };
	u32 size = fixed_size;
	struct wl_record *record;

	hit.flags = wl_uprobe_stack_flags(regs->sp, current->sas_ss_sp, current->sas_ss_size);
	/* All that may sleep comes first: an open reservation holds up the reader. */
	hit.unreadable = read_values(site, regs, values);
	if (site->flags & WL_SITE_PLAINTEXT) {
		write_tls_call(s, values, ids);
		return;
	}
	if (wl_uprobe_wants_stack(site) && is_sampled(site, values)) {
		u32 room = WL_MAX_RECORD -
			   WL_RECORD_SIZE(WL_NR_FIELDS(uprobe_hit), fixed_size + REGISTERS_SIZE);

		hit.flags |= WL_HIT_STACK;
		size += stack_copy_size(regs, min_t(u32, site->stack_bytes, room));
	} else if (wl_uprobe_wants_callers(site) && can_afford_callers(s)) {
		hit.flags |= WL_HIT_CALLERS;
		size += CALLERS_BYTES;
	}

	preempt_disable();
	announce(s, current, ids, true);
	if (hit.flags & WL_HIT_STACK)
		write_interrupted_stack(s, regs->sp, ids_tid(ids));
	record = ring_reserve(s, WL_NR_FIELDS(uprobe_hit), size);
	if (record) {
		void *data = &record->field[WL_NR_FIELDS(uprobe_hit)];

		memcpy(data, values, values_size);
		if (site->strings)
			hit.unreadable |= copy_strings(data + values_size, site, values);
		if (hit.flags & WL_HIT_STACK)
			stack_copy(data + fixed_size, regs, size - fixed_size);
		if (hit.flags & WL_HIT_CALLERS)
			read_callers(data + fixed_size, regs->sp,
				     read_register(regs, WL_REG_FRAME));
		*(struct wl_uprobe_hit *)record->field = hit;
		ring_commit(record, WL_EV_UPROBE_HIT, WL_NR_FIELDS(uprobe_hit), size, ids_tid(ids));
	}
	preempt_enable();
}
