// SPDX-License-Identifier: GPL-2.0-only
/* info, dump, convert, syscalls, io and cpus, on written-out events. */
#include <netinet/in.h>

#include "analysis/io/disks.h"
#include "test.h"
#include "written/events.h"

enum {
	ALICE = 10,
	BOB = 20,
	KWORKER = 30
};
enum {
	READ,
	WRITE,
	OPEN,
	READ_32 = WL_SYSCALL_COMPAT + 3
};
enum {
	DISK = WL_DEV(8, 0),
	MAPPER = WL_DEV(253, 0)
};

static struct trace_file file;

#define ADD(...) trace_file_add(file, EV(__VA_ARGS__))
#define DEFINE(kind, ...) trace_file_add(file, EV_DEFINITION(kind, 0, __VA_ARGS__))

static void begin(void)
{
	file = trace_file_create("wakeline.data");
	trace_file_property(file, 0, "cpus", "3");
	trace_file_task(file, 0, ALICE, ALICE, "alice");
	trace_file_task(file, 0, BOB, BOB, "bob");
	ADD(TASK, 0, 0, KWORKER, .task = { KWORKER, 2, WL_TASK_KERNEL }, EV_TEXT("kworker"));
	DEFINE(SYSCALL_NAME, .field = { READ }, EV_TEXT("read"));
	DEFINE(SYSCALL_NAME, .field = { READ_32 }, EV_TEXT("read"));
	DEFINE(SYSCALL_NAME, .field = { WRITE }, EV_TEXT("write"));
	DEFINE(SYSCALL_NAME, .field = { OPEN }, EV_TEXT("open"));
	DEFINE(DEVICE_NAME, .field = { DISK }, EV_TEXT("sda"));
	DEFINE(IRQ_NAME, .field = { 7 }, EV_TEXT("nvme0"));
}

static void add_syscall(u64 start, u64 end, u32 tid, u64 id, u64 object, s64 ret, const char *path)
{
	ADD(SYS_ENTER, start, 0, tid, .sys_enter = { id, 3, object });
	ADD(SYS_EXIT, end, 0, tid, .sys_exit = { id, ret }, .data = path, .size = strlen(path));
}

#define HOSTILE "/tmp/\x1b[2J\"\xff\n"

static void write_mixture(void)
{
	begin();
	add_syscall(1000, 1010, ALICE, OPEN, 0, -ENOENT, HOSTILE);
	add_syscall(1100, 1130, ALICE, OPEN, 0, -ENOENT, HOSTILE);
	add_syscall(1200, 1250, ALICE, OPEN, 0, -EACCES, "/etc/secret");
	ADD(LOST, 1260, 2, WL_TID_OTHER, .lost = { 5, WL_LOSS_RING_FULL, 20 });
	add_syscall(1300, 1400, BOB, READ, 0, -EAGAIN, "");
	add_syscall(1500, 1700, BOB, READ_32, 0, 1, "");
	ADD(SOFTIRQ_ENTRY, 1800, 1, 0, .flags = EVENT_CONTEXT);
	ADD(SOFTIRQ_ENTRY, 2000, 1, 0);
	trace_file_finish(file);
}

TEST(info_counts_what_dump_lists_and_places_losses)
{
	json_t *info;

	write_mixture();
	info = WAKELINE_JSON("info");
	EXPECT_EQ(11, j_int(info, "events"));
	EXPECT_EQ(11, j_len(WAKELINE_LINES("dump"), ""));
	EXPECT_STREQ("11\n", SHELL_OK("\"$WAKELINE\" dump | wc -l").out);
	EXPECT_EQ(10, j_int(info, "groups.syscall"));
	EXPECT_EQ(1, j_int(info, "groups.irq"));
	EXPECT_EQ(1000, j_int(info, "duration_ns"));
	EXPECT_EQ(5, j_int(info, "lost"));
	EXPECT_EQ(2, j_int(info, "losses.0.cpu"));
	EXPECT_EQ(260, j_int(info, "losses.0.start_ns"));
	EXPECT_EQ(280, j_int(info, "losses.0.end_ns"));
	EXPECT_CONTAINS(WAKELINE_OK("info").out, "ring_full");
	EXPECT_EQ(4, j_int(WAKELINE_JSON("info", "-p", "20"), "events"));
	EXPECT_EQ(4, j_len(WAKELINE_LINES("dump", "-p", "20"), ""));
	EXPECT_EQ(2, j_len(WAKELINE_LINES("dump", "--all", "-e", "irq"), ""));
}

