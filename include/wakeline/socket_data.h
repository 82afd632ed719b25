/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What a back end copies of a transfer on a stream socket, for --labels. Each piece is one
 * socket_data record. A transfer is copied whole up to WL_DATA_BUDGET; of what comes after that,
 * only the two ends of each buffer, where protocols put their lengths and terminators:
 *
 *	writev()	| head | body ................................. | "0\r\n\r\n" |
 *	copied		 ###### ############                        ###   ###########
 *
 * A write is copied before its sys_enter, so its pieces are what was offered, and its sys_exit
 * says how much of that was taken. A read is copied after its sys_exit.
 */
#ifndef WAKELINE_SOCKET_DATA_H
#define WAKELINE_SOCKET_DATA_H

#define WL_DATA_BUDGET 16384
#define WL_DATA_SHORT_BUDGET 1024 /* while the ring is filling up: other events matter more */
#define WL_DATA_HEAD 128
#define WL_DATA_TAIL 64
#define WL_DATA_MAX_BUFFERS 64
/* The size of a write, which is not known yet. No syscall moves as much. */
#define WL_DATA_ANY_SIZE 0x7fffffff

/* The flags of the record. */
#define WL_DATA_SENT 0x1
#define WL_DATA_FIRST 0x2 /* of its transfer */
/* Not all of the memory was there. From this bit up, the flags say how much of its start was. */
#define WL_DATA_UNREADABLE 0x4
#define WL_DATA_READABLE_SHIFT 16

/*
 * A probe in a TLS library writes the same records, one transfer at a call's entry and one at its
 * return. The object of the first is the session's address. A write has its bytes at the entry, a
 * read at the return; the size at the return is what the call moved.
 */
#define WL_DATA_PLAINTEXT 0x8
#define WL_DATA_RETURNS 0x10
#define WL_DATA_RECEIVES 0x20 /* with neither this nor SENT, the call's return is not told */
#define WL_DATA_COUNTS_APART 0x40 /* the call returns 1, and stores its count through a pointer */
#define WL_DATA_UNCOUNTED 0x80 /* and that could not be read */
#define WL_DATA_FREES 0x100 /* the session */

/* The values of such a site. */
enum {
	WL_PLAINTEXT_FLAGS,
	WL_PLAINTEXT_SESSION,
	WL_PLAINTEXT_BUFFER,
	WL_PLAINTEXT_SIZE, /* at a return, the result */
	WL_PLAINTEXT_COUNT,
	WL_PLAINTEXT_VALUES
};

#endif
