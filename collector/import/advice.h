/* SPDX-License-Identifier: GPL-2.0-only */
/* How to record, with another tracer, what an imported trace turned out to lack. */
#ifndef IMPORT_ADVICE_H
#define IMPORT_ADVICE_H

#include "base/base.h"

/*
 * For a trace's backend property and the lowest of these WL_GROUP_BIT()s, as in
 * "record with 'perf record ...'". NULL if only Wakeline can record that.
 */
const char *import_advice(const char *backend, u32 groups);

#endif
