// SPDX-License-Identifier: GPL-2.0-only
#include "output/io.h"

#include "cli/reading.h"
#include "output/terminal.h"

#define IO_GROUPS (WL_GROUP_BIT(BLOCK) | WL_GROUP_BIT(NET) | WL_GROUP_BIT(SYSCALL))

static const struct option_spec specs[] = {
	OPTION(0, "all", NULL, option_flag, struct io_view, all, "every row, not only the largest"),
	{},
};

static int answer(struct reading *reading, void *context)
{
	struct timeline *timeline = timeline_create(reading->trace, 0);
	struct disk_stats *disks = disk_stats_create(timeline, reading_filter(reading));
	struct transfer_stats *transfers = transfer_stats_create(timeline, reading_filter(reading));
	int err = timeline_load(timeline) ?: reading_check_choice(reading, THREAD_NAMED);
	struct io_view *view = context;

	err = err ?: reading_require(reading, IO_GROUPS);
	view->catalog = timeline->catalog;
	view->disks = disks;
	view->transfers = transfers;
	view->length = timeline->end - timeline->start;
	if (!err && reading->json) {
		io_print_json(view);
	} else if (!err) {
		pager_start();
		io_print(view);
	}
	transfer_stats_destroy(transfers);
	disk_stats_destroy(disks);
	timeline_destroy(timeline);
	return err;
}

static int run(const struct verb *verb, int argc, char **argv)
{
	struct io_view view = {};

	return reading_run(verb, argc, argv, specs, &view, answer);
}

static const struct verb io_verb = {
	.name = "io",
	.section = VERB_ANSWERS,
	.summary = "show the traffic and latency of disks, connections and files",
	.examples = "  wakeline io\n"
		    "  wakeline io -p 1234 --time 10s,20s\n",
	.run = run,
};
REGISTER_VERB(io_verb);
