// SPDX-License-Identifier: GPL-2.0-only
/*
 * Each thread has a CPU to itself and takes a step at most every STEP microseconds,
 * at an offset of its own, so that no two threads' events share a time.
 */
#include "written/traffic.h"

#define STEP 64
#define SOCKET_FD 3
#define EPOLL_OBJECT 999

enum phase {
	WAIT, /* for data, in poll() or in the read itself */
	WOKEN,
	READ,
	WORK,
	NAP,
	NAPPED,
	WRITE
};

/* An end of a connection is known by the thread at the far side from the proxy. */
struct end {
	bool has_data;
	u32 client; /* whose request or reply that is */
	struct traffic_message message;
};

struct actor {
	enum phase phase;
	u32 next; /* the time of its next step, or of its time-out; 0 for none */
	u32 slept_at; /* 0 while it runs */
	u32 entered_at;
	u32 client; /* the one that it works for */
	u32 connection; /* that it read from, or will write to */
	u32 first_sleep, last_wakeup; /* of a client, for its present request */
};

struct simulation {
	struct traffic *traffic;
	struct schedule *s;
	GRand *random;
	enum wl_object_kind kind;
	bool packets;
	u32 seq;
	u32 now;
	struct actor actors[TRAFFIC_THREADS];
	struct end outer[TRAFFIC_THREADS]; /* a client's or a back end's */
	struct end inner[TRAFFIC_THREADS]; /* the proxy's */
	bool in_use[TRAFFIC_THREADS];
	u8 has_request[TRAFFIC_PROXY];
	u8 had_request[TRAFFIC_PROXY][TRAFFIC_US];
};

static u32 pick(struct simulation *sim, u32 from, u32 to)
{
	return g_rand_int_range(sim->random, (gint32)from, (gint32)to + 1);
}

static bool is_client(u32 tid)
{
	return tid < TRAFFIC_PROXY;
}

static u64 object_of(u32 tid, u32 connection)
{
	return 2 * connection + (tid == TRAFFIC_PROXY);
}

static u16 port_of(u32 tid, u32 connection)
{
	bool connects = is_client(connection) != (tid == TRAFFIC_PROXY);

	return connects ? 40000 + connection : is_client(connection) ? 80 : 8080;
}

static u32 peer_of(u32 tid, u32 connection)
{
	return tid == TRAFFIC_PROXY ? connection : TRAFFIC_PROXY;
}

static struct end *end_of(struct simulation *sim, u32 tid, u32 connection)
{
	return tid == TRAFFIC_PROXY ? &sim->inner[connection] : &sim->outer[connection];
}

static void go_on(struct simulation *sim, u32 tid, enum phase phase, u32 steps)
{
	sim->actors[tid].phase = phase;
	sim->actors[tid].next = (sim->now / STEP + steps) * STEP + 4 * tid;
}

static void fall_asleep(struct simulation *sim, u32 tid, enum phase then, u32 timeout_steps)
{
	struct actor *actor = &sim->actors[tid];

	schedule_sleep(sim->s, sim->now, tid);
	go_on(sim, tid, then, timeout_steps);
	actor->next = timeout_steps ? actor->next : 0;
	actor->slept_at = sim->now;
	actor->entered_at = sim->now - 1;
	actor->first_sleep = actor->first_sleep ?: sim->now;
}

static void wake(struct simulation *sim, u32 tid, u32 waker)
{
	struct actor *actor = &sim->actors[tid];

	if (waker)
		schedule_wake(sim->s, sim->now, waker, tid);
	else
		schedule_interrupt(sim->s, sim->now, WL_CAUSE_TIMER, 0, tid);
	memset(&sim->traffic->state[tid][actor->slept_at],
	       actor->phase == NAPPED ? STATE_TIMER : STATE_BLOCKED, sim->now - actor->slept_at);
	actor->slept_at = 0;
	actor->last_wakeup = sim->now;
	go_on(sim, tid, actor->phase, 1);
}

