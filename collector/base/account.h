/* SPDX-License-Identifier: GPL-2.0-only */
/* The user on whose behalf the program runs. */
#ifndef BASE_ACCOUNT_H
#define BASE_ACCOUNT_H

#include "base/base.h"

struct account {
	uid_t uid;
	gid_t gid;
};

/* Whoever typed the command line: under sudo, not root. */
struct account invoking_account(void);
/* Neither root, nor the user that it runs as, nor the invoking one. */
bool is_stranger(uid_t uid);
/* A user or group id in decimal. text may be NULL. */
bool parse_account_id(const char *text, u32 *id);

#endif
