/* SPDX-License-Identifier: GPL-2.0-only */
/* Tracepoints from lines of text. */
#ifndef IMPORT_TEXT_H
#define IMPORT_TEXT_H

#include "import/text_line.h"

/* Takes over fd, which may be a pipe. name is for messages. */
struct source *text_source_create(int fd, const char *name, enum text_dialect dialect,
				  struct importer *importer);

#endif
