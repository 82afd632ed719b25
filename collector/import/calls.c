// SPDX-License-Identifier: GPL-2.0-only
/* Calls from LTTng's cyg_profile helpers, and allocations from its libc wrapper. */
#include "import/importer.h"

/* Deeper than this, a trace is missing its exits. */
#define MAX_OPEN_CALLS 65536
#define MAX_STACK_FRAMES 128

struct open_call {
	u64 address;
	u64 symbol;
};

static bool on_entry(struct importer *im)
{
	struct open_call call;
	s64 address;

	if (!field_number(im->tp, "addr", &address) || !im->task)
		return false;
	call = (struct open_call){ address, symbol_at(im, address) };
	if (!im->task->calls)
		im->task->calls = g_array_new(FALSE, FALSE, sizeof(call));
	if (im->task->calls->len < MAX_OPEN_CALLS)
		g_array_append_val(im->task->calls, call);
	import_emit(im, WL_EV_FUNC_ENTRY, NULL, 0)->func_entry.function = call.symbol;
	return true;
}

/* The fast helper's exit has no address. An exit below the top ends what longjmp() skipped. */
static bool on_return(struct importer *im)
{
	GArray *calls = im->task ? im->task->calls : NULL;
	u64 address = field_or(im->tp, "addr", 0), symbol = 0;

	for (guint depth = calls ? calls->len : 0; depth-- && !symbol;) {
		const struct open_call *call = &g_array_index(calls, struct open_call, depth);

		if (!address || call->address == address) {
			symbol = call->symbol;
			g_array_set_size(calls, depth);
		}
	}
	if (!symbol && address)
		symbol = symbol_at(im, address);
	import_emit(im, WL_EV_FUNC_EXIT, NULL, 0)->func_exit.function = symbol;
	return true;
}

/* The open calls; without any, the allocator's caller, if the trace has the ip context. */
static u64 current_stack(struct importer *im)
{
	const GArray *calls = im->task ? im->task->calls : NULL;
	u64 frames[MAX_STACK_FRAMES];
	size_t depth = 0;

	for (guint i = calls ? calls->len : 0; i-- && depth < MAX_STACK_FRAMES;)
		frames[depth++] = g_array_index(calls, struct open_call, i).symbol;
	if (!depth && im->tp->ip)
		frames[depth++] = symbol_at(im, im->tp->ip - 1);
	return stack_of_symbols(im, frames, depth, calls && calls->len > MAX_STACK_FRAMES);
}

static void emit_free(struct importer *im, u64 address)
{
	if (address)
		import_emit(im, WL_EV_HEAP_FREE, NULL, 0)->heap_free.address = address;
}

static bool on_allocate(struct importer *im)
{
	const struct tracepoint *tp = im->tp;
	struct event *ev;
	s64 address, size;
	u64 stack;

	if (!field_number(tp, "size", &size) ||
	    !(field_number(tp, "ptr", &address) || field_number(tp, "out_ptr", &address)))
		return false;
	/* A realloc() that fails keeps its block; one to no bytes frees it. */
	if (address || !size)
		emit_free(im, field_or(tp, "in_ptr", 0));
	if (!address || field_or(tp, "result", 0))
		return true;
	stack = current_stack(im);
	ev = import_emit(im, WL_EV_HEAP_ALLOC, NULL, 0);
	ev->heap_alloc.address = address;
	ev->heap_alloc.bytes = (u64)size * (u64)field_or(tp, "nmemb", 1);
	ev->heap_alloc.stack = stack;
	return true;
}

static bool on_free(struct importer *im)
{
	s64 address;

	if (!field_number(im->tp, "ptr", &address))
		return false;
	emit_free(im, address);
	return true;
}

const struct translation call_translations[] = {
	{ "lttng_ust_cyg_profile*:func_entry", on_entry },
	{ "lttng_ust_cyg_profile*:func_exit", on_return },
	{ "*ust_libc:*alloc *ust_libc:*memalign", on_allocate },
	{ "*ust_libc:free", on_free },
	{},
};
