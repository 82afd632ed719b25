// SPDX-License-Identifier: GPL-2.0-only
#include "recorded/told.h"

#include <arch/cpu.h>
#include <wakeline/messages.h>

#include "base/base.h"

/* What a thread is in the middle of. */
struct teller {
	int64_t object; /* of its present or last syscall */
	bool in_syscall;
	int64_t will_write; /* the socket that messages were told for */
};

static struct told_request *request_of(struct told *told, json_t *ev)
{
	for (size_t i = told->count; i--;)
		if (told->requests[i].object == j_int(ev, "object") &&
		    told->requests[i].stream == j_int(ev, "stream"))
			return &told->requests[i];
	test_fail("no request for %s", json_dumps(ev, 0));
}

static struct told_request *take_message(struct told *told, json_t *ev)
{
	int64_t flags = j_int(ev, "flags");
	struct told_request *request;

	if ((flags & (WL_MESSAGE_BEGINS | WL_MESSAGE_REPLY)) == WL_MESSAGE_BEGINS) {
		told->requests = g_renew(struct told_request, told->requests, told->count + 1);
		told->requests[told->count++] =
			(struct told_request){ j_int(ev, "pid"), j_int(ev, "object"),
					       j_int(ev, "stream"), "", flags & WL_MESSAGE_SENT };
	}
	request = request_of(told, ev);
	if (j_get(ev, "text"))
		request->label = j_str(ev, "text");
	if (flags & WL_MESSAGE_ENDS)
		*(flags & WL_MESSAGE_REPLY ? &request->reply_has_ended : &request->has_ended) =
			true;
	return request;
}

/* The replies that are being sent, by socket. One that has ended is taken out after its syscall. */
static void count_write(struct told *told, GHashTable *replying, int64_t object, int64_t bytes)
{
	size_t number = KEY_INT(g_hash_table_lookup(replying, INT_KEY(object)));
	struct told_request *request = number ? &told->requests[number - 1] : NULL;

	if (!request || bytes <= 0)
		return;
	request->reply_bytes += bytes;
	request->reply_syscalls++;
	if (request->reply_has_ended)
		g_hash_table_remove(replying, INT_KEY(object));
}

static void follow_message(struct told *told, struct teller *teller, GHashTable *replying,
			   json_t *ev)
{
	int64_t flags = j_int(ev, "flags"), object = j_int(ev, "object");
	struct told_request *request;

	if (flags == WL_MESSAGE_LOST_TRACK) {
		told->lost_track++;
		g_hash_table_remove(replying, INT_KEY(object));
		return;
	}
	request = take_message(told, ev);
	told->misplaced += teller->in_syscall ||
			   (!(flags & WL_MESSAGE_SENT) && teller->object != object);
	if (flags & WL_MESSAGE_SENT)
		teller->will_write = object;
	if (flags & WL_MESSAGE_SENT && flags & WL_MESSAGE_REPLY)
		g_hash_table_insert(replying, INT_KEY(object),
				    INT_KEY(request - told->requests + 1));
}

static bool is_write(const char *syscall)
{
	return g_str_has_prefix(syscall, "write") || g_str_has_prefix(syscall, "send");
}

struct told told_by(const char *trace, const char *secret)
{
	const char *dump = WAKELINE_OK("dump", "--all", "--json", "-i", trace).out;
	GHashTable *tellers = g_hash_table_new(NULL, NULL),
		   *replying = g_hash_table_new(NULL, NULL);
	json_t *events = j_parse_lines(dump), *ev;
	struct told told = {};
	size_t i;

	json_array_foreach(events, i, ev) {
		const char *name = j_str(ev, "event");
		void *tid = INT_KEY(json_integer_value(j_get(ev, "tid")));
		struct teller *teller = g_hash_table_lookup(tellers, tid) ?:
									    g_new0(struct teller, 1);

		g_hash_table_insert(tellers, tid, teller);
		if (!strcmp(name, "socket_data"))
			test_fail("the trace has %s", json_dumps(ev, 0));
		if (!strcmp(name, "message")) {
			follow_message(&told, teller, replying, ev);
		} else if (!strcmp(name, "sys_enter")) {
			teller->object = json_integer_value(j_get(ev, "object"));
			told.misplaced += teller->will_write &&
					  (teller->will_write != teller->object ||
					   !is_write(j_str(ev, "syscall")));
			teller->will_write = 0;
			teller->in_syscall = true;
		} else if (!strcmp(name, "sys_exit")) {
			if (teller->in_syscall && is_write(j_str(ev, "syscall")))
				count_write(&told, replying, teller->object, j_int(ev, "ret"));
			teller->in_syscall = false;
		}
	}
	if (strstr(dump, secret))
		test_fail("the trace has the secret: %.200s",
			  MAX(dump, strstr(dump, secret) - 100));
	return told;
}

char *told_labels(struct told told, int64_t pid)
{
	GString *labels = g_string_new("");

	for (size_t i = 0; i < told.count; i++)
		if (told.requests[i].pid == pid && told.requests[i].reply_has_ended)
			g_string_append_printf(labels, "%s%s", labels->len ? "|" : "",
					       told.requests[i].label);
	return labels->str;
}

int told_count(struct told told, bool was_sent, const char *label)
{
	int count = 0;

	for (const struct told_request *it = told.requests; it < told.requests + told.count; it++)
		count += it->was_sent == was_sent && it->has_ended && it->reply_has_ended &&
			 !strcmp(it->label, label);
	return count;
}

char *private_libssl(void)
{
	return private_copy("/usr/lib/" ARCH_TRIPLET "/libssl.so.3");
}
