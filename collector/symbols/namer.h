/* SPDX-License-Identifier: GPL-2.0-only */
/* Names, at reading time, the addresses that a trace left unnamed: --symbols, --sysroot, debuginfod. */
#ifndef SYMBOLS_NAMER_H
#define SYMBOLS_NAMER_H

#include "trace/catalog.h"

struct namer;

/* files: paths of binaries or nm output. Both it and sysroot may be NULL. */
int namer_create(const GPtrArray *files, const char *sysroot, struct namer **result);
void namer_destroy(struct namer *namer);

/*
 * Before reading; the namer must outlive the reading. It may serve several
 * catalogs. A file of another build is not used, and a note in the catalog says so.
 */
void namer_attach(struct namer *namer, struct catalog *catalog);

#endif
