/* SPDX-License-Identifier: GPL-2.0-only */
/* Telling apart processes that have one name, by their command lines. */
#ifndef OUTPUT_COMMANDS_H
#define OUTPUT_COMMANDS_H

#include "analysis/store/tally.h"
#include "trace/catalog.h"

/* "$ cc1 … parser.c": less the long runs of arguments that its namesake has too. It must have one. */
char *command_text(const struct process *process, const struct process *namesake);

/* The file that it compiled or made, by its command line; NULL if that names none. */
const char *file_of_process(struct catalog *catalog, const struct process *process);

/*
 * From threads' time to that of the files which their processes compiled or made. Both arrays
 * hold struct tally_entry, the largest first. NULL unless that accounts for most of the time.
 */
GArray *files_worked_on(struct catalog *catalog, const GArray *threads);

#endif
