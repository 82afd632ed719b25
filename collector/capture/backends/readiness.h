/* SPDX-License-Identifier: GPL-2.0-only */
/* What this kernel and these privileges allow, and how to get the rest. */
#ifndef CAPTURE_BACKENDS_READINESS_H
#define CAPTURE_BACKENDS_READINESS_H

#include "base/base.h"

enum verdict {
	VERDICT_OK,
	VERDICT_WARNING,
	VERDICT_MISSING,
	VERDICT_OPTIONAL, /* a back end that is missing, where the other works */
};

struct finding {
	const char *topic;
	enum verdict verdict;
	char *detail;
};

/* An array of struct finding. *backend is the one that would record, or NULL. */
GArray *readiness_examine(const char **backend);

#endif
