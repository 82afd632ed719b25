/* SPDX-License-Identifier: GPL-2.0-only */
/* What the io_uring events hold. */
#ifndef WAKELINE_IO_URING_H
#define WAKELINE_IO_URING_H

/* The kernel's IORING_OP_ numbers, of which older headers lack some. */
enum wl_uring_op {
	WL_URING_READV = 1,
	WL_URING_WRITEV = 2,
	WL_URING_FSYNC = 3,
	WL_URING_READ_FIXED = 4,
	WL_URING_WRITE_FIXED = 5,
	WL_URING_POLL_ADD = 6,
	WL_URING_SENDMSG = 9,
	WL_URING_RECVMSG = 10,
	WL_URING_TIMEOUT = 11,
	WL_URING_ACCEPT = 13,
	WL_URING_LINK_TIMEOUT = 15,
	WL_URING_CONNECT = 16,
	WL_URING_CLOSE = 19,
	WL_URING_READ = 22,
	WL_URING_WRITE = 23,
	WL_URING_SEND = 26,
	WL_URING_RECV = 27,
	WL_URING_SPLICE = 30,
	WL_URING_SHUTDOWN = 34,
	WL_URING_SEND_ZC = 47,
	WL_URING_SENDMSG_ZC = 48,
	WL_URING_READ_MULTISHOT = 49,
	WL_URING_BIND = 56,
	WL_URING_LISTEN = 57,
	WL_URING_READV_FIXED = 60,
	WL_URING_WRITEV_FIXED = 61,
};

/* Sets of operations. */
#define WL_URING_OP(name) (1ULL << WL_URING_##name)
#define WL_URING_IS(op, set) ((op) < 64 && (set) >> (op)&1)
#define WL_URING_READS                                                                          \
	(WL_URING_OP(READ) | WL_URING_OP(READV) | WL_URING_OP(READ_FIXED) | WL_URING_OP(RECV) | \
	 WL_URING_OP(RECVMSG) | WL_URING_OP(READ_MULTISHOT) | WL_URING_OP(READV_FIXED))
#define WL_URING_WRITES                                                                            \
	(WL_URING_OP(WRITE) | WL_URING_OP(WRITEV) | WL_URING_OP(WRITE_FIXED) | WL_URING_OP(SEND) | \
	 WL_URING_OP(SENDMSG) | WL_URING_OP(SEND_ZC) | WL_URING_OP(SENDMSG_ZC) |                   \
	 WL_URING_OP(WRITEV_FIXED) | WL_URING_OP(SPLICE))

#define WL_URING_FIXED 0x1
#define WL_URING_LINKED 0x2 /* the next to be submitted waits for it */
#define WL_URING_SILENT 0x4 /* it has no completion unless it fails */
#define WL_URING_MULTISHOT 0x8
#define WL_URING_PEEKS 0x10 /* it leaves the data to be read again */
#define WL_URING_DIRECT 0x20 /* an accept whose socket goes into the ring's table */
#define WL_URING_MORE 0x40 /* further completions will follow */

#endif
