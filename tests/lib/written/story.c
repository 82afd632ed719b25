// SPDX-License-Identifier: GPL-2.0-only
#include "written/story.h"

enum {
	SYS_READ,
	SYS_WRITE,
	SYS_OPENAT,
	SYS_NANOSLEEP
};
enum {
	REQUESTS = 1,
	REPLIES
};

#define WORDS(...) \
	.data = (const u64[]){ __VA_ARGS__ }, .size = sizeof((const u64[]){ __VA_ARGS__ })

static struct script *at(struct script *script, u64 us, u32 tid)
{
	script->now = us * STORY_US;
	script->tid = tid;
	return script;
}

#define CLIENT(us) at(script, us, STORY_CLIENT)
#define SERVER(us) at(script, us, STORY_SERVER)
#define ENTER(where, name, level, ...)                                                          \
	SCRIPT_ADD(where, FUNC_ENTRY, .func_entry = { script_symbol(script, name), SP(level) }, \
		   __VA_ARGS__)
#define LEAVE(where, name, level, ...)                                                        \
	SCRIPT_ADD(where, FUNC_EXIT, .func_exit = { script_symbol(script, name), SP(level) }, \
		   __VA_ARGS__)

static void from_idle(struct script *script, const struct event *ev)
{
	script_add(script, ev);
	g_array_index(script->events, struct event, script->events->len - 1).tid = 0;
}

static void run(struct script *script)
{
	from_idle(script, EV(SCHED_SWITCH, 0, 0, 0, .sched_switch.next_tid = script->tid));
}

static void fall_asleep(struct script *script)
{
	SCRIPT_ADD(script, SCHED_SWITCH, .sched_switch.prev_state = WL_STATE_SLEEPING);
}

static void define_names(struct script *script)
{
	static const char *const syscalls[] = { "read", "write", "openat", "nanosleep" };

	for (size_t id = 0; id < ARRAY_SIZE(syscalls); id++)
		SCRIPT_ADD(script, SYSCALL_NAME, .syscall_name.id = id, .data = syscalls[id],
			   .size = strlen(syscalls[id]));
	SCRIPT_ADD(script, OBJECT, .object = { REQUESTS, WL_OBJECT_PIPE }, EV_TEXT("pipe:1"));
	SCRIPT_ADD(script, OBJECT, .object = { REPLIES, WL_OBJECT_PIPE }, EV_TEXT("pipe:2"));
	SCRIPT_ADD(script, PROPERTY, EV_TEXT("command_pid\0" G_STRINGIFY(STORY_CLIENT)));
	SCRIPT_ADD(script, STACK, .stack.id = 1,
		   WORDS(script_symbol(script, "load"), script_symbol(script, "main")));
}

static void client_asks(struct script *script)
{
	ENTER(CLIENT(10), "main", 0, WORDS(1, STACK_TOP));
	ENTER(CLIENT(20), "load", 1, WORDS(7));
	SCRIPT_ADD(CLIENT(21), SYS_ENTER, .sys_enter = { SYS_OPENAT });
	SCRIPT_ADD(CLIENT(22), SYS_EXIT, .sys_exit = { SYS_OPENAT, -ENOENT }, EV_TEXT("/missing"));
	SCRIPT_ADD(CLIENT(23), HEAP_ALLOC, .heap_alloc = { 0x1000, 100, 1 });
	LEAVE(CLIENT(25), "load", 1, WORDS(-1));
	ENTER(CLIENT(30), "fetch", 1, WORDS(3, 4));
	SCRIPT_ADD(CLIENT(31), SYS_ENTER, .sys_enter = { SYS_WRITE, 4, REQUESTS });
	SCRIPT_ADD(CLIENT(32), SCHED_WAKING, .sched_waking = { STORY_SERVER, 1 });
	SCRIPT_ADD(CLIENT(33), SYS_EXIT, .sys_exit = { SYS_WRITE, 4 });
	SCRIPT_ADD(CLIENT(34), SYS_ENTER, .sys_enter = { SYS_READ, 5, REPLIES });
	fall_asleep(CLIENT(35));
}

static void server_answers(struct script *script)
{
	run(SERVER(36));
	SCRIPT_ADD(SERVER(37), SYS_EXIT, .sys_exit = { SYS_READ, 4 });
	ENTER(SERVER(38), "work", 1);
	SCRIPT_ADD(SERVER(39), PROBE_INSTANT,
		   .probe_instant = { script_symbol(script, "shop:miss") }, EV_TEXT("key=3"));
	SCRIPT_ADD(SERVER(40), SYS_ENTER, .sys_enter = { SYS_NANOSLEEP });
	fall_asleep(SERVER(41));
	from_idle(SERVER(141),
		  EV(SCHED_WAKING, 0, 0, 0, .sched_waking = { STORY_SERVER, 1, WL_CAUSE_TIMER }));
	run(SERVER(143));
	SCRIPT_ADD(SERVER(144), SYS_EXIT, .sys_exit = { SYS_NANOSLEEP });
	LEAVE(SERVER(145), "work", 1);
	SCRIPT_ADD(SERVER(146), SYS_ENTER, .sys_enter = { SYS_WRITE, 6, REPLIES });
	SCRIPT_ADD(SERVER(147), SCHED_WAKING, .sched_waking = { STORY_CLIENT, 0 });
	SCRIPT_ADD(SERVER(148), SYS_EXIT, .sys_exit = { SYS_WRITE, 4 });
}

static void client_ends(struct script *script)
{
	run(CLIENT(150));
	SCRIPT_ADD(CLIENT(151), SYS_EXIT, .sys_exit = { SYS_READ, 4 });
	LEAVE(CLIENT(153), "fetch", 1, WORDS(42));
	ENTER(CLIENT(160), "load", 1, WORDS(8));
	SCRIPT_ADD(CLIENT(161), HEAP_ALLOC, .heap_alloc = { 0x2000, 50, 1 });
	SCRIPT_ADD(CLIENT(162), HEAP_FREE, .heap_free = { 0x1000 });
	LEAVE(CLIENT(169), "load", 1, WORDS(0));
	LEAVE(CLIENT(190), "main", 0, WORDS(0));
}

struct script *story_create(const char *server_name)
{
	struct script *script = script_create(false);

	define_names(script);
	script_start_thread(script, STORY_CLIENT, STORY_CLIENT, "client");
	script_start_thread(script, STORY_CLIENT, STORY_SERVER, server_name);
	ENTER(SERVER(1), "serve", 0);
	SCRIPT_ADD(SERVER(2), SYS_ENTER, .sys_enter = { SYS_READ, 3, REQUESTS });
	fall_asleep(SERVER(3));
	client_asks(script);
	server_answers(script);
	client_ends(script);
	LEAVE(SERVER(200), "serve", 0);
	return script;
}
