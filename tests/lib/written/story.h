/* SPDX-License-Identifier: GPL-2.0-only */
/* A small written-out trace in which a client waits for a server. story.c gives every time. */
#ifndef TESTS_STORY_H
#define TESTS_STORY_H

#include "written/call_script.h"

#define STORY_CLIENT 100
#define STORY_SERVER 101
#define STORY_US UINT64_C(1000)

/* More events may be added before script_save(). */
struct script *story_create(const char *server_name);

#endif
