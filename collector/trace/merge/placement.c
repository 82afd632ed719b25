// SPDX-License-Identifier: GPL-2.0-only
/*
 * Traces are first sorted into hosts. Then each host's clock is fitted to one that is placed:
 *
 *   web.data     boot id X    host 0, whose clock all get
 *   web.data.1   boot id X    host 0
 *   app.data     boot id Y    host 1, by the segments that it shares with host 0
 *   db.data      boot id Z    host 2, by those that it shares with host 1
 */
#include "trace/merge/placement.h"

#include "base/units.h"
#include "trace/catalog.h"
#include "trace/merge/segments.h"
#include "trace/schema.h"
#include "trace/stream.h"

/* A trace has said what it is by then. */
#define SURVEYED_EVENTS 1000
/* Monotonic clocks that differ by more than this in real time are of different boots. */
#define MAX_CLOCK_STEP_NS (10 * NSEC_PER_SEC)

struct host_traffic {
	struct segments *segments;
	const char *name;
	const char *path; /* of its first trace */
	struct clock_fit fit;
	u64 first_time;
	u64 last_time;
	bool placed;
};

static void take_property(struct placement *trace, const struct event *ev)
{
	g_autofree char *key = event_string(ev, 0), *value = event_string(ev, 1);

	if (*value && !strcmp(key, "boot_id"))
		trace->boot_id = g_intern_string(value);
	if (*value && !strcmp(key, "hostname"))
		trace->hostname = g_intern_string(value);
	if (*value && !strcmp(key, "clock"))
		trace->clock = g_intern_string(value);
}

static int survey(struct placement *trace)
{
	struct stream *stream;
	struct event ev;
	u32 counted = 0;
	int got = stream_open(trace->path, &stream);

	if (got)
		return got;
	while (counted < SURVEYED_EVENTS && (got = stream->ops->next(stream, &ev)) > 0) {
		if (!counted)
			trace->first_time = ev.time;
		counted += event_counts(&ev);
		if (ev.type == WL_EV_PROPERTY && !ev.host)
			take_property(trace, &ev);
		if (ev.type == WL_EV_CLOCK_SYNC && !trace->has_realtime) {
			trace->has_realtime = true;
			trace->to_realtime = (s64)(ev.clock_sync.realtime_ns - ev.time);
		}
	}
	stream_destroy(stream);
	return MIN(got, 0);
}

/* Short of a sign that they differ. */
static bool same_machine(const struct placement *a, const struct placement *b)
{
	if (a->boot_id && b->boot_id)
		return a->boot_id == b->boot_id;
	return !a->hostname || !b->hostname || a->hostname == b->hostname;
}

static void join_host(struct placements *placements, struct placement *trace,
		      const struct placement *first)
{
	s64 by_realtime = (s64)((u64)trace->to_realtime - first->to_realtime);
	bool have_realtime = trace->has_realtime && first->has_realtime;
	bool same_clock = trace->clock == first->clock;
	bool same_boot = (trace->boot_id && first->boot_id) || !have_realtime ||
			 (u64)by_realtime + MAX_CLOCK_STEP_NS < 2 * MAX_CLOCK_STEP_NS;

	trace->host = first->host;
	if (have_realtime && !(same_clock && same_boot))
		trace->to_host_clock = by_realtime;
	if (!(trace->boot_id && first->boot_id) && !(trace->hostname && first->hostname))
		g_ptr_array_add(placements->notes,
				g_strdup_printf("%s and %s are taken to come from one machine",
						first->path, trace->path));
	else if (!have_realtime && !same_clock)
		g_ptr_array_add(placements->notes,
				g_strdup_printf("%s and %s are taken to have the same clock",
						first->path, trace->path));
}

/* distinct has one trace for each way in which a host has described itself, its first one first. */
static const struct placement *find_host(const GPtrArray *distinct, const struct placement *trace)
{
	const struct placement *firsts[MAX_HOSTS] = {};
	bool differs[MAX_HOSTS] = {};

	for (guint i = 0; i < distinct->len; i++) {
		const struct placement *other = distinct->pdata[i];

		firsts[other->host] = firsts[other->host] ?: other;
		differs[other->host] |= !same_machine(other, trace);
	}
	for (int host = 0; host < MAX_HOSTS; host++)
		if (firsts[host] && !differs[host])
			return firsts[host];
	return NULL;
}

static gboolean described_alike(const void *left, const void *right)
{
	const struct placement *a = left, *b = right;

	return a->host == b->host && a->boot_id == b->boot_id && a->hostname == b->hostname;
}

static int assign_host(struct placements *placements, const GPtrArray *distinct,
		       struct placement *trace)
{
	const struct placement *first = find_host(distinct, trace);

	if (first) {
		join_host(placements, trace, first);
		return 0;
	}
	if (placements->nr_hosts == MAX_HOSTS)
		return fail(-E2BIG, "traces of at most %d machines can be merged", MAX_HOSTS);
	trace->host = placements->nr_hosts++;
	return 0;
}

static int read_segments(const struct placement *trace, struct host_traffic *host)
{
	struct event_types packets = {};
	struct stream *stream;
	struct event ev;
	int got = stream_open(trace->path, &stream);

	if (got)
		return got;
	event_types_add_groups(&packets, WL_GROUP_BIT(NET));
	if (stream->ops->select && stream->has_bounds) {
		stream->ops->select(stream, &packets);
		host->last_time = MAX(host->last_time, stream->last_time + trace->to_host_clock);
	}
	host->first_time = MIN(host->first_time, trace->first_time + trace->to_host_clock);
	while ((got = stream->ops->next(stream, &ev)) > 0) {
		ev.time += trace->to_host_clock;
		host->last_time = MAX(host->last_time, ev.time);
		segments_add(host->segments, &ev);
	}
	stream_destroy(stream);
	return got;
}

