/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What a probe in a TLS library records: see WL_SITE_PLAINTEXT. A read's buffer is filled only at
 * its return, where no register has its address any more, so that is kept from its entry.
 *
 * The functions are many and small for the reason that bpf/uprobe.bpf.c gives.
 */
#ifndef WAKELINE_HOOKS_PLAINTEXT_H
#define WAKELINE_HOOKS_PLAINTEXT_H

#include <wakeline/hooks/task.h>
#include <wakeline/hooks/read_piece.h>

/* To save arguments, a record's thread and flags are one word, as are a piece's end and start. */
#define HALVES(high, low) ((u64)(high) << 32 | (u32)(low))

static __attribute__((__noinline__)) int write_plain_piece(struct session *s, u64 tid_and_flags,
							   u64 session, u64 buffer,
							   u64 size_and_offset)
{
	u64 length = (size_and_offset >> 32) - (u32)size_and_offset;
	struct wl_socket_data *fields;
	struct wl_record *record;

	if (length > WL_DATA_SHORT_BUDGET + WL_DATA_TAIL && !ring_has_spare(s, WL_DATA_BUDGET))
		length = WL_DATA_SHORT_BUDGET;
	else if (length > WL_DATA_BUDGET)
		length = WL_DATA_BUDGET;
	verifier_barrier(length);
	if (length > WL_DATA_BUDGET)
		return 0;
	/* Or its halves would be kept across the call, in a frame that is too large. */
	verifier_barrier(size_and_offset);
	record = ring_reserve(s, WL_NR_FIELDS(socket_data), length);
	if (!record)
		return 0;
	fields = (void *)record->field;
	fields->object = session;
	fields->flags = (u32)tid_and_flags;
	fields->offset = (u32)size_and_offset;
	fields->size = size_and_offset >> 32;
	fields->flags |= read_piece(fields + 1, buffer + fields->offset, length);
	ring_commit(record, WL_EV_SOCKET_DATA, WL_NR_FIELDS(socket_data), length,
		    tid_and_flags >> 32);
	return length;
}

/* With no buffer, only the size is told. */
static __attribute__((__noinline__)) int write_plaintext(struct session *s, u64 tid_and_flags,
							 u64 session, u64 buffer, u64 size)
{
	u64 done;

	if (size >= WL_DATA_ANY_SIZE)
		size = WL_DATA_ANY_SIZE - 1;
	tid_and_flags |= WL_DATA_PLAINTEXT;
	done = buffer ? 0 : size;
	done += write_plain_piece(s, tid_and_flags | WL_DATA_FIRST, session, buffer,
				  HALVES(size, done));
	if (done < size)
		write_plain_piece(s, tid_and_flags, session, buffer,
				  HALVES(size,
					 size - done > WL_DATA_TAIL ? size - WL_DATA_TAIL : done));
	return 0;
}

static __always_inline struct tls_call *tls_call_of(struct session *s, u32 tid)
{
	return &session(s, tls_calls)[tid & (TLS_CALL_SLOTS - 1)];
}

static __always_inline u64 tls_call_check(u32 tid, u64 buffer, u64 count)
{
	return (buffer ^ count << 16) + tid;
}

static __always_inline void remember_tls_call(struct session *s, u32 tid, u64 buffer, u64 count)
{
	*tls_call_of(s, tid) =
		(struct tls_call){ buffer, count, tls_call_check(tid, buffer, count) };
}

static __always_inline void write_tls_entry(struct session *s, u64 tid_and_flags, u64 session,
					    u64 buffer, u64 size)
{
	if (!(tid_and_flags & WL_DATA_COUNTS_APART))
		size = (int)size > 0 ? (int)size : 0;
	write_plaintext(s, tid_and_flags, session, buffer, tid_and_flags & WL_DATA_SENT ? size : 0);
}

static __attribute__((__noinline__)) int write_tls_return(struct session *s, u64 tid_and_flags,
							  int result)
{
	const struct tls_call *call = tls_call_of(s, tid_and_flags >> 32);
	u64 buffer = READ_ONCE(call->buffer), count = READ_ONCE(call->count), size = result;

	/* Another thread has taken the slot. */
	if (READ_ONCE(call->check) != tls_call_check(tid_and_flags >> 32, buffer, count))
		buffer = count = 0;
	if (result <= 0) {
		size = 0;
	} else if (tid_and_flags & WL_DATA_COUNTS_APART && read_user(&size, count, sizeof(size))) {
		tid_and_flags |= WL_DATA_UNCOUNTED;
		size = 0;
	}
	return write_plaintext(s, tid_and_flags, 0, tid_and_flags & WL_DATA_SENT ? 0 : buffer,
			       size);
}

#endif
