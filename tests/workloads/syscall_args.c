// SPDX-License-Identifier: GPL-2.0-only
/* Makes syscalls with known arguments. A wait has its expected descriptors printed before it. */
#include <poll.h>
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "timing.h"

#define EXPECT(fds) printf("waits on %s\n", fds)
#define FAR_FD 200

static struct timespec no_time;

static long call_ppoll(void *fds, long count)
{
	return syscall(SYS_ppoll, fds, count, &no_time, NULL, 8);
}

static long call_pselect(long count, void *in, void *out, void *except)
{
	return syscall(SYS_pselect6, count, in, out, except, &no_time, NULL);
}

static void open_up_to_far_fd(void)
{
	int ends[2];

	MUST(pipe(ends));
	for (int fd = ends[1] + 1; fd <= FAR_FD; fd++)
		MUST(dup2(ends[0], fd));
}

static void make_polls(void)
{
	struct pollfd few[] = { { 5, POLLIN, 0 }, { -1, POLLIN, 0 }, { 70, POLLIN, 0 } }, many[17];

	for (int i = 0; i < 17; i++)
		many[i] = (struct pollfd){ i < 15 ? 9 : FAR_FD, POLLIN, 0 };
	EXPECT("5 70");
	MUST(poll(few, 3, 0));
	EXPECT("5");
	MUST(call_ppoll(few, 2));
	EXPECT("nothing");
	MUST(poll(NULL, 0, 0));
	EXPECT("9 200");
	MUST(call_ppoll(many, 16));
	EXPECT("anything");
	MUST(call_ppoll(many, 17));
	EXPECT("anything");
	call_ppoll((void *)8, 1);
}

static void make_selects(void)
{
	static const int counts[] = { 0, 7, 64, 65, 101, 127, 128, 129 };
	static const char *const expected[] = {
		"nothing",
		"6",
		"6 7 63",
		"6 7 63 64",
		"6 7 63 64 100",
		"6 7 63 64 100 125",
		"6 7 63 64 100 125 127",
		"anything",
	};
	fd_set in, out, except;

	for (size_t i = 0; i < sizeof(counts) / sizeof(*counts); i++) {
		FD_ZERO(&in);
		FD_ZERO(&out);
		FD_ZERO(&except);
		FD_SET(6, &in);
		FD_SET(7, &except);
		FD_SET(63, &out);
		FD_SET(64, &in);
		FD_SET(100, &out);
		FD_SET(125, &except);
		FD_SET(127, &in);
		EXPECT(expected[i]);
		MUST(call_pselect(counts[i], &in, &out, &except));
	}
	FD_ZERO(&out);
	FD_SET(126, &out);
	EXPECT("126");
	MUST(call_pselect(128, NULL, &out, NULL));
	EXPECT("anything");
	call_pselect(10, NULL, NULL, (void *)8);
}

#ifdef __x86_64__
static long call_32_bit(long number, void *first, void *second, void *third, void *fourth,
			void *fifth)
{
	__asm__ volatile("int $0x80"
			 : "+a"(number)
			 : "b"(first), "c"(second), "d"(third), "S"(fourth), "D"(fifth)
			 : "r8", "r9", "r10", "r11", "memory");
	return (int)number;
}

static void make_32_bit_calls(void)
{
	struct {
		struct pollfd polled;
		uint32_t set, timeout[2], iov[2], messages[3][8];
		char data[50];
	} *low = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_32BIT,
		      -1, 0);
	int pair[2];

	low->polled = (struct pollfd){ 11, POLLIN, 0 };
	EXPECT("11");
	MUST(call_32_bit(168, &low->polled, (void *)1, NULL, NULL, NULL));
	low->set = 1 << 12 | 1 << 20;
	EXPECT("12");
	MUST(call_32_bit(142, (void *)20, &low->set, NULL, NULL, low->timeout));

	MUST(socketpair(AF_UNIX, SOCK_DGRAM, 0, pair));
	low->iov[0] = (uintptr_t)low->data;
	low->iov[1] = sizeof(low->data);
	for (int i = 0; i < 3; i++) {
		low->messages[i][2] = (uintptr_t)low->iov;
		low->messages[i][3] = 1;
	}
	MUST(call_32_bit(345, (void *)(long)pair[0], low->messages, (void *)3, NULL, NULL));
	printf("sent=%zu\n", 3 * sizeof(low->data));
}
#endif

static void send_signals(void)
{
	signal(SIGUSR1, SIG_IGN);
	signal(SIGUSR2, SIG_IGN);
	MUST(kill(getpid(), SIGUSR1));
	MUST(syscall(SYS_tkill, gettid(), SIGUSR2));
	/* Refused, but its thread and its process can be told apart. */
	syscall(SYS_tgkill, 0, gettid(), SIGURG);
}

static void send_messages(void)
{
	enum {
		COUNT = 8
	};
	static char data[1000];
	struct mmsghdr messages[COUNT] = {};
	struct iovec parts[COUNT];
	long total = 0;
	int pair[2];

	MUST(socketpair(AF_UNIX, SOCK_DGRAM, 0, pair));
	for (int i = 0; i < COUNT; i++) {
		parts[i] = (struct iovec){ data, 100 * i + 1 };
		messages[i].msg_hdr = (struct msghdr){ .msg_iov = &parts[i], .msg_iovlen = 1 };
	}
	MUST(sendmmsg(pair[0], messages, COUNT, 0));
	for (int i = 0; i < COUNT; i++) {
		total += (long)parts[i].iov_len;
		parts[i].iov_len = sizeof(data);
	}
	MUST(recvmmsg(pair[1], messages, 1, MSG_PEEK, NULL));
	MUST(recvmmsg(pair[1], messages, 3, 0, NULL));
	MUST(recvmmsg(pair[1], messages, COUNT, MSG_DONTWAIT, NULL));
	parts[0].iov_len = 0;
	MUST(sendmmsg(pair[0], messages, 1, 0));
	printf("bytes=%ld\n", total);
}

int main(int argc, char **argv)
{
	const char *mode = argc == 2 ? argv[1] : "";

	open_up_to_far_fd();
	if (!strcmp(mode, "waits")) {
		make_polls();
		make_selects();
	} else if (!strcmp(mode, "signals")) {
		send_signals();
	} else if (!strcmp(mode, "messages")) {
		send_messages();
#ifdef __x86_64__
	} else if (!strcmp(mode, "32-bit")) {
		make_32_bit_calls();
#endif
	} else {
		errx(2, "usage: syscall_args waits|signals|messages|32-bit");
	}
	printf("pid=%d\n", getpid());
	return 0;
}
