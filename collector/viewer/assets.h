/* SPDX-License-Identifier: GPL-2.0-only */
/* The files of assets/, which are part of the binary. */
#ifndef VIEWER_ASSETS_H
#define VIEWER_ASSETS_H

#include "base/base.h"

struct asset {
	const char *name; /* NULL ends the list */
	const char *text;
};

extern const struct asset assets[];

/* NULL if there is none of this name. */
const char *asset_text(const char *name);

#endif
