// SPDX-License-Identifier: GPL-2.0-only
/* --trigger and --trigger-request: a slow call or request sets off the flight recorder. */
#include <fnmatch.h>

#include "base/units.h"
#include "capture/feature.h"
#include "capture/pipeline.h"
#include "capture/recording/recording_options.h"
#include "capture/recording/request_timer.h"
#include "capture/syscall_numbers.h"
#include "trace/call_timer.h"

#define DEFAULT_FLIGHT (10 * NSEC_PER_SEC)
#define DEFAULT_INTERVAL (10 * NSEC_PER_SEC)

struct rule {
	char *glob;
	u64 threshold;
	bool seen;
};

struct trigger {
	u64 interval;
	u64 request_threshold;

	struct capture *capture;
	struct request_timer *requests;
	GArray *rules;
	GHashTable *rule_of; /* by symbol id */
	struct call_timer *timer;
	u64 fired_at;
	u64 slow_since; /* the start of a slow call or request that waits for its snapshot */
	u64 passed_over;
};

static const struct feature trigger_feature;

static int parse_rule(const char *text, struct rule *rule)
{
	const char *sign = strrchr(text, '>');
	int err;

	if (!sign || sign == text)
		return fail(-EUSAGE,
			    "'%s' is not FUNCTION>TIME; quote it, or the shell takes the >", text);
	err = parse_duration(sign + 1 + strspn(sign + 1, " "), &rule->threshold);
	if (err)
		return err;
	rule->glob = g_strstrip(g_strndup(text, sign - text));
	return 0;
}

static int option_rule(void *member, const char *value)
{
	GArray **rules = member;
	struct rule rule = {};
	int err = parse_rule(value, &rule);

	if (err)
		return err;
	if (!*rules)
		*rules = g_array_new(FALSE, FALSE, sizeof(rule));
	g_array_append_val(*rules, rule);
	return 0;
}

#define for_each_rule(trigger, rule)                             \
	for (struct rule *rule = (void *)(trigger)->rules->data; \
	     (rule) < (struct rule *)(trigger)->rules->data + (trigger)->rules->len; (rule)++)

/* A trigger implies --flight, and one on calls -F unless calls come from elsewhere. */
static void trigger_imply(void *state, struct capture *capture, const struct option_group *groups)
{
	struct trigger *trigger = state;

	if (!trigger->rules && !trigger->request_threshold)
		return;
	capture->default_flight_ns = MAX(DEFAULT_FLIGHT, 2 * trigger->request_threshold);
	if (!trigger->rules || options_given(groups, 'F', NULL) ||
	    options_given(groups, 0, "probe") || options_given(groups, 0, "instrumented"))
		return;
	for_each_rule(trigger, rule)
		options_set(groups, 'F', rule->glob);
}

static int trigger_plan(void *state, struct capture *capture)
{
	const struct trigger *trigger = state;

	if (!trigger->request_threshold)
		return 0;
	if (!(capture->groups & WL_GROUP_BIT(SYSCALL)))
		return fail(
			-EUSAGE,
			"--trigger-request looks at reads and writes, so -e must include syscall");
	if (capture->dry_run)
		capture_would(capture, "write a snapshot after a request of over %s",
			      DURATION(trigger->request_threshold));
	return 0;
}

static void fire(struct trigger *trigger, const char *what, u64 start, u64 end)
{
	/* Requests are not told of in the order of their ends. */
	if (trigger->fired_at && end < trigger->fired_at + trigger->interval) {
		trigger->passed_over++;
		return;
	}
	trigger->fired_at = end;
	trigger->slow_since = start;
	capture_inform(trigger->capture, "trigger: %s took %s", what, DURATION(end - start));
	trigger->capture->snapshot_wanted = true;
}

static void on_slow_request(void *trigger, u64 start, u64 end)
{
	fire(trigger, "a request", start, end);
}

static int watch_requests(struct trigger *trigger, struct capture *capture)
{
	static const u8 types[] = { REQUEST_TIMER_TYPES };
	struct request_timer_config config = { trigger->request_threshold, syscall_id_name,
					       on_slow_request, trigger };

	if (!capture->backend)
		return fail(-EPERM,
			    "--trigger-request needs the kernel's events; run this with sudo");
	trigger->requests = request_timer_create(&config);
	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		capture_subscribe(capture, &trigger_feature, types[i]);
	return 0;
}

static int trigger_start(void *state, struct capture *capture)
{
	static const u8 types[] = { WL_EV_SYMBOL,     WL_EV_FUNC_ENTRY, WL_EV_FUNC_EXIT,
				    WL_EV_SPAN_BEGIN, WL_EV_SPAN_END,	CALL_TIMER_TYPES };
	struct trigger *trigger = state;
	int err = trigger->request_threshold ? watch_requests(trigger, capture) : 0;

	trigger->capture = capture;
	if (!trigger->interval)
		trigger->interval = DEFAULT_INTERVAL;
	if (err || !trigger->rules)
		return err;
	trigger->rule_of = g_hash_table_new(NULL, NULL);
	trigger->timer = call_timer_create();
	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		capture_subscribe(capture, &trigger_feature, types[i]);
	return 0;
}

