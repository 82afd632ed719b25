/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef CLI_OUT_OF_MEMORY_H
#define CLI_OUT_OF_MEMORY_H

/* From now on, running out of memory ends this process, but not its forks, with status 1. */
void out_of_memory_catch(void);

#endif
