/* SPDX-License-Identifier: GPL-2.0-only */
/* The arguments of a request. Each reader fails with -EINVAL on a value that makes no sense. */
#ifndef VIEWER_PARAMS_H
#define VIEWER_PARAMS_H

#include "viewer/model.h"

/* Browsers count in doubles, which are exact up to here: 104 days of nanoseconds. */
#define PARAMS_MAX_NUMBER (UINT64_C(1) << 53)

struct params {
	GHashTable *arguments;
	/* Optional: whether the one who asked has gone. */
	bool (*abandoned)(void *context);
	void *context;
};

/* text is "a=1&b=two%20words". */
int params_parse(struct params *params, const char *text);
void params_release(struct params *params);

/* "" if it is absent. */
const char *params_text(const struct params *params, const char *name);

/* These leave their results as they are if the argument is absent. */
int params_number(const struct params *params, const char *name, u64 most, u64 *value);
/* "FROM,TO" */
int params_span(const struct params *params, const char *name, u64 *from, u64 *to);
/* By its index. The model is locked. */
int params_thread(const struct params *params, const char *name, const struct model *model,
		  const struct thread **thread);

#endif