static void write_data(struct simulation *sim, u32 tid)
{
	u32 connection = sim->actors[tid].connection, peer = peer_of(tid, connection);
	u16 from = port_of(tid, connection), to = port_of(peer, connection);
	struct actor *receiver = &sim->actors[peer];

	if (sim->packets) {
		sim->seq += 100;
		schedule_packet(sim->s, WL_EV_NET_DEV_QUEUE, sim->now, tid, from, to, sim->seq,
				100);
		schedule_packet(sim->s, WL_EV_NETIF_RECEIVE_SKB, sim->now, tid, from, to, sim->seq,
				100);
	}
	*end_of(sim, peer, connection) =
		(struct end){ true, sim->actors[tid].client, { tid, peer, sim->now } };
	sim->has_request[sim->actors[tid].client] = peer;
	if (receiver->slept_at && receiver->phase == WOKEN)
		wake(sim, peer, tid);
	else if (is_client(peer) && receiver->first_sleep)
		sim->traffic->late_replies++;
	SYSCALL(sim->s, sim->now - 1, sim->now, tid, "write", .arg = SOCKET_FD, .ret = 100,
		.object = object_of(tid, connection));
}

/* From a client's first sleep to its last wake-up, its path is wherever its request is. */
static void note_reply(struct simulation *sim, u32 client)
{
	struct actor *actor = &sim->actors[client];

	if (actor->first_sleep)
		memcpy(&sim->traffic->holder[client][actor->first_sleep],
		       &sim->had_request[client][actor->first_sleep],
		       actor->last_wakeup - actor->first_sleep);
	sim->traffic->last_reply[client] = sim->now;
	actor->first_sleep = 0;
}

static void read_data(struct simulation *sim, u32 tid, u32 connection, u32 entered_at)
{
	struct end *end = end_of(sim, tid, connection);

	SYSCALL(sim->s, entered_at, sim->now, tid, "read", .arg = SOCKET_FD, .ret = 100,
		.object = object_of(tid, connection));
	end->has_data = false;
	sim->actors[tid].client = end->client;
	sim->actors[tid].connection = connection;
	if (is_client(tid))
		note_reply(sim, tid);
	else
		g_array_append_val(sim->traffic->messages, end->message);
	go_on(sim, tid, WORK, pick(sim, 1, 3));
}

/* Client 1 blocks in read(), 2 has a time-out on its socket, and the others poll with one. */
static void step_endpoint(struct simulation *sim, u32 tid)
{
	struct actor *actor = &sim->actors[tid];
	bool polls = is_client(tid) && tid > 2, has_data = sim->outer[tid].has_data;

	switch (actor->phase) {
	case WAIT:
		if (has_data)
			read_data(sim, tid, tid, sim->now - 1);
		else
			fall_asleep(sim, tid, WOKEN,
				    is_client(tid) && tid > 1 ? pick(sim, 2, 9) : 0);
		break;
	case WOKEN:
		sim->traffic->timeouts += !has_data;
		if (polls)
			SYSCALL(sim->s, actor->entered_at, sim->now, tid, "poll", .ret = has_data,
				.arg = WL_FD_SET_RECORDED | WL_FD_SET_BIT(SOCKET_FD));
		else if (!has_data)
			SYSCALL(sim->s, actor->entered_at, sim->now, tid, "read", .arg = SOCKET_FD,
				.ret = -EAGAIN, .object = object_of(tid, tid));
		if (has_data && !polls)
			read_data(sim, tid, tid, actor->entered_at);
		else
			go_on(sim, tid, WAIT, 1);
		break;
	case WORK:
		go_on(sim, tid, !is_client(tid) && pick(sim, 0, 2) ? NAP : WRITE, pick(sim, 1, 6));
		break;
	case NAP:
		fall_asleep(sim, tid, NAPPED, pick(sim, 1, 30));
		break;
	case NAPPED:
		SYSCALL(sim->s, actor->entered_at, sim->now, tid, "clock_nanosleep");
		go_on(sim, tid, WRITE, 1);
		break;
	default:
		write_data(sim, tid);
		go_on(sim, tid, WAIT, 1);
	}
}

static u32 pick_connection(struct simulation *sim, bool (*fits)(struct simulation *, u32))
{
	u32 first = pick(sim, 0, TRAFFIC_THREADS);

	for (u32 i = 0; i < TRAFFIC_THREADS; i++)
		if (fits(sim, (first + i) % TRAFFIC_THREADS))
			return (first + i) % TRAFFIC_THREADS;
	return 0;
}

