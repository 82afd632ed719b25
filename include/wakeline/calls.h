/* SPDX-License-Identifier: GPL-2.0-only */
/* The flags of func_entry and func_exit. */
#ifndef WAKELINE_CALLS_H
#define WAKELINE_CALLS_H

/*
 * At an entry: reached by a tail call. The open call with the same sp is its
 * caller, was not unwound, and gets its own exit later.
 *
 * At an exit: it left by a tail call whose return cannot be seen, so the time
 * of the function that it jumped to is missing.
 */
#define WL_CALL_TAIL 0x1

/* At an exit: an exception or a long jump crossed the frame, at or before this time. */
#define WL_CALL_UNWOUND 0x2

/* It runs on the signal stack, inside the interrupted call, whatever their sp. */
#define WL_CALL_SIGNAL_STACK 0x4

#endif
