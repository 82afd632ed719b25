// SPDX-License-Identifier: GPL-2.0-only
#include "base/account.h"

#include <stdlib.h>

bool parse_account_id(const char *text, u32 *id)
{
	guint64 number;

	if (!text || !g_ascii_string_to_unsigned(text, 10, 0, UINT32_MAX - 1, &number, NULL))
		return false;
	*id = number;
	return true;
}

struct account invoking_account(void)
{
	struct account account;

	if (!geteuid() && parse_account_id(getenv("SUDO_UID"), &account.uid) &&
	    parse_account_id(getenv("SUDO_GID"), &account.gid))
		return account;
	return (struct account){ getuid(), getgid() };
}

bool is_stranger(uid_t uid)
{
	return uid && uid != geteuid() && uid != invoking_account().uid;
}
