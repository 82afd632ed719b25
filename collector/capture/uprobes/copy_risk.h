/* SPDX-License-Identifier: GPL-2.0-only */
/* Decides whether a file's probes need ptrace to be safe from copying, and tells the user. */
#ifndef CAPTURE_UPROBES_COPY_RISK_H
#define CAPTURE_UPROBES_COPY_RISK_H

#include "capture/capture.h"
#include "capture/uprobes/uprobes.h"

struct copy_risk;

struct copy_risk *copy_risk_create(struct capture *capture, bool may_ptrace);
void copy_risk_destroy(struct copy_risk *risk);

/* Fails if the sites need ptrace and it cannot be had. */
int copy_risk_assess(struct copy_risk *risk, const struct uprobe_set_config *config,
		     bool *needs_ptrace);
/* Whether any file has needed it. */
bool copy_risk_was_found(const struct copy_risk *risk);

#endif
