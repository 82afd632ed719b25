/* SPDX-License-Identifier: GPL-2.0-only */
/* Why events were lost, and what helps. */
#ifndef OUTPUT_LOSS_ADVICE_H
#define OUTPUT_LOSS_ADVICE_H

#include "trace/loss_counts.h"

/* A line, without its end, for each kind that has a count. The caller frees them with g_strfreev(). */
char **loss_advice(const struct loss_counts *counts);

#endif