TEST(a_programs_text_stays_text)
{
	write_mixture();
	for (const char *const *verb = ARGV("dump", "syscalls"); *verb; verb++) {
		char *text = WAKELINE_OK(*verb).out;

		EXPECT_CONTAINS(text, "[2J");
		EXPECT_LACKS(text, "\x1b");
		EXPECT_TRUE(g_utf8_validate(text, -1, NULL));
	}
	EXPECT_STREQ("/tmp/\x1b[2J\"\\xff\n", j_str(WAKELINE_LINES("dump"), "1.path"));
}

TEST(convert_keeps_everything_or_the_chosen_part_and_never_half_a_file)
{
	write_mixture();
	WAKELINE_OK("convert", "-o", "copy");
	EXPECT_STREQ(WAKELINE_OK("dump", "--all").out,
		     WAKELINE_OK("dump", "--all", "-i", "copy").out);
	WAKELINE_OK("convert", "-o", "copy", "-p", "20", "--time", "400ns,");
	EXPECT_EQ(3, j_int(WAKELINE_JSON("info", "-i", "copy"), "events"));
	WAKELINE_OK("convert", "-o", "wakeline.data");
	EXPECT_EQ(11, j_int(WAKELINE_JSON("info"), "events"));

	EXPECT_FAILS(WAKELINE("convert"), 2, "-o");
	EXPECT_FAILS(WAKELINE("convert", "-o", "/dev/full"), 1, "the disk is full");
	EXPECT_FAILS(WAKELINE("convert", "-o", "no/folder"), 1, "cannot write no/folder");
	EXPECT_FAILS(SHELL("trap '' XFSZ; ulimit -f 0; \"$WAKELINE\" convert -o copy 2>&1 | "
			   "{ read -r line; test -z \"$line\"; }"),
		     1, "");
	EXPECT_EQ(3, j_int(WAKELINE_JSON("info", "-i", "copy"), "events"));
	EXPECT_STREQ("copy\nwakeline.data\n", RUN_OK("ls").out);
}

TEST(syscalls_are_counted_by_name_and_failures_by_file)
{
	json_t *all, *open, *read;

	write_mixture();
	all = WAKELINE_JSON("syscalls");
	open = j_find(all, "syscalls", "name", "open");
	read = j_find(all, "syscalls", "name", "read");
	EXPECT_EQ(3, j_int(open, "errors"));
	EXPECT_EQ(2, j_int(open, "errors_by_name.ENOENT"));
	EXPECT_EQ(90, j_int(open, "wall_ns"));
	EXPECT_EQ(30, j_int(open, "latency.p50_ns"));
	EXPECT_EQ(2, j_int(read, "calls"));
	EXPECT_EQ(300, j_int(read, "wall_ns"));
	EXPECT_EQ(2, j_int(all, "failures.0.count"));
	EXPECT_STREQ("EACCES", j_str(j_find(all, "failures", "object", "/etc/secret"), "error"));
	EXPECT_EQ(1, j_len(WAKELINE_JSON("syscalls", "-p", "20"), "syscalls"));
	EXPECT_FAILS(WAKELINE("syscalls", "--histogram", "fsync"), 1, "no call of 'fsync'");
	EXPECT_FAILS(WAKELINE("syscalls", "--time", "900ns,"), 1, "widen --time");
}

