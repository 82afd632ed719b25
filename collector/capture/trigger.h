/* SPDX-License-Identifier: GPL-2.0-only */
/* --trigger: a slow call sets off the flight recorder. */
#ifndef CAPTURE_TRIGGER_H
#define CAPTURE_TRIGGER_H

struct recording;

/* Before planning: a trigger implies --flight, and -F unless calls come from elsewhere. */
void trigger_imply_options(struct recording *recording);

#endif
