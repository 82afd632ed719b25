// SPDX-License-Identifier: GPL-2.0-only
#include "output/reasons/runtime_reasons.h"

#include <wakeline/runtimes.h>

#include "base/units.h"
#include "output/labels.h"

static const struct {
	const char *pause;
	const char *advice;
} collectors[WL_NR_RUNTIMES + 1] = {
	[WL_RUNTIME_GO] = {
		"Go stops the world to collect garbage",
		"allocate less, or collect less often with a higher GOGC or GOMEMLIMIT",
	},
	[WL_RUNTIME_JVM] = {
		"the JVM stops the world to collect garbage",
		"allocate less, raise -Xmx, or pause less with -XX:+UseZGC; -Xlog:gc gives each cause",
	},
	[WL_RUNTIME_V8] = {
		"V8 pauses to collect garbage",
		"allocate less, or raise --max-semi-space-size and --max-old-space-size",
	},
};

void runtime_evidence_append(GString *text, struct catalog *catalog,
			     const struct evidence *evidence, u64 occurrences)
{
	g_autofree char *holder = evidence->holder ? thread_label(catalog, evidence->holder) : NULL;

	if (evidence->reason == REASON_GC) {
		g_string_append(text, collectors[evidence->variant].pause ?:
					      "a pause to collect garbage");
		times_append(text, occurrences);
	} else if (holder) {
		g_string_append_printf(text, "Python's lock (the GIL) is held by %s", holder);
	} else {
		g_string_append(text, "Python's lock (the GIL) is changing hands");
	}
}

const char *runtime_evidence_advice(const struct evidence *evidence)
{
	if (evidence->reason == REASON_GC)
		return collectors[evidence->variant].advice;
	return "move the holder's work to another process, or lower sys.setswitchinterval()";
}
