// SPDX-License-Identifier: GPL-2.0-only
#include "capture/heap/hits.h"

#include "capture/stacks.h"

struct open_call {
	const struct allocator_site *site; /* NULL if there is none */
	u64 frame; /* where its return address is */
	u64 first_argument;
	u64 bytes;
	u64 stored;
	u32 stack;
	bool sampled;
};

/*
 * What a C function calls is part of it, and left out. A new that throws is never
 * seen to end, so it hides nothing: it counts unless its malloc already has.
 */
struct thread_calls {
	struct open_call function;
	struct open_call new;
	bool new_is_counted;
};

struct heap_hits {
	struct capture *capture;
	struct heap_log *log;
	GHashTable *threads; /* by tid */
};

struct heap_hits *heap_hits_create(struct capture *capture, struct heap_log *log)
{
	struct heap_hits *hits = g_new0(struct heap_hits, 1);

	hits->capture = capture;
	hits->log = log;
	hits->threads = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	return hits;
}

void heap_hits_destroy(struct heap_hits *hits)
{
	if (hits)
		g_hash_table_unref(hits->threads);
	g_free(hits);
}

void heap_hits_forget_thread(struct heap_hits *hits, u32 tid)
{
	g_hash_table_remove(hits->threads, INT_KEY(tid));
}

void heap_hits_forget_all(struct heap_hits *hits)
{
	g_hash_table_remove_all(hits->threads);
}

static struct event event_of(const struct uprobe_hit *hit)
{
	return (struct event){ .tid = hit->ev->tid, .cpu = hit->ev->cpu };
}

static void begin_call(struct heap_hits *hits, struct open_call *call,
		       const struct allocator_site *site, const struct uprobe_hit *hit, u64 frame)
{
	struct unwind_state rest;
	const struct stack_request request = { hit->pid, hit->ev->time, .rest = &rest,
					       .skip_first = true };

	*call = (struct open_call){ site, frame, hit->values[0], .bytes = 1 };
	for (int i = 0; site->size_arguments >> i; i++)
		if (site->size_arguments >> i & 1)
			call->bytes *= hit->values[i];
	call->sampled = hit->stack || !heap_log_sample_bytes(hits->log);
	if (hit->stack) {
		unwind_start(&rest, hit->registers, hit->stack, hit->stack_size);
		call->stack = stacks_id(capture_stacks(hits->capture), &request);
	}
	if (site->role == ROLE_REALLOCATE && call->first_argument)
		heap_log_begin_realloc(hits->log, hit->pid, hit->ev, call->first_argument);
}

static void end_call(struct heap_hits *hits, struct open_call *call, const struct uprobe_hit *hit)
{
	enum allocator_role role = call->site->role;
	struct event ev = event_of(hit);
	u64 block = hit->values[0];

	call->site = NULL;
	if (role == ROLE_ALLOCATE_THROUGH)
		block = (u32)block ? 0 : call->stored;
	if (role == ROLE_REALLOCATE && call->first_argument &&
	    heap_log_end_realloc(hits->log, &ev, block || !call->bytes))
		capture_emit(hits->capture, &ev);
	if (call->sampled &&
	    heap_log_alloc(hits->log, hit->pid, &ev, block, call->bytes, call->stack))
		capture_emit(hits->capture, &ev);
}

static void on_entry(struct heap_hits *hits, struct thread_calls *thread,
		     const struct allocator_site *site, const struct uprobe_hit *hit, u64 frame)
{
	const struct open_call *outer = &thread->function;
	struct event ev = event_of(hit);

	/* Called from the open one, or jumped to. */
	if (outer->site && (frame < outer->frame || (frame == outer->frame && site != outer->site)))
		return;
	thread->function.site = NULL;
	if (site->role == ROLE_FREE) {
		if (heap_log_free(hits->log, hit->pid, &ev, hit->values[0]))
			capture_emit(hits->capture, &ev);
	} else if (site->role == ROLE_NEW) {
		begin_call(hits, &thread->new, site, hit, frame);
		thread->new_is_counted = false;
	} else {
		begin_call(hits, &thread->function, site, hit, frame);
	}
}

static void on_return(struct heap_hits *hits, struct thread_calls *thread,
		      const struct uprobe_hit *hit, u64 frame)
{
	if (thread->function.site && thread->function.frame == frame) {
		end_call(hits, &thread->function, hit);
		thread->new_is_counted |= hit->values[0] != 0;
	}
	if (thread->new.site && thread->new.frame == frame) {
		thread->new.sampled &= !thread->new_is_counted;
		end_call(hits, &thread->new, hit);
	}
}

void heap_hits_add(struct heap_hits *hits, const struct allocator_site *site,
		   const struct uprobe_hit *hit)
{
	struct thread_calls *thread = g_hash_table_lookup(hits->threads, INT_KEY(hit->ev->tid));
	u64 frame = hit->sp + site->to_return_address;

	if (!thread) {
		thread = g_new0(struct thread_calls, 1);
		g_hash_table_insert(hits->threads, INT_KEY(hit->ev->tid), thread);
	}
	if (site->kind == SITE_ENTRY)
		on_entry(hits, thread, site, hit, frame);
	else if (site->kind == SITE_EXIT)
		on_return(hits, thread, hit, frame);
	else if (hit->values[0] == thread->function.first_argument)
		thread->function.stored = hit->values[1];
}
