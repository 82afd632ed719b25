// SPDX-License-Identifier: GPL-2.0-only
/* Rules for the places that a file's unwind table leaves out. */
#include "symbols/code_rule.h"
#include "symbols/golang.h"

/* musl's functions at the bottom of every stack. They never return. */
static bool starts_threads(struct image *image, u64 address)
{
	static const char *const starters[] = { "libc_start_main_stage2", "__libc_start_main",
						"start", "start_c11", NULL };
	struct names *functions = image_functions(image);
	const struct name *name = names_at(functions, address);

	if (!names_find(functions, "__libc_start_main"))
		return false;
	/* They are private, so a stripped C library does not name them. */
	return name ? g_strv_contains(starters, name->raw) : !image_is_program(image);
}

/* No call leads to a return address at a function's first byte: makecontext() has put it there. */
static bool starts_coroutines(struct image *image, u64 return_address)
{
	u64 start, size;

	return image_unwind_range(image, return_address, &start, &size) && start == return_address;
}

static struct unwind_rule *go_rule(struct image *image, u64 address)
{
	/* They never return: the goroutine that called them is resumed in another way, if at all. */
	static const char *const schedulers[] = { "runtime.mcall", "runtime.morestack", NULL };
	struct go_frame frame;

	if (!go_frame_at(image, address, &frame))
		return NULL;
	if (frame.is_outermost || g_strv_contains(schedulers, frame.function))
		return unwind_rule_from_plain(NULL);
	/* Elsewhere a call does not push its return address, and the frame pointer has to do. */
	if (image_machine(image) != EM_X86_64)
		return NULL;
	if (frame.switches_stacks)
		return unwind_rule_changing_stacks(frame.size ? BACK_BY_FRAME_POINTER :
								BACK_TO_SECOND_COPY);
	return unwind_rule_from_plain(&(struct plain_rule){ UNWIND_SP, frame.size + sizeof(u64),
							    frame.size ? 2 * sizeof(u64) : 0 });
}

struct unwind_rule *unwind_rule_without_table(struct image *image, u64 address, bool after_call)
{
	struct saved_context context;
	struct plain_rule plain;

	if (image_machine(image) != UNWIND_MACHINE)
		return NULL;
	if (image_is_go(image))
		return go_rule(image, address - after_call);
	if (after_call && starts_coroutines(image, address))
		return unwind_rule_from_plain(NULL);
	if (after_call && arch_signal_return(image, address, &context))
		return unwind_rule_from_context(&context);
	if (arch_rule_from_code(image, address, after_call, &plain))
		return unwind_rule_from_plain(&plain);
	return after_call && starts_threads(image, address - 1) ? unwind_rule_from_plain(NULL) :
								  NULL;
}
