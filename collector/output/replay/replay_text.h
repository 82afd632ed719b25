/* SPDX-License-Identifier: GPL-2.0-only */
/* Where a replay stands. Each is printed if json is NULL, and else added to its open object. */
#ifndef OUTPUT_REPLAY_REPLAY_TEXT_H
#define OUTPUT_REPLAY_REPLAY_TEXT_H

#include "analysis/replay/replay.h"
#include "output/format/json.h"

void replay_show_position(const struct replay *replay, struct json *json);
void replay_show_backtrace(const struct replay *replay, struct json *json);

#endif
