// SPDX-License-Identifier: GPL-2.0-only
#include "output/loss_advice.h"

#include "base/units.h"

static const struct {
	const char *reason;
	const char *remedy;
} advice[NR_LOSS_KINDS] = {
	[WL_LOSS_RING_FULL] = { "a CPU's ring was full",
				"use a larger --buffer, or fewer groups with -e" },
	[WL_LOSS_CONTENDED] = { "interrupts kept taking a ring from its writer",
				"leave irq and net out of -e" },
	[WL_LOSS_RECURSION] = { "the kernel skipped a BPF program that was already running on that CPU",
				"--backend module has no such limit" },
	[WL_LOSS_CORRUPT] = { "a ring held something that is not a record",
			      "a program may have overwritten its own; if not, report this as a bug" },
	[WL_LOSS_DISCARDED] = { "the tracer that made the trace discarded them",
				"give that tracer larger buffers" },
	[WL_LOSS_PAUSED] = { "nothing was being recorded", "look at another time" },
	[WL_LOSS_DAMAGED] = { "a part of the file is damaged",
			      "copy it again from where it was made" },
	[WL_LOSS_NO_RING] = { "the program had more threads than there are rings",
			      "raise --max-stall, or run fewer threads" },
	[LOSS_THREAD_RING_FULL] = { "a thread's ring inside the program was full",
				    "raise --thread-buffer or --max-stall" },
};

char **loss_advice(const struct loss_counts *counts)
{
	GPtrArray *lines = g_ptr_array_new();

	for (int kind = 0; kind < NR_LOSS_KINDS; kind++) {
		u64 count = counts->of_kind[kind];

		if (count)
			g_ptr_array_add(
				lines, g_strdup_printf("%s event%s lost because %s: %s",
						       COUNT(count), count == 1 ? " was" : "s were",
						       advice[kind].reason, advice[kind].remedy));
	}
	g_ptr_array_add(lines, NULL);
	return (char **)g_ptr_array_free(lines, FALSE);
}
