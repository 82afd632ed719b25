// SPDX-License-Identifier: GPL-2.0-only
/*
 * What a poll() or select() that timed out was waiting on. Its record has only a bit for each
 * descriptor, so each bit stands for the object that its process last used under such a number.
 */
#include "analysis/network/network_private.h"
#include "analysis/syscalls/syscall_waits.h"

#define NAMES_KEPT 3

struct descriptors {
	struct descriptor {
		u32 number;
		u32 object; /* an index, plus one; 0 if none is open */
		bool is_shared; /* two numbers with this bit were open at once */
	} by_bit[WL_FD_SET_BITS];
};

struct timed_out_poll {
	u64 start;
	u64 end;
	u32 objects[NAMES_KEPT];
	u32 count;
};

/* object is NO_INDEX at a close. */
void note_descriptor(struct network *network, const struct process *process, u64 descriptor,
		     u32 object)
{
	struct descriptors *table = slots_get(&network->descriptors, process->index);
	struct descriptor *slot;

	if (unlikely(!table)) {
		if (object == NO_INDEX)
			return;
		table = slots_set(&network->descriptors, process->index,
				  g_new0(struct descriptors, 1));
	}
	slot = &table->by_bit[descriptor_bit(descriptor)];
	slot->is_shared |= slot->object && slot->number != (u32)descriptor;
	slot->number = descriptor;
	slot->object = object + 1;
}

void note_polled(struct network *network, const struct thread *thread,
		 const struct syscall_span *span, u32 objects[WL_FD_SET_BITS + 1])
{
	const struct descriptors *table = slots_get(&network->descriptors, thread->process->index);
	struct timed_out_poll poll = { span->start, span->end };
	u64 set = table ? syscall_polled_set(span) & ~WL_FD_SET_RECORDED : 0;

	for (; set; set &= set - 1) {
		const struct descriptor *slot = &table->by_bit[__builtin_ctzll(set)];

		if (!slot->object || slot->is_shared)
			continue;
		if (poll.count < NAMES_KEPT)
			poll.objects[poll.count] = slot->object - 1;
		objects[poll.count++] = slot->object - 1;
	}
	objects[poll.count] = NO_INDEX;
	if (poll.count)
		series_add(&actor_of(network, thread)->timed_out_polls, network->timeline->spool,
			   &poll, sizeof(poll));
}

const char *network_polled_names(const struct network *network, u32 actor, u64 time)
{
	const struct network_actor *own = slots_get(&network->actors, actor);
	struct timed_out_poll poll;
	GString *names;

	if (!own || !series_at(own->timed_out_polls, time, &poll) || time >= poll.end)
		return NULL;
	if (poll.count == 1)
		return timeline_object(network->timeline, poll.objects[0])->name;
	names = g_string_new(NULL);
	for (u32 i = 0; i < MIN(poll.count, NAMES_KEPT); i++)
		g_string_append_printf(names, "%s%s", i ? ", " : "",
				       timeline_object(network->timeline, poll.objects[i])->name);
	g_string_append(names, poll.count > NAMES_KEPT ? ", …" : "");
	return catalog_take(network->timeline->catalog, g_string_free(names, FALSE));
}