#define BIO(time, tid, dev, sector, bytes, op) \
	ADD(BLOCK_BIO_QUEUE, time, 0, tid, .field = { dev, sector, bytes, WL_BLOCK_##op })
#define RQ(step, time, id, sector, bytes, op, ...) \
	ADD(BLOCK_RQ_##step, time, 0, KWORKER,     \
	    .field = { DISK, sector, bytes, WL_BLOCK_##op, id, __VA_ARGS__ })

static json_t *finish_disk(void)
{
	trace_file_finish(file);
	return j_find(WAKELINE_JSON("io"), "devices", "name", "sda");
}

static s64 of_process(json_t *disk, const char *comm, const char *key)
{
	return j_int(j_find(disk, "processes", "comm", comm), key);
}

TEST(merged_requests_count_once_and_each_submitter_gets_its_bytes)
{
	json_t *disk;

	begin();
	BIO(0, ALICE, DISK, 100, 4096, WRITE);
	RQ(INSERT, 10, 1, 100, 4096, WRITE);
	BIO(20, BOB, DISK, 116, 8192, WRITE);
	RQ(INSERT, 30, 2, 116, 8192, WRITE);
	BIO(40, ALICE, DISK, 108, 4096, WRITE);
	RQ(ISSUE, 50, 1, 100, 16384, WRITE);
	RQ(COMPLETE, 120, 1, 100, 16384, WRITE);
	ADD(SOFTIRQ_ENTRY, 240, 0, 0);
	disk = finish_disk();
	EXPECT_EQ(1, j_int(disk, "writes"));
	EXPECT_EQ(16384, j_int(disk, "written_bytes"));
	EXPECT_EQ(8192, of_process(disk, "alice", "written_bytes"));
	EXPECT_EQ(8192, of_process(disk, "bob", "written_bytes"));
	EXPECT_EQ(50, j_int(disk, "queueing.max_ns"));
	EXPECT_EQ(70, j_int(disk, "service.max_ns"));
	EXPECT_EQ(110, j_int(disk, "busy_ns"));
	EXPECT_EQ(2, j_int(disk, "max_depth"));
}

TEST(split_requeued_and_partly_completed_requests_count_once)
{
	json_t *disk;

	begin();
	BIO(0, ALICE, DISK, 0, 16384, READ);
	RQ(ISSUE, 10, 2, 16, 8192, READ);
	RQ(ISSUE, 10, 1, 0, 8192, READ);
	RQ(ISSUE, 20, 1, 0, 8192, READ);
	RQ(COMPLETE, 30, 1, 0, 1024, READ, 7168);
	RQ(ISSUE, 40, 1, 2, 7168, READ);
	RQ(COMPLETE, 50, 1, 2, 7168, READ);
	RQ(COMPLETE, 60, 2, 16, 8192, READ, 0, 10);
	disk = finish_disk();
	EXPECT_EQ(2, j_int(disk, "reads"));
	EXPECT_EQ(1, j_int(disk, "errors"));
	EXPECT_EQ(16384, j_int(disk, "read_bytes"));
	EXPECT_EQ(16384, of_process(disk, "alice", "read_bytes"));
}

TEST(a_flush_pairs_by_request_and_the_write_that_waited_for_it_counts_once)
{
	json_t *disk;

	begin();
	BIO(0, ALICE, DISK, 64, 4096, WRITE);
	RQ(ISSUE, 10, 1, 64, 4096, WRITE);
	RQ(COMPLETE, 20, 1, 64, 4096, WRITE);
	RQ(ISSUE, 30, 9, 0, 0, FLUSH);
	RQ(COMPLETE, 100, 9, 12345, 0, FLUSH);
	RQ(COMPLETE, 101, 1, 64, 0, WRITE);
	BIO(200, BOB, DISK, 0, 0, FLUSH);
	RQ(ISSUE, 210, 9, 0, 0, FLUSH);
	RQ(COMPLETE, 300, 9, 12345, 0, FLUSH);
	RQ(COMPLETE, 301, 2, 0, 0, WRITE);
	disk = finish_disk();
	EXPECT_EQ(1, j_int(disk, "writes"));
	EXPECT_EQ(4096, j_int(disk, "written_bytes"));
	EXPECT_EQ(1, of_process(disk, "alice", "flushes"));
	EXPECT_EQ(1, of_process(disk, "bob", "flushes"));
	EXPECT_EQ(100, of_process(disk, "bob", "latency.max_ns"));
}

TEST(a_stacked_devices_delay_is_queueing_of_the_first_submitter)
{
	json_t *disk;

	begin();
	BIO(0, ALICE, MAPPER, 8, 4096, WRITE);
	BIO(200, KWORKER, DISK, 2056, 4096, WRITE);
	RQ(ISSUE, 210, 1, 2056, 4096, WRITE);
	RQ(COMPLETE, 250, 1, 2056, 4096, WRITE);
	disk = finish_disk();
	EXPECT_EQ(4096, of_process(disk, "alice", "written_bytes"));
	EXPECT_EQ(210, j_int(disk, "queueing.max_ns"));
}

static void keep_request(void *context, const struct disk_request *request)
{
	*(struct disk_request *)context = *request;
}

TEST(a_request_knows_whose_were_ahead_of_it)
{
	struct thread threads[3] = {};
	static const int submitters[] = { 0, 1, 1, 2, 0 };
	struct disk_request last;
	struct disks *disks = disks_create(&(struct disks_sink){ keep_request, NULL, &last });

	for (u64 i = 0; i < ARRAY_SIZE(submitters); i++) {
		disks_feed(disks, EV(BLOCK_BIO_QUEUE, i, 0, 1, .thread = &threads[submitters[i]],
				     .field = { DISK, 8 * i, 4096 }));
		disks_feed(disks,
			   EV(BLOCK_RQ_ISSUE, i, 0, 1, .field = { DISK, 8 * i, 4096, 0, i + 1 }));
	}
	/* The fifth came later and overtakes the fourth. */
	for (const u64 *i = (const u64[]){ 0, 1, 2, 4, 3, 9 }; *i != 9; i++)
		disks_feed(disks, EV(BLOCK_RQ_COMPLETE, 100, 0, 0,
				     .field = { DISK, 8 * *i, 4096, 0, *i + 1 }));
	EXPECT_EQ(3, last.requests_ahead);
	EXPECT_TRUE(last.ahead[0].thread == &threads[1]);
	EXPECT_EQ(8192, last.ahead[0].bytes);
	EXPECT_EQ(1, last.ahead[1].requests);
	disks_destroy(disks);
}

TEST(a_connection_has_its_bytes_response_time_and_retransmissions)
{
	struct wl_addresses addresses = { { [15] = 1 }, { [15] = 2 } };
	json_t *io;

	begin();
	DEFINE(OBJECT, .object = { 1, WL_OBJECT_TCP, 0, WL_PORTS(4000, 80) }, .data = &addresses,
	       .size = sizeof(addresses));
	add_syscall(0, 10, ALICE, WRITE, 1, 100, "");
	for (int i = 0; i < 2; i++)
		ADD(NET_DEV_QUEUE, 20 + i, 0, ALICE,
		    .field = { 2, IPPROTO_TCP, WL_PORTS(4000, 80), 100, UINT32_MAX - 5 },
		    .data = &addresses, .size = sizeof(addresses));
	add_syscall(30, 31, ALICE, READ, 1, -EAGAIN, "");
	add_syscall(40, 90, ALICE, READ, 1, 700, "");
	add_syscall(95, 99, ALICE, READ, 1, 300, "");
	trace_file_finish(file);
	io = WAKELINE_JSON("io");
	ASSERT_EQ(1, j_len(io, "connections"));
	EXPECT_STREQ("tcp [::1]:4000 > [::2]:80", j_str(io, "connections.0.name"));
	EXPECT_EQ(100, j_int(io, "connections.0.sent_bytes"));
	EXPECT_EQ(1000, j_int(io, "socket_processes.0.received_bytes"));
	EXPECT_EQ(1, j_int(io, "connections.0.retransmitted"));
	EXPECT_EQ(90, j_int(io, "connections.0.peer_latency.max_ns"));
	EXPECT_EQ(0, j_len(WAKELINE_JSON("io", "-p", "20"), "connections"));
}

TEST(each_cpus_times_sum_to_the_length_and_nested_interrupts_count_once)
{
	json_t *answer;

	begin();
	ADD(SCHED_SWITCH, 0, 0, 0, .field = { ALICE });
	ADD(SCHED_SWITCH, 0, 1, BOB, .field = { 0, WL_STATE_SLEEPING });
	ADD(CPU_FREQUENCY, 0, 0, ALICE, .field = { 1, 1000000 });
	ADD(SOFTIRQ_ENTRY, 100, 1, 0, .field = { 3 });
	ADD(IRQ_HANDLER_ENTRY, 110, 1, 0, .field = { 7 });
	ADD(IRQ_HANDLER_EXIT, 140, 1, 0, .field = { 7 });
	ADD(SOFTIRQ_EXIT, 200, 1, 0, .field = { 3 });
	ADD(SCHED_WAKING, 300, 0, ALICE, .field = { BOB, 1 });
	ADD(SCHED_SWITCH, 350, 1, 0, .field = { BOB });
	ADD(SCHED_SWITCH, 400, 0, ALICE, .field = { 0, WL_STATE_SLEEPING });
	ADD(CPU_FREQUENCY, 750, 1, BOB, .field = { 1, 3000000 });
	ADD(SCHED_SWITCH, 1000, 1, BOB, .field = { 0, WL_STATE_SLEEPING });
	trace_file_finish(file);
	answer = WAKELINE_JSON("cpus");
	EXPECT_EQ(400, j_int(answer, "cpus.0.busy_ns"));
	EXPECT_EQ(600, j_int(answer, "cpus.0.idle_ns"));
	EXPECT_EQ(650, j_int(answer, "cpus.1.busy_ns"));
	EXPECT_EQ(350, j_int(answer, "cpus.1.idle_ns"));
	EXPECT_EQ(1000, j_int(answer, "cpus.2.unknown_ns"));
	EXPECT_EQ(30, j_int(answer, "cpus.1.irq_ns"));
	EXPECT_EQ(70, j_int(j_find(answer, "interrupts", "name", "NET_RX"), "wall_ns"));
	EXPECT_EQ(1, j_int(j_find(answer, "interrupts", "name", "nvme0"), "count"));
	EXPECT_EQ(50, j_int(answer, "cpus.1.run_queue_delay.max_ns"));
	EXPECT_EQ(1500000, j_int(answer, "cpus.1.mean_khz"));
	EXPECT_EQ(100, j_int(WAKELINE_JSON("cpus", "--time", "300ns,500ns"), "cpus.0.idle_ns"));
}

TEST(hosts_of_one_name_are_told_apart)
{
	begin();
	for (u16 host = 0; host < 2; host++) {
		DEFINE(PROPERTY, .host = host, EV_TEXT("hostname\0web"));
		ADD(SCHED_SWITCH, 1000 + host, 0, ALICE, .host = host, .sched_switch = { BOB });
	}
	trace_file_finish(file);
	EXPECT_CONTAINS(WAKELINE_OK("cpus").out, "web:0");
	EXPECT_CONTAINS(WAKELINE_OK("cpus").out, "web#2:0");
	EXPECT_FAILS(WAKELINE("path", "--func", "f"), 1, "has no function calls; record with -F");
}

TEST_HARNESS_MAIN
