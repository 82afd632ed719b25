// SPDX-License-Identifier: GPL-2.0-only
#include "recorded/planted.h"

#include "accuracy.h"

#include <sys/stat.h>

#include "recorded/rounds.h"

static struct planted record_once(enum recorded recorded, const char *const argv[])
{
	struct child *child = child_spawn(argv);
	struct planted run = { .waiter = child_truth_int(child, "waiter"),
			       .helper = child_truth_int(child, "helper") };
	char *waiter = strf("%" PRId64, run.waiter);

	WAKELINE_OK("record", "-p",
		    recorded == RECORD_BOTH && run.helper ?
			    strf("%s,%" PRId64, waiter, run.helper) :
			    waiter,
		    "--", "cat", "gate");
	run.truth = child_finish_ok(child).out;
	run.path = path_check(WAKELINE_JSON("path", "-t", waiter));
	run.thread = j_find_int(WAKELINE_JSON("threads"), "threads", "tid", run.waiter);
	return run;
}

struct planted record_planted(enum recorded recorded, const char *workload, const char *first,
			      const char *second, const char *third)
{
	struct planted run;

	mkfifo("gate", 0600);
	do
		run = record_once(recorded, ARGV(workload_path(workload), first, second, third));
	while (round_is_spoiled("wakeline.data", j_int(run.thread, "unknown_ns")));
	return run;
}

struct round {
	struct planted run;
	const char *trace;
	double share;
};

static int compare_shares(const void *left, const void *right)
{
	const struct round *a = left, *b = right;

	return (a->share > b->share) - (a->share < b->share);
}

struct planted record_net_delay(enum recorded recorded, const char *cause, const char *style,
				const char *family, const char *reason, const char *truth_key)
{
	struct round rounds[3];
	size_t count = test_in_vm() ? 1 : ARRAY_SIZE(rounds);

	for (struct round *it = rounds; it < rounds + count; it++) {
		it->run = record_planted(recorded, "net_delays", cause, style, family);
		it->share = (double)reason_ns(it->run.path, reason) /
			    (double)MAX(1, truth_int(it->run.truth, truth_key));
		it->trace = strf("round%td.data", it - rounds);
		RUN_OK("mv", "wakeline.data", it->trace);
	}
	qsort(rounds, count, sizeof(*rounds), compare_shares);
	RUN_OK("mv", rounds[count / 2].trace, "wakeline.data");
	return rounds[count / 2].run;
}

/* On a path, what holds a lock's holder up is shown in place of the lock. */
static s64 nearer_causes_ns(json_t *path)
{
	return reason_ns(path, "throttled") + reason_ns(path, "steal") +
	       reason_ns(path, "reclaim") + reason_ns(path, "page_fault");
}

json_t *require_reason(const struct planted *run, const char *reason, const char *truth_key)
{
	s64 truth = truth_int(run->truth, truth_key);
	s64 awake = j_int(run->thread, "running_ns") + j_int(run->thread, "runnable_ns");
	s64 others = truth_int(run->truth, "helper_awake_ns") + nearer_causes_ns(run->path);
	/* TCP_INFO stops counting as the window opens. The writer sleeps on while the reader drains. */
	s64 draining = strcmp(truth_key, "window_ns") ? 0 :
							truth_int(run->truth, "helper_awake_ns");
	s64 found[] = { reason_ns(run->path, reason), reason_ns(run->thread, reason) };

	print_comparison(reason, strcmp(truth_key, "window_ns") ? "its clock" : "TCP_INFO", truth,
			 found[0]);
	for (size_t i = 0; i < ARRAY_SIZE(found); i++)
		if (!found[i] || found[i] > truth + MAX(truth / 10, draining) ||
		    found[i] < (truth - awake - others) * 9 / 10)
			test_fail("%s has %" PRId64 " ns of %s, and not %" PRId64 ":\n%s%s",
				  i ? "threads" : "path", found[i], reason, truth, run->truth,
				  path_lines(run->path));
	return j_get(j_find(run->thread, "reasons", "reason", reason), "evidence");
}

void forbid_reasons(const struct planted *run, const char *reasons)
{
	for (char **reason = g_strsplit(reasons, " ", -1); *reason; reason++)
		if (reason_ns(run->path, *reason) || reason_ns(run->thread, *reason))
			test_fail("there is no cause for %s:\n%s", *reason, path_lines(run->path));
}
