/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * User-space probes for capture features. A set is some sites of one file. It
 * follows the chosen processes and their children, and its hits come to its
 * handler in time order, in the thread that drains.
 */
#ifndef CAPTURE_UPROBES_UPROBES_H
#define CAPTURE_UPROBES_UPROBES_H

#include "capture/backends/uprobe_backend.h"
#include "symbols/image.h"
#include "trace/event.h"

struct capture;
struct uprobe_set;

struct uprobe_hit {
	const struct event *ev; /* time, tid and cpu */
	u32 pid;
	u32 site; /* index into the set's sites */
	u64 ip;
	u64 sp;
	u32 unreadable; /* a bit for each value */
	u64 values[WL_UPROBE_MAX_VALUES];
	const char *strings[WL_UPROBE_MAX_VALUES]; /* for the values that are strings */
	/* If the site asked for the stack and this hit was sampled; else stack is NULL. */
	u64 registers[WL_NR_REGISTERS];
	const u8 *stack;
	size_t stack_size;
	/* If the site asked for them and they could be afforded: return addresses, innermost first. */
	u64 callers[WL_UPROBE_MAX_CALLERS];
	u32 nr_callers;
};

/* For a set whose sites can be given up one by one. */
struct uprobe_set_ops {
	/* Any pointer that is the same for sites which are dropped together. */
	void *(*group)(void *context, u32 site);
	/* The site's group slows the program too much. why is for a note, unless it is NULL. */
	void (*drop)(void *context, u32 site, const char *why);
	/* A process runs a copy of the site's code, so some of its hits are missing. */
	void (*escaped)(void *context, u32 site);
};

struct uprobe_set_config {
	struct image *image;
	const struct uprobe_site *sites; /* copied */
	u32 nr_sites;
	u32 only_pid; /* 0 for all chosen processes */
	bool only_helps; /* its gaps lose no calls, so they are not worth a note */
	bool is_unasked; /* the user did not ask for it, so it is worth no risk and no ptrace */
	bool in_background; /* do not wait: see uprobes_live_since(). A failure becomes a note. */
	void (*hit)(void *context, const struct uprobe_hit *hit);
	const struct uprobe_set_ops *ops; /* may be NULL */
	void *context;
};

/* Hits are recorded from the return on. Sets left at the end go in the background. */
int uprobes_attach(struct capture *capture, const struct uprobe_set_config *config,
		   struct uprobe_set **result);
/* From when on every hit is recorded; UINT64_MAX until then. */
u64 uprobes_live_since(const struct uprobe_set *set);
/* These two take effect for the handler at once; the breakpoints go in the background. */
void uprobes_remove(struct uprobe_set *set, const u32 *sites, u32 count);
void uprobes_detach(struct uprobe_set *set);

/* While a chosen process is held at its exec, so that new sets reach it too; then with 0. */
void uprobes_set_launching(struct capture *capture, u32 pid);
/* Sites are dropped while they make a thread more than so many times slower; 0 for no limit. */
void uprobes_limit_slowdown(struct capture *capture, double factor);

static inline struct wl_uprobe_value uprobe_register(enum wl_register reg)
{
	return (struct wl_uprobe_value){ .base = reg, .index = WL_REG_NONE };
}

/* The word at a register plus an offset. */
static inline struct wl_uprobe_value uprobe_word_at(enum wl_register reg, s32 offset)
{
	return (struct wl_uprobe_value){ offset, reg, WL_REG_NONE, .load = sizeof(u64) };
}

#endif