static bool is_readable(struct simulation *sim, u32 connection)
{
	return sim->inner[connection].has_data;
}

static bool is_free_back_end(struct simulation *sim, u32 connection)
{
	return connection > TRAFFIC_PROXY && !sim->in_use[connection];
}

/* It answers some requests itself, and its own timer wakes it now and then for nothing. */
static void step_proxy(struct simulation *sim)
{
	struct actor *proxy = &sim->actors[TRAFFIC_PROXY];
	u32 ready = pick_connection(sim, is_readable);

	if (proxy->phase == WAIT && !ready) {
		fall_asleep(sim, TRAFFIC_PROXY, WOKEN, pick(sim, 3, 12));
	} else if (proxy->phase == WAIT || proxy->phase == WOKEN) {
		SYSCALL(sim->s, proxy->phase == WOKEN ? proxy->entered_at : sim->now - 1, sim->now,
			TRAFFIC_PROXY, "epoll_wait", .object = EPOLL_OBJECT, .extra = 1000,
			.ret = !!ready);
		go_on(sim, TRAFFIC_PROXY, ready ? READ : WAIT, 1);
	} else if (proxy->phase == READ) {
		read_data(sim, TRAFFIC_PROXY, ready, sim->now - 1);
	} else {
		sim->in_use[proxy->connection] = false;
		proxy->connection = is_client(proxy->connection) && pick(sim, 0, 4) ?
					    pick_connection(sim, is_free_back_end) :
					    proxy->client;
		sim->in_use[proxy->connection] = true;
		write_data(sim, TRAFFIC_PROXY);
		go_on(sim, TRAFFIC_PROXY, WAIT, 1);
	}
}

static void add_thread(struct simulation *sim, u32 tid)
{
	schedule_running(sim->s, tid,
			 is_client(tid)	      ? "client" :
			 tid == TRAFFIC_PROXY ? "proxy" :
						"backend");
	go_on(sim, tid, is_client(tid) ? WRITE : WAIT, is_client(tid) ? pick(sim, 3, 20) : 1);
	if (tid == TRAFFIC_PROXY)
		return;
	sim->actors[tid].client = sim->actors[tid].connection = tid;
	for (u32 side = 0; side < 2; side++) {
		u32 own = side ? TRAFFIC_PROXY : tid, other = peer_of(own, tid);

		if (sim->kind == WL_OBJECT_TCP)
			schedule_socket(sim->s, object_of(own, tid), sim->kind, port_of(own, tid),
					port_of(other, tid));
		else
			schedule_object(sim->s, object_of(own, tid), sim->kind, "",
					side ? object_of(other, tid) : 0);
	}
}

struct traffic *traffic_simulate(u32 seed)
{
	struct traffic *traffic = g_new0(struct traffic, 1);
	g_autofree struct simulation *sim = g_new0(struct simulation, 1);

	sim->traffic = traffic;
	sim->s = traffic->schedule = schedule_create();
	sim->random = g_rand_new_with_seed(seed);
	sim->kind = seed % 3 ? WL_OBJECT_TCP : WL_OBJECT_UNIX_STREAM;
	sim->packets = seed % 3 == 1;
	traffic->messages = g_array_new(FALSE, FALSE, sizeof(struct traffic_message));
	schedule_object(sim->s, EPOLL_OBJECT, WL_OBJECT_OTHER, "[eventpoll]", 0);
	for (u32 tid = 1; tid < TRAFFIC_THREADS; tid++)
		add_thread(sim, tid);
	for (u32 client = 1; is_client(client); client++)
		memset(traffic->holder[client], (int)client, TRAFFIC_US);

	for (; sim->now < TRAFFIC_US; sim->now++) {
		u32 tid = sim->now % STEP / 4;

		if (tid && tid < TRAFFIC_THREADS && sim->actors[tid].next == sim->now) {
			if (sim->actors[tid].slept_at)
				wake(sim, tid, 0);
			else if (tid == TRAFFIC_PROXY)
				step_proxy(sim);
			else
				step_endpoint(sim, tid);
		}
		for (u32 client = 1; is_client(client); client++)
			sim->had_request[client][sim->now] = sim->has_request[client];
	}
	return traffic;
}
