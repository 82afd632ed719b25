/* SPDX-License-Identifier: GPL-2.0-only */
/* What a syscall's return value says. */
#ifndef BASE_ERRNO_NAME_H
#define BASE_ERRNO_NAME_H

#include "base/base.h"

#define MAX_ERRNO 4095

static inline bool is_errno(s64 ret)
{
	return ret < 0 && ret >= -MAX_ERRNO;
}

/* "ENOENT" for -2, and the kernel's own codes too. Never NULL, and never to be freed. */
const char *errno_name(s64 ret);

#endif
