/* SPDX-License-Identifier: GPL-2.0-only */
/* The library that the kernel maps into every process. All 64-bit ones get the same. */
#ifndef SYMBOLS_VDSO_H
#define SYMBOLS_VDSO_H

#include "symbols/image.h"

/* A copy of this process's; NULL if there is none. */
struct image *vdso_open(void);

#endif
