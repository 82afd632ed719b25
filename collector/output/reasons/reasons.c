// SPDX-License-Identifier: GPL-2.0-only
#include "output/reasons/reasons.h"

#include "output/path/path_json.h"
#include "output/reasons/kernel_reasons.h"
#include "output/reasons/lock_reasons.h"
#include "output/reasons/network_reasons.h"
#include "output/reasons/runtime_reasons.h"

void evidence_append(GString *text, struct catalog *catalog, const struct evidence *evidence,
		     u64 occurrences)
{
	switch (evidence->reason) {
	case REASON_THROTTLED ... REASON_WRITEBACK:
		kernel_evidence_append(text, evidence, occurrences);
		break;
	case REASON_RUNTIME:
		g_string_append(text, "the cause is inside its runtime");
		break;
	case REASON_GC:
	case REASON_GIL:
		runtime_evidence_append(text, catalog, evidence, occurrences);
		break;
	case REASON_KERNEL_LOCK ... REASON_FILE_LOCK:
		lock_evidence_append(text, catalog, evidence, occurrences);
		break;
	case REASON_RETRANSMIT ... REASON_FULL_WINDOW:
		network_evidence_append(text, catalog, evidence, occurrences);
		break;
	default:
		g_string_append(text, reason_names[evidence->reason]);
		break;
	}
}

const char *evidence_advice(const struct evidence *evidence)
{
	switch (evidence->reason) {
	case REASON_GC:
	case REASON_GIL:
		return runtime_evidence_advice(evidence);
	case REASON_KERNEL_LOCK ... REASON_FILE_LOCK:
		return lock_advice(evidence);
	case REASON_RETRANSMIT ... REASON_FULL_WINDOW:
		return network_advice(evidence);
	case REASON_THROTTLED ... REASON_WRITEBACK:
		return kernel_evidence_advice(evidence);
	default:
		return NULL;
	}
}

void evidence_json(struct json *json, struct catalog *catalog, const struct evidence *evidence,
		   u64 occurrences)
{
	g_autoptr(GString) text = g_string_new(NULL);

	evidence_append(text, catalog, evidence, occurrences);
	json_begin_object(json, "evidence");
	json_put_string(json, "text", text->str);
	json_put_string(json, "advice", evidence_advice(evidence));
	json_put_string(json, "name", evidence->name);
	json_put_uint(json, "count", occurrences);
	kernel_evidence_json(json, evidence);
	if (evidence->holder) {
		json_begin_object(json, "holder");
		thread_identity_json(json, catalog, evidence->holder);
		json_end_object(json);
	}
	json_end_object(json);
}
