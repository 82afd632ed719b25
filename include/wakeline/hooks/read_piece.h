/* SPDX-License-Identifier: GPL-2.0-only */
/* Reads the bytes of a socket_data record from the program's memory. */
#ifndef WAKELINE_HOOKS_READ_PIECE_H
#define WAKELINE_HOOKS_READ_PIECE_H

#include <wakeline/socket_data.h>

#define SMALLEST_PAGE 4096

/*
 * Returns flags for the piece. A hook cannot fault pages in, and a buffer may have a head that was
 * just written and then pages that never were.
 */
static __always_inline u64 read_piece(void *to, u64 address, u64 length)
{
	u64 part = 2 * SMALLEST_PAGE - address % SMALLEST_PAGE;

	if (!read_user(to, address, length))
		return 0;
	if (part >= length || read_user(to, address, part)) {
		part -= SMALLEST_PAGE;
		if (part >= length || read_user(to, address, part))
			part = 0;
	}
	return WL_DATA_UNREADABLE | part << WL_DATA_READABLE_SHIFT;
}

#endif
