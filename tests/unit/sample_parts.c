// SPDX-License-Identifier: GPL-2.0-only
/* Putting the kernel's records of one thread's stacks together. */
#include "capture/samples/taken.h"
#include "test.h"
#include "written/events.h"

#define TID 7
#define IP 0x401000
#define SP 0x7ff8

FIXTURE(parts)
{
	struct stack_parts *parts;
};

FIXTURE_SETUP(parts)
{
	self->parts = stack_parts_create();
}

FIXTURE_TEARDOWN(parts)
{
	stack_parts_destroy(self->parts);
}

static void add_kernel_stack(struct stack_parts *parts, u64 occasion)
{
	static const u64 addresses[] = { 11, 22, 0, 33 };

	stack_parts_add(parts, EV(KERNEL_STACK, 10, 0, TID, .kernel_stack = { occasion, IP, SP },
				  .data = addresses, .size = sizeof(addresses)));
}

static void add_page(struct stack_parts *parts, u64 occasion, u64 index, u64 address,
		     const char *text)
{
	stack_parts_add(parts,
			EV(STACK_PAGE, 10, 0, TID, .stack_page = { occasion, index, address },
			   .data = text, .size = strlen(text)));
}

static struct taken_stacks *finish(struct stack_parts *parts, u64 occasion, u64 pages, u64 ip)
{
	u64 registers[WL_NR_REGISTERS] = { [WL_REG_IP] = ip, [WL_REG_SP] = SP };

	return stack_parts_finish(parts, EV(STACKS_TAKEN, 20, 0, TID,
					    .stacks_taken = { occasion, 0, pages },
					    .data = registers, .size = sizeof(registers)));
}

static char *text_of(const struct stack_copy *copy)
{
	return strf("%.*s", (int)copy->size, copy->size ? (const char *)copy->bytes : "");
}

TEST_F(parts, a_sample_may_interrupt_the_copy_after_a_sleep)
{
	struct taken_stacks *taken;

	add_kernel_stack(self->parts, WL_AT_WAIT);
	add_page(self->parts, WL_AT_WAIT, 0, SP, "waiting ");
	add_page(self->parts, WL_AT_SAMPLE, 0, SP, "sample");
	taken = finish(self->parts, WL_AT_SAMPLE, 1, IP);
	EXPECT_STREQ("sample", text_of(taken->copies));
	EXPECT_EQ(0, taken->kernel_depth);

	add_page(self->parts, WL_AT_WAIT, 1, SP + 8, "still");
	taken = finish(self->parts, WL_AT_WAIT, 2, IP);
	EXPECT_STREQ("waiting still", text_of(taken->copies));
	ASSERT_EQ(2, taken->kernel_depth);
	EXPECT_EQ(22, taken->kernel[1]);
}

TEST_F(parts, a_page_elsewhere_starts_the_stack_that_a_signal_interrupted)
{
	struct taken_stacks *taken;

	add_page(self->parts, WL_AT_SAMPLE, 0, SP, "handler");
	add_page(self->parts, WL_AT_SAMPLE, 1, 0x1000, "inter");
	add_page(self->parts, WL_AT_SAMPLE, 2, 0x1005, "rupted");
	taken = finish(self->parts, WL_AT_SAMPLE, 3, IP);
	EXPECT_STREQ("handler", text_of(&taken->copies[0]));
	EXPECT_STREQ("interrupted", text_of(&taken->copies[1]));
	EXPECT_EQ(0x1000, taken->copies[1].address);
}

TEST_F(parts, pages_whose_end_never_came_are_not_used_for_a_later_sample)
{
	add_page(self->parts, WL_AT_SAMPLE, 0, SP, "old");
	EXPECT_STREQ("", text_of(finish(self->parts, WL_AT_SAMPLE, 0, IP)->copies));
	add_page(self->parts, WL_AT_SAMPLE, 0, SP, "old");
	add_page(self->parts, WL_AT_SAMPLE, 0, SP, "new");
	EXPECT_STREQ("new", text_of(finish(self->parts, WL_AT_SAMPLE, 1, IP)->copies));
}

TEST_F(parts, a_thread_that_ran_on_after_its_sleep_keeps_only_the_place_where_it_slept)
{
	struct taken_stacks *taken;

	add_kernel_stack(self->parts, WL_AT_WAIT);
	add_page(self->parts, WL_AT_WAIT, 0, SP, "later");
	taken = finish(self->parts, WL_AT_WAIT, 1, IP + 64);
	EXPECT_TRUE(taken->has_moved_on);
	EXPECT_EQ(IP, taken->registers[WL_REG_IP]);
	EXPECT_STREQ("", text_of(taken->copies));
}

TEST_F(parts, a_sleep_in_an_exec_does_not_get_the_new_programs_stack)
{
	struct taken_stacks *taken;

	add_kernel_stack(self->parts, WL_AT_WAIT);
	stack_parts_add(self->parts, EV(SCHED_PROCESS_EXEC, 15, 0, TID));
	taken = finish(self->parts, WL_AT_WAIT, 0, IP);
	EXPECT_FALSE(taken->has_user_stack);
	EXPECT_EQ(2, taken->kernel_depth);
}

TEST_F(parts, a_wait_whose_wake_up_has_expired_gives_nothing)
{
	add_kernel_stack(self->parts, WL_AT_WAIT);
	stack_parts_expire(self->parts, 11);
	EXPECT_EQ(NULL, finish(self->parts, WL_AT_WAIT, 0, IP));
}

TEST_HARNESS_MAIN
