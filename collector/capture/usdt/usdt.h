/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * --probe, shared by its parts:
 *
 *	feature.c	the options, and which probes of which file are on
 *	request.c	one --probe, and why it may match nothing
 *	files.c		the files that will be loaded
 *	events.c	from hits to events
 */
#ifndef CAPTURE_USDT_USDT_H
#define CAPTURE_USDT_USDT_H

#include "capture/probes/functions.h"
#include "symbols/usdt.h"

/* [BINARY:]PROVIDER:NAME[(TYPE,...)] */
struct probe_request {
	char *text;
	struct pattern *file; /* NULL for every file of the chosen processes */
	char *provider;
	char *name;
	GArray *types; /* enum usdt_type, for the leading arguments */
	u8 level; /* the least important that it takes */
	bool disables;
	bool matched;
	char *obstacle; /* why a match could not be probed */
};

/* How one argument is got. */
struct operand {
	enum {
		OPERAND_UNREADABLE,
		OPERAND_FETCHED,
		OPERAND_CONSTANT
	} kind;
	enum usdt_type type;
	u8 shift; /* 8 for %ah and its like */
	u64 constant;
	struct wl_uprobe_value value;
};

struct armed_site {
	const struct usdt_site *site;
	struct usdt_file *file;
	u32 symbol; /* 0 until its first hit */
	bool off;
	u32 nr_operands;
	struct operand operands[WL_UPROBE_MAX_VALUES];
	struct probe_rate rate;
};

/* The sites that were attached together. */
struct armed_set {
	GPtrArray *sites;
	struct uprobe_set *uprobes;
	u64 needed_since; /* when a process loaded the file, if that was before the attach */
};

struct usdt_file {
	struct probes *owner;
	struct image *image;
	GPtrArray *sites; /* all that it declares */
	GHashTable *armed; /* the latest armed_site of each */
	GPtrArray *sets;
};

struct probes {
	GPtrArray *texts; /* of --probe */
	const char *level_text;

	struct capture *capture;
	GPtrArray *requests; /* of those that match a probe, a later one overrules */
	GHashTable *symbols; /* ids, by PROVIDER:NAME */
	GPtrArray *files;
	struct launch_hold *hold;
};

/* feature.c: also keeps later files and requests from turning it on again by accident. */
int usdt_disable(struct probes *probes, const char *text);

/* request.c */
int probe_request_create(const char *text, const char *level, struct probe_request **result);
void probe_request_destroy(struct probe_request *request);
/* Leaves the level aside. */
bool probe_request_names(const struct probe_request *request, const struct usdt_file *file,
			 const struct usdt_site *site);
/* The caller frees it. */
char *probe_request_explain(const struct probe_request *request, const GPtrArray *files);

/* files.c */
struct usdt_file *usdt_file_of(struct probes *probes, struct image *image);
void usdt_file_destroy(struct usdt_file *file);
/* Adds what is loaded or expected. Returns whether other programs are likely to follow. */
bool usdt_find_files(struct probes *probes);
/* Adds a program, and the libraries that it needs. */
void usdt_add_program(struct probes *probes, struct image *image);

/* arch/NAME/operands.c */
bool arch_takes_probes_of(const struct image *image);
bool arch_is_nop(const struct image *image, u64 address);
/* From the assembler's operand to a value that the kernel fetches. */
struct operand arch_parse_operand(struct image *image, const struct usdt_site *site,
				  const struct usdt_argument *argument);

/* events.c */
/* For these, context is the armed_set. */
extern const struct uprobe_set_ops usdt_site_ops;
void usdt_take_hit(void *context, const struct uprobe_hit *hit);
/* Switches off every site of the same probe in that file, and marks it as truncated. */
void usdt_switch_off(struct usdt_file *file, const struct usdt_site *like);
/* PROVIDER:NAME. The caller frees it. */
char *usdt_full_name(const struct usdt_site *site);

#endif