static void note_fit(struct placements *placements, const struct host_traffic *host, u32 index)
{
	const struct clock_fit *fit = &host->fit;
	GString *note = g_string_new(NULL);

	g_string_printf(note, "host %u is %s; its clock was moved by %+.6f s and %+.1f ppm", index,
			host->name, (double)fit->map.offset / 1e9, fit->map.drift * 1e6);
	g_string_append_printf(note, ", right to within %s by %s TCP segments",
			       DURATION(fit->error_ns), COUNT(fit->used));
	if (fit->ignored)
		g_string_append_printf(note, " (%s more were ignored)", COUNT(fit->ignored));
	g_ptr_array_add(placements->notes, g_string_free(note, FALSE));
}

/* Returns 0, -ENOLINK if they share no segment, or another error. */
static int fit_host(const struct host_traffic *host, const struct host_traffic *placed,
		    struct clock_fit *fit)
{
	g_autoptr(GArray) received = g_array_new(FALSE, FALSE, sizeof(struct crossing));
	g_autoptr(GArray) sent = g_array_new(FALSE, FALSE, sizeof(struct crossing));
	const char *path = host->path, *other = placed->path;

	segments_match(host->segments, placed->segments, &placed->fit.map, received, sent);
	if (!received->len && !sent->len)
		return -ENOLINK;
	if (!received->len || !sent->len)
		return fail(-EDOM, "%s and %s share TCP segments in one direction only; %s", other,
			    path, "relating their clocks takes both, so record for longer");
	if (!clock_fit(received, sent, host->first_time, MAX(host->first_time, host->last_time),
		       fit))
		return fail(-EDOM, "no steady drift relates the clocks of %s and %s; %s", other,
			    path, "cut a shorter span from each with 'wakeline convert --time'");
	fit->error_ns += placed->fit.error_ns;
	return 0;
}

/* By whichever host that is placed already gives the least error. */
static int place_host(struct placements *placements, struct host_traffic *hosts, u32 index)
{
	int err = -ENOLINK;

	for (u32 other = 0; other < placements->nr_hosts; other++) {
		struct clock_fit fit;
		int result = hosts[other].placed ? fit_host(&hosts[index], &hosts[other], &fit) :
						   -ENOLINK;

		if (!result && (err || fit.error_ns < hosts[index].fit.error_ns))
			hosts[index].fit = fit;
		if (err && error_code(result) != -ENOLINK)
			err = result;
	}
	hosts[index].placed = !err;
	if (!err)
		note_fit(placements, &hosts[index], index);
	return err;
}

/* A host that talks to none of those placed so far may do so after the next round. */
static int place_hosts(struct placements *placements, struct host_traffic *hosts)
{
	const struct host_traffic *stray;
	bool progress;
	int err;

	hosts[0].placed = true;
	do {
		progress = false;
		stray = NULL;
		err = 0;
		for (u32 i = 1; i < placements->nr_hosts; i++) {
			int result = hosts[i].placed ? 1 : place_host(placements, hosts, i);

			progress |= !result;
			if (result < 0 && (!err || error_code(result) != -ENOLINK)) {
				err = result;
				stray = &hosts[i];
			}
		}
	} while (err && progress);
	if (error_code(err) != -ENOLINK)
		return err;
	return fail(-ENOLINK,
		    "%s and %s come from different machines or boots and share no packet, so their "
		    "clocks cannot be related; record both ends of a TCP connection at the same "
		    "time with the net group on, or read them one by one",
		    hosts[0].path, stray->path);
}

static int relate_clocks(struct placements *placements)
{
	struct host_traffic hosts[MAX_HOSTS] = {};
	int err = 0;

	for (size_t i = 0; i < placements->nr_traces; i++) {
		const struct placement *trace = &placements->traces[i];
		struct host_traffic *host = &hosts[trace->host];

		if (!host->segments)
			*host = (struct host_traffic){ segments_create(),
						       trace->hostname ?: trace->path, trace->path,
						       .first_time = UINT64_MAX };
		err = err ?: read_segments(trace, host);
	}
	err = err ?: place_hosts(placements, hosts);
	for (u32 i = 0; i < placements->nr_hosts; i++) {
		placements->hosts[i] = hosts[i].fit;
		segments_destroy(hosts[i].segments);
	}
	return err;
}

int placements_find(struct placements *placements, const char *const *paths, size_t count)
{
	g_autoptr(GPtrArray) distinct = g_ptr_array_new();

	*placements = (struct placements){
		.traces = g_new0(struct placement, count),
		.nr_traces = count,
		.hosts = g_new0(struct clock_fit, count),
		.notes = g_ptr_array_new_with_free_func(g_free),
	};
	for (size_t i = 0; i < count; i++) {
		struct placement *trace = &placements->traces[i];
		int err;

		trace->path = g_intern_string(paths[i]);
		err = survey(trace) ?: assign_host(placements, distinct, trace);
		if (err)
			return err;
		if (!g_ptr_array_find_with_equal_func(distinct, trace, described_alike, NULL))
			g_ptr_array_add(distinct, trace);
	}
	return placements->nr_hosts > 1 ? relate_clocks(placements) : 0;
}

void placements_release(struct placements *placements)
{
	g_free(placements->traces);
	g_free(placements->hosts);
	g_ptr_array_unref(placements->notes);
}