static void on_symbol(struct trigger *trigger, const struct event *ev)
{
	g_autofree char *name = event_string(ev, 0);
	g_autofree char *bare = g_strndup(name, strcspn(name, "("));

	for_each_rule(trigger, rule) {
		if (!fnmatch(rule->glob, name, 0) || !fnmatch(rule->glob, bare, 0)) {
			g_hash_table_insert(trigger->rule_of, INT_KEY(ev->symbol.id), rule);
			return;
		}
	}
}

static bool is_call_or_span(const struct event *ev)
{
	return ev->type == WL_EV_FUNC_ENTRY || ev->type == WL_EV_FUNC_EXIT ||
	       ev->type == WL_EV_SPAN_BEGIN || ev->type == WL_EV_SPAN_END;
}

static bool trigger_event(void *state, struct capture *capture, struct event *ev)
{
	struct trigger *trigger = state;
	struct timed_call call;
	struct rule *rule = NULL;

	if (trigger->requests)
		request_timer_follow(trigger->requests, ev);
	if (!trigger->rules)
		return true;
	if (ev->type == WL_EV_SYMBOL) {
		on_symbol(trigger, ev);
		return true;
	}
	if (is_call_or_span(ev)) {
		rule = g_hash_table_lookup(trigger->rule_of, INT_KEY(ev->field[0]));
		if (!rule)
			return true;
		rule->seen = true;
	}
	if (call_timer_follow(trigger->timer, ev, &call) && rule &&
	    call.end - call.start > rule->threshold)
		fire(trigger, rule->glob, call.start, call.end);
	return true;
}

/* A call or a request may outlast --flight; its beginning is kept for as long as memory allows. */
static void trigger_tick(void *state, struct capture *capture, u64 now)
{
	struct trigger *trigger = state;
	u64 oldest = trigger->rules ? call_timer_oldest(trigger->timer) : 0;

	if (trigger->requests) {
		request_timer_advance(trigger->requests, pipeline_time(capture->pipeline));
		oldest = MIN(oldest ?: UINT64_MAX, request_timer_oldest(trigger->requests));
	}
	if (capture->snapshot_wanted && trigger->slow_since)
		oldest = MIN(oldest ?: UINT64_MAX, trigger->slow_since);
	if (trigger->rules || trigger->requests)
		capture_retain_since(capture, oldest);
}

static void trigger_gap(void *state)
{
	struct trigger *trigger = state;

	if (trigger->requests)
		request_timer_forget(trigger->requests);
}

static void warn_of_unseen_calls(const struct trigger *trigger, struct capture *capture)
{
	for_each_rule(trigger, rule)
		if (!rule->seen)
			capture_warn(capture,
				     "no call of %s was seen; -F or --probe has to cover it",
				     rule->glob);
}

static void trigger_finish(void *state, struct capture *capture)
{
	struct trigger *trigger = state;

	if (trigger->rules)
		warn_of_unseen_calls(trigger, capture);
	if (trigger->requests) {
		request_timer_advance(trigger->requests, UINT64_MAX);
		if (!request_timer_count(trigger->requests))
			capture_warn(capture, "the recorded processes served no request");
	}
	if (trigger->passed_over)
		capture_inform(
			capture,
			"%s more slow %s came within %s of a snapshot; see --trigger-interval",
			COUNT(trigger->passed_over),
			!trigger->requests ? "calls" :
			trigger->rules	   ? "calls or requests" :
					     "requests",
			DURATION(trigger->interval));
}

static void trigger_destroy(void *state)
{
	struct trigger *trigger = state;

	g_clear_pointer(&trigger->requests, request_timer_destroy);
	if (!trigger->rules)
		return;
	for_each_rule(trigger, rule)
		g_free(rule->glob);
	g_array_unref(trigger->rules);
	g_clear_pointer(&trigger->rule_of, g_hash_table_unref);
	g_clear_pointer(&trigger->timer, call_timer_destroy);
}

static const struct option_spec trigger_specs[] = {
	OPTION(0, "trigger", "'FUNC>TIME'", option_rule, struct trigger, rules,
	       "write a snapshot after such a call or span; repeatable"),
	OPTION(0, "trigger-request", "TIME", option_span, struct trigger, request_threshold,
	       "or after a request that took longer, queueing included; needs no probe"),
	OPTION(0, "trigger-interval", "TIME", option_duration, struct trigger, interval,
	       "at most one in this long (default 10s)"),
	{},
};

static const struct feature trigger_feature = {
	.stage = STAGE_TRIGGER,
	.title = "Triggers",
	.options = trigger_specs,
	.state_size = sizeof(struct trigger),
	.imply = trigger_imply,
	.plan = trigger_plan,
	.start = trigger_start,
	.event = trigger_event,
	.gap = trigger_gap,
	.tick = trigger_tick,
	.finish = trigger_finish,
	.destroy = trigger_destroy,
};
REGISTER_FEATURE(trigger_feature);
