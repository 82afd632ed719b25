// SPDX-License-Identifier: GPL-2.0-only
#include "capture/trigger.h"

#include <fnmatch.h>

#include "base/units.h"
#include "capture/recording_private.h"

#define DEFAULT_FLIGHT (10 * NSEC_PER_SEC)
#define DEFAULT_INTERVAL (10 * NSEC_PER_SEC)
/* Beyond this, the oldest open calls are taken to have been unwound. */
#define MAX_OPEN_CALLS 65536

struct rule {
	char *glob;
	u64 threshold;
	bool seen;
};

/* A call is told from others by its thread and stack pointer, a span by its id. */
struct open_call {
	u64 function;
	u64 place;
	u32 tid;
	u64 start;
	GList link; /* in order of start */
};

struct trigger {
	u64 interval;

	GArray *rules;
	GHashTable *rule_of; /* by symbol id */
	GHashTable *open;
	GQueue by_age;
	u64 fired_at;
	u64 slow_since; /* the start of a slow call that waits for its snapshot */
	u64 passed_over;
};

static const struct feature trigger_feature;

static int parse_rule(const char *text, struct rule *rule)
{
	const char *sign = strrchr(text, '>');

	if (!sign || sign == text)
		return fail(-EUSAGE,
			    "'%s' is not FUNCTION>TIME; quote it, or the shell takes the >", text);
	if (parse_duration(sign + 1 + strspn(sign + 1, " "), &rule->threshold))
		return -EUSAGE;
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

void trigger_imply_options(struct recording *recording)
{
	struct trigger *trigger = capture_state(&recording->capture, &trigger_feature);
	const struct option_group *groups = recording->features.groups;

	if (!trigger->rules)
		return;
	if (!recording->options.flight)
		recording->options.flight = DEFAULT_FLIGHT;
	if (options_given(groups, 'F', NULL) || options_given(groups, 0, "probe") ||
	    options_given(groups, 0, "instrumented"))
		return;
	for_each_rule(trigger, rule)
		options_set(groups, 'F', rule->glob);
}

static guint hash_call(const void *key)
{
	const struct open_call *call = key;

	return call->place ^ call->place >> 32 ^ call->tid ^ call->function << 16;
}

static gboolean same_call(const void *a, const void *b)
{
	const struct open_call *one = a, *other = b;

	return one->function == other->function && one->place == other->place &&
	       one->tid == other->tid;
}

static int trigger_start(void *state, struct capture *capture)
{
	static const u8 types[] = { WL_EV_SYMBOL, WL_EV_FUNC_ENTRY, WL_EV_FUNC_EXIT,
				    WL_EV_SPAN_BEGIN, WL_EV_SPAN_END };
	struct trigger *trigger = state;

	if (!trigger->rules)
		return 0;
	if (!trigger->interval)
		trigger->interval = DEFAULT_INTERVAL;
	trigger->rule_of = g_hash_table_new(NULL, NULL);
	trigger->open = g_hash_table_new_full(hash_call, same_call, g_free, NULL);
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

static void forget(struct trigger *trigger, struct open_call *call)
{
	g_queue_unlink(&trigger->by_age, &call->link);
	g_hash_table_remove(trigger->open, call);
}

static void on_slow_call(struct trigger *trigger, struct capture *capture, const struct rule *rule,
			 const struct open_call *call, u64 end)
{
	if (trigger->fired_at && end - trigger->fired_at < trigger->interval) {
		trigger->passed_over++;
		return;
	}
	trigger->fired_at = end;
	trigger->slow_since = call->start;
	remark("trigger: %s took %s", rule->glob, DURATION(end - call->start));
	to_recording(capture)->snapshot_wanted = true;
}

static bool trigger_event(void *state, struct capture *capture, struct event *ev)
{
	bool is_span = ev->type == WL_EV_SPAN_BEGIN || ev->type == WL_EV_SPAN_END;
	struct open_call wanted = { ev->field[0], ev->field[1], is_span ? 0 : ev->tid, ev->time };
	struct trigger *trigger = state;
	struct open_call *call;
	struct rule *rule;

	if (ev->type == WL_EV_SYMBOL) {
		on_symbol(trigger, ev);
		return true;
	}
	rule = g_hash_table_lookup(trigger->rule_of, INT_KEY(wanted.function));
	if (!rule)
		return true;
	rule->seen = true;
	call = g_hash_table_lookup(trigger->open, &wanted);
	if (ev->type == WL_EV_FUNC_EXIT || ev->type == WL_EV_SPAN_END) {
		if (call && ev->time - call->start > rule->threshold)
			on_slow_call(trigger, capture, rule, call, ev->time);
		if (call)
			forget(trigger, call);
		return true;
	}
	if (call || trigger->by_age.length == MAX_OPEN_CALLS)
		forget(trigger, call ? call : g_queue_peek_head(&trigger->by_age));
	call = g_memdup2(&wanted, sizeof(wanted));
	call->link.data = call;
	g_queue_push_tail_link(&trigger->by_age, &call->link);
	g_hash_table_add(trigger->open, call);
	return true;
}

/* A call may outlast --flight; its beginning is kept for as long as memory allows. */
static void trigger_tick(void *state, struct capture *capture, u64 now)
{
	struct recording *recording = to_recording(capture);
	struct trigger *trigger = state;
	const struct open_call *oldest = g_queue_peek_head(&trigger->by_age);

	if (!trigger->rules)
		return;
	if (recording->snapshot_wanted && trigger->slow_since)
		writer_hold(recording->writer, trigger->slow_since);
	else
		writer_hold(recording->writer, oldest ? oldest->start : 0);
}

static void trigger_finish(void *state, struct capture *capture)
{
	struct trigger *trigger = state;

	if (!trigger->rules)
		return;
	for_each_rule(trigger, rule)
		if (!rule->seen)
			remark("warning: no call of %s was seen; -F or --probe has to cover it",
			       rule->glob);
	if (trigger->passed_over)
		remark("%s more slow calls came within %s of a snapshot; see --trigger-interval",
		       COUNT(trigger->passed_over), DURATION(trigger->interval));
}

static void trigger_destroy(void *state)
{
	struct trigger *trigger = state;

	if (!trigger->rules)
		return;
	for_each_rule(trigger, rule)
		g_free(rule->glob);
	g_array_unref(trigger->rules);
	g_clear_pointer(&trigger->rule_of, g_hash_table_unref);
	g_clear_pointer(&trigger->open, g_hash_table_unref);
}

static const struct option_spec trigger_specs[] = {
	OPTION(0, "trigger", "'FUNC>TIME'", option_rule, struct trigger, rules,
	       "write a snapshot after such a call or span; repeatable"),
	OPTION(0, "trigger-interval", "TIME", option_duration, struct trigger, interval,
	       "at most one in this long (default 10s)"),
	{},
};

static const struct feature trigger_feature = {
	.order = FEATURE_OBSERVER,
	.title = "Triggers",
	.options = trigger_specs,
	.state_size = sizeof(struct trigger),
	.start = trigger_start,
	.event = trigger_event,
	.tick = trigger_tick,
	.finish = trigger_finish,
	.destroy = trigger_destroy,
};
REGISTER_FEATURE(trigger_feature);
