/* SPDX-License-Identifier: GPL-2.0-only */
/* Debug files from the servers in DEBUGINFOD_URLS. Only build ids are sent. */
#ifndef SYMBOLS_DEBUGINFOD_H
#define SYMBOLS_DEBUGINFOD_H

#include "symbols/image.h"

bool debuginfod_is_configured(void);

/* From now on only files that were fetched before are used, so that nothing waits for a server. */
void debuginfod_stop_fetching(void);

/* The debug file of that build, or NULL. Fetching it may take as long as the server likes. */
struct image *debuginfod_image(const char *build_id);

/* 0 unless a server should have been asked, but libdebuginfod could not be loaded. */
int debuginfod_trouble(void);

#endif
