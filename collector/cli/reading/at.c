// SPDX-License-Identifier: GPL-2.0-only
#include "cli/reading/at.h"

#include "base/units.h"
#include "output/format/terminal.h"

static void show_thread(const struct timeline *timeline, const struct moments *moments,
			const struct thread *thread, u64 time, struct json *json)
{
	struct moment moment;

	if (!moments_get(moments, thread, time, &moment))
		return;
	if (!json) {
		moment_print(timeline, moments, &moment);
		return;
	}
	json_begin_object(json, NULL);
	moment_json(json, timeline, moments, &moment);
	json_end_object(json);
}

void at_show_threads(const struct reading *reading, const struct timeline *timeline,
		     const struct moments *moments, u64 time, struct json *json)
{
	static const u32 users_then_kernel[] = { 0, WL_TASK_KERNEL };
	const GPtrArray *threads = timeline->catalog->threads;

	if (json)
		json_begin_array(json, "threads");
	for (size_t round = 0; round < ARRAY_SIZE(users_then_kernel); round++) {
		for (guint i = 0; i < threads->len; i++) {
			const struct thread *thread = threads->pdata[i];

			if ((thread->flags & WL_TASK_KERNEL) == users_then_kernel[round] &&
			    !thread->goroutine && reading_wants(reading, thread))
				show_thread(timeline, moments, thread, time, json);
		}
	}
	if (json)
		json_end_array(json);
}

int at_check_time(const struct timeline *timeline, u64 time)
{
	if (time >= timeline->start && time <= timeline->end)
		return 0;
	return fail(-ERANGE,
		    "%s is outside the trace; give a time from " INSTANT_FORMAT
		    " to " INSTANT_FORMAT,
		    DURATION(time), INSTANT(timeline->start), INSTANT(timeline->end));
}

static void show(const struct reading *reading, const struct timeline *timeline,
		 const struct moments *moments, u64 time)
{
	struct json *json;

	if (!reading->json) {
		pager_start();
		printf("At " INSTANT_FORMAT "\n\n", INSTANT(time));
		at_show_threads(reading, timeline, moments, time, NULL);
		return;
	}
	json = json_begin_answer();
	json_put_uint(json, "time_ns", time);
	at_show_threads(reading, timeline, moments, time, json);
	json_end_answer(json);
}

static int answer(struct reading *reading, void *options)
{
	__autoquery struct query *query = NULL;
	u64 time;
	int err;

	if (!reading->arguments[0] || reading->arguments[1])
		return fail(-EUSAGE, "give one time, such as 'wakeline at 1.25s'");
	err = parse_duration(reading->arguments[0], &time);
	if (err)
		return err;

	/* All of it is read: what a thread waits for shows only when the wait ends. */
	query = reading_query(reading, NEED_MOMENTS);
	err = query_load(query) ?: reading_check_choice(reading, THREAD_TRACED);
	err = err ?: at_check_time(query->timeline, time);
	if (!err)
		show(reading, query->timeline, query->moments, time);
	return err;
}

static int run(const struct verb *verb, int argc, char **argv)
{
	return reading_run(verb, argc, argv, NULL, NULL, answer);
}

static const struct verb at_verb = {
	.name = "at",
	.section = VERB_ANSWERS,
	.summary = "what every thread was doing at an instant",
	.arguments = "TIME",
	.examples = "  wakeline at 1.25s\n"
		    "  wakeline at 173088419ns -t 16073 --json\n",
	.run = run,
};
REGISTER_VERB(at_verb);
