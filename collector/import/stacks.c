// SPDX-License-Identifier: GPL-2.0-only
/* Stacks, each defined once, and the samples that have them. */
#include "import/importer.h"

u64 stack_of_symbols(struct importer *im, const u64 *symbols, size_t depth, bool truncated)
{
	g_autoptr(GByteArray) bytes = g_byte_array_new();
	g_autoptr(GBytes) key = NULL;
	struct event *ev;
	u64 id;

	if (!depth)
		return 0;
	if (!im->stacks)
		im->stacks = g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
						   (GDestroyNotify)g_bytes_unref, NULL);
	g_byte_array_append(bytes, (const u8 *)symbols, depth * sizeof(*symbols));
	g_byte_array_append(bytes, (const u8 *)&truncated, sizeof(truncated));
	key = g_byte_array_free_to_bytes(g_steal_pointer(&bytes));
	id = KEY_INT(g_hash_table_lookup(im->stacks, key));
	if (id)
		return id;
	id = g_hash_table_size(im->stacks) + 1;
	g_hash_table_insert(im->stacks, g_bytes_ref(key), INT_KEY(id));
	ev = import_emit(im, WL_EV_STACK, symbols, depth * sizeof(*symbols));
	ev->tid = WL_TID_OTHER;
	ev->stack = (struct wl_stack){ id, truncated };
	return id;
}

static u64 part_of_stack(struct importer *im, const struct import_sample *sample, bool in_kernel)
{
	g_autofree u64 *symbols = g_new(u64, sample->depth);
	bool truncated = sample->is_truncated && !in_kernel;
	size_t depth = 0;

	for (size_t i = 0; i < sample->depth; i++) {
		const struct import_frame *frame = &sample->frames[i];

		/* Where perf's copy of a stack ends, it makes up a frame with all bits set. */
		if (depth && !in_kernel && frame->kind == WL_FRAME_KERNEL) {
			truncated = true;
			break;
		}
		if ((frame->kind == WL_FRAME_KERNEL) == in_kernel)
			symbols[depth++] = symbol_of_frame(im, frame);
		else if (in_kernel)
			break;
	}
	return stack_of_symbols(im, symbols, depth, truncated);
}

static bool on_sample(struct importer *im)
{
	const struct import_sample *sample = im->tp->sample;
	struct wl_cpu_sample fields;

	if (!sample)
		return translate_other(im);
	/* The idle task's time is nobody's. */
	if (!im->task)
		return true;
	fields = (struct wl_cpu_sample){ part_of_stack(im, sample, false),
					 part_of_stack(im, sample, true), sample->period_ns };
	import_emit(im, WL_EV_CPU_SAMPLE, NULL, 0)->cpu_sample = fields;
	return true;
}

const struct translation stack_translations[] = {
	{ SAMPLE_TRACEPOINT, on_sample },
	{},
};
