// SPDX-License-Identifier: GPL-2.0-only
#include "output/system/cpus.h"

#include "cli/reading.h"
#include "output/format/plot.h"
#include "output/format/terminal.h"

struct cpus_options {
	bool histogram;
	bool all;
};

static const struct option_spec specs[] = {
	OPTION(0, "histogram", NULL, option_flag, struct cpus_options, histogram,
	       "plot the run-queue delays"),
	OPTION(0, "all", NULL, option_flag, struct cpus_options, all,
	       "every interrupt, not only the largest"),
	{},
};

static int answer(struct reading *reading, void *context)
{
	const struct cpus_options *options = context;
	__autoquery struct query *query = reading_query(reading, NEED_CPU_STATS);
	int err = query_load(query);
	const struct cpu_stats *stats = query->cpu_stats;

	err = err ?: reading_check_choice(reading, THREAD_NAMED);
	err = err ?: reading_require(reading, WL_GROUP_BIT(SCHED) | WL_GROUP_BIT(IRQ));
	if (!err && reading->json) {
		cpus_print_json(stats);
	} else if (!err && options->histogram) {
		pager_start();
		plot_histogram(&stats->run_queue_delay);
	} else if (!err) {
		pager_start();
		cpus_print(stats, reading->trace->catalog, options->all);
	}
	return err;
}

static int run(const struct verb *verb, int argc, char **argv)
{
	struct cpus_options options = {};

	return reading_run(verb, argc, argv, specs, &options, answer);
}

static const struct verb cpus_verb = {
	.name = "cpus",
	.section = VERB_ANSWERS,
	.summary = "show each CPU's use, interrupts and run-queue delay",
	.examples = "  sudo wakeline record -a -d 10s && wakeline cpus\n"
		    "  wakeline cpus -p 1234 --histogram\n",
	.run = run,
};
REGISTER_VERB(cpus_verb);
