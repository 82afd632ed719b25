// SPDX-License-Identifier: GPL-2.0-only
/*
 * The parts of several occasions can be mixed. Here a sample interrupts the copying after a sleep:
 *
 *	kernel_stack WAIT ... page WAIT 0, page SAMPLE 0, taken SAMPLE, page WAIT 1, taken WAIT
 *
 * A sleep's kernel stack is from its wake-up, and its user stack from later. If the thread has run
 * user code in between, only the innermost user frame is known, and the rest is dropped.
 */
#include "capture/samples/taken.h"

struct unfinished {
	struct taken_stacks taken; /* the copies' bytes are set last, as the array may move */
	GByteArray *bytes;
	u64 pages;
	bool has_kernel_part;
	bool has_executed; /* since the kernel's part */
	u64 user_ip, user_sp; /* at that part */
};

struct stack_parts {
	GHashTable *unfinished;
	struct unfinished *last; /* the one that was handed out; its memory serves the next */
};

static void unfinished_destroy(void *pointer)
{
	struct unfinished *unfinished = pointer;

	if (unfinished)
		g_byte_array_unref(unfinished->bytes);
	g_free(unfinished);
}

struct stack_parts *stack_parts_create(void)
{
	struct stack_parts *parts = g_new0(struct stack_parts, 1);

	parts->unfinished = g_hash_table_new_full(NULL, NULL, NULL, unfinished_destroy);
	return parts;
}

void stack_parts_destroy(struct stack_parts *parts)
{
	g_hash_table_unref(parts->unfinished);
	unfinished_destroy(parts->last);
	g_free(parts);
}

static void *key_of(u32 tid, u64 occasion)
{
	return INT_KEY((u64)tid * WL_NR_OCCASIONS + occasion % WL_NR_OCCASIONS);
}

/* Each of the three records starts with the occasion. */
static struct unfinished *unfinished_of(struct stack_parts *parts, const struct event *ev)
{
	void *key = key_of(ev->tid, ev->field[0]);
	struct unfinished *unfinished = g_hash_table_lookup(parts->unfinished, key);
	GByteArray *bytes;

	if (!unfinished) {
		bytes = parts->last ? parts->last->bytes : g_byte_array_new();
		unfinished = g_steal_pointer(&parts->last) ?: g_new(struct unfinished, 1);
		*unfinished = (struct unfinished){ .bytes = bytes };
		g_hash_table_insert(parts->unfinished, key, unfinished);
	}
	unfinished->taken.time = ev->time;
	return unfinished;
}

static void add_kernel_stack(struct unfinished *unfinished, const struct event *ev)
{
	struct taken_stacks *taken = &unfinished->taken;
	u32 depth = 0;

	for (; depth < MIN(ev->size / 8, WL_MAX_KERNEL_DEPTH) && event_word(ev, depth); depth++)
		taken->kernel[depth] = event_word(ev, depth);
	taken->kernel_depth = depth;
	unfinished->has_kernel_part = true;
	unfinished->has_executed = false;
	unfinished->user_ip = ev->kernel_stack.user_ip;
	unfinished->user_sp = ev->kernel_stack.user_sp;
}

static void forget_pages(struct unfinished *unfinished)
{
	memset(unfinished->taken.copies, 0, sizeof(unfinished->taken.copies));
	g_byte_array_set_size(unfinished->bytes, 0);
	unfinished->pages = 0;
}

static void add_page(struct unfinished *unfinished, const struct event *ev)
{
	struct stack_copy *copy = unfinished->taken.copies;
	u64 address = ev->stack_page.address;

	if (!ev->stack_page.index)
		forget_pages(unfinished);
	if (ev->stack_page.index != unfinished->pages)
		return;
	/* A jump leads from a sigaltstack to the stack that the signal interrupted. */
	if (copy[1].size || (copy->size && address != copy->address + copy->size))
		copy++;
	if (!copy->size)
		copy->address = address;
	copy->size += ev->size;
	g_byte_array_append(unfinished->bytes, ev->data, ev->size);
	unfinished->pages++;
}

void stack_parts_add(struct stack_parts *parts, const struct event *ev)
{
	struct unfinished *wait;

	if (ev->type == WL_EV_KERNEL_STACK) {
		add_kernel_stack(unfinished_of(parts, ev), ev);
	} else if (ev->type == WL_EV_STACK_PAGE) {
		add_page(unfinished_of(parts, ev), ev);
	} else {
		wait = g_hash_table_lookup(parts->unfinished, key_of(ev->tid, WL_AT_WAIT));
		if (wait)
			wait->has_executed = true;
	}
}

static void keep_only_innermost(struct unfinished *unfinished)
{
	u64 *registers = unfinished->taken.registers;

	forget_pages(unfinished);
	memset(registers, 0, sizeof(unfinished->taken.registers));
	registers[WL_REG_IP] = unfinished->user_ip;
	registers[WL_REG_SP] = unfinished->user_sp;
	unfinished->taken.has_moved_on = true;
}

struct taken_stacks *stack_parts_finish(struct stack_parts *parts, const struct event *ev)
{
	struct unfinished *unfinished = unfinished_of(parts, ev);
	struct taken_stacks *taken = &unfinished->taken;

	g_hash_table_steal(parts->unfinished, key_of(ev->tid, ev->stacks_taken.occasion));
	unfinished_destroy(parts->last);
	parts->last = unfinished;
	if (ev->size != sizeof(taken->registers) || ev->stacks_taken.occasion >= WL_NR_OCCASIONS)
		return NULL;

	taken->tid = ev->tid;
	taken->occasion = ev->stacks_taken.occasion;
	taken->stack_end = ev->stacks_taken.stack_end;
	taken->thread_pointer = ev->stacks_taken.thread_pointer;
	memcpy(taken->registers, ev->data, sizeof(taken->registers));
	taken->has_user_stack = taken->registers[WL_REG_SP] && !unfinished->has_executed;
	if (!unfinished->pages || unfinished->pages != ev->stacks_taken.pages)
		forget_pages(unfinished);
	if (taken->occasion == WL_AT_WAIT && !unfinished->has_kernel_part)
		return NULL;
	if (taken->occasion == WL_AT_WAIT && (taken->registers[WL_REG_IP] != unfinished->user_ip ||
					      taken->registers[WL_REG_SP] != unfinished->user_sp))
		keep_only_innermost(unfinished);
	taken->copies[0].bytes = unfinished->bytes->data;
	if (taken->copies[1].size)
		taken->copies[1].bytes = unfinished->bytes->data + taken->copies[0].size;
	return taken;
}

static gboolean is_older(void *key, void *unfinished, void *time)
{
	return ((struct unfinished *)unfinished)->taken.time < *(u64 *)time;
}

void stack_parts_expire(struct stack_parts *parts, u64 time)
{
	g_hash_table_foreach_remove(parts->unfinished, is_older, &time);
}
