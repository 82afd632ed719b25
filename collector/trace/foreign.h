/* SPDX-License-Identifier: GPL-2.0-only */
/* Formats that are easily taken for something that Wakeline reads. */
#ifndef TRACE_FOREIGN_H
#define TRACE_FOREIGN_H

#include "base/base.h"

struct foreign_format {
	const char *name; /* with its article */
	const char *advice;
};

/* For an input that no format took. head ends with a NUL; size is 0 for a directory. */
const struct foreign_format *foreign_format_of(const char *path, const u8 *head, size_t size);

#endif
