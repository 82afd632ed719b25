/* SPDX-License-Identifier: GPL-2.0-only */
/* The names of Redis's commands. Nothing else becomes a label: it could be a key or a value. */
#ifndef CAPTURE_LABELS_REDIS_COMMANDS_H
#define CAPTURE_LABELS_REDIS_COMMANDS_H

#include "base/base.h"

#define MAX_REDIS_COMMAND 32

/* Whether the word, in any case, is one. Then name has it in upper case. */
bool redis_command_name(const u8 *word, size_t size, char name[MAX_REDIS_COMMAND + 1]);

#endif
