// SPDX-License-Identifier: GPL-2.0-only
/* Keeps finished disk requests, and finds the one that a sleep was for. */
#include "analysis/path/path_private.h"
#include "analysis/path/waits.h"

#define MAX_CANDIDATES 64

struct finished {
	u64 completed;
	u64 queued;
	u64 issued;
	u64 id;
	u32 dev;
	u32 submitter;
	struct {
		u32 thread;
		u32 requests;
	} ahead[DISK_AHEAD_THREADS];
};

static u32 index_of(const struct thread *thread)
{
	return thread ? thread->index : NO_INDEX;
}

static void keep_request(void *context, const struct disk_request *request)
{
	struct paths *paths = context;
	struct finished finished = {
		.completed = request->completed,
		.queued = request->queued,
		.issued = request->issued,
		.id = request->id,
		.dev = request->dev,
		.submitter = index_of(request->submitters[0].thread),
	};

	for (int i = 0; i < DISK_AHEAD_THREADS; i++) {
		finished.ahead[i].thread = index_of(request->ahead[i].thread);
		finished.ahead[i].requests = request->ahead[i].requests;
	}
	series_add(&paths->requests[request->host], paths->timeline->spool, &finished,
		   sizeof(finished));
}

void paths_watch_disks(struct paths *paths)
{
	paths->disks =
		disks_watch(paths->timeline, &(struct disks_sink){ keep_request, NULL, paths });
}

/* The one that the wake-up names, else the last of the thread's own to end during the sleep. */
static bool find_request(struct paths *paths, const struct thread *thread,
			 const struct interval *sleep, struct finished *found)
{
	struct series *requests = paths->requests[thread->host];
	u64 index = series_count_until(requests, sleep->end);

	for (int tries = 0; tries < MAX_CANDIDATES && series_get(requests, --index, found) &&
			    found->completed >= sleep->start;
	     tries++)
		if (sleep->request ? found->id == sleep->request :
				     found->submitter == thread->index)
			return true;
	return false;
}

static u64 overlap(const struct segment *segment, u64 start, u64 end)
{
	start = MAX(start, segment->start);
	end = MIN(end, segment->end);
	return end - MIN(start, end);
}

bool segment_disk_wait(struct paths *paths, const struct segment *segment, struct disk_wait *wait)
{
	struct timeline *timeline = paths->timeline;
	const struct thread *thread = timeline_thread(timeline, segment->thread);
	struct finished request;
	struct interval sleep;

	if (segment->state != STATE_DISK ||
	    !timeline_state_at(timeline, thread, segment->asleep_at, &sleep) ||
	    !find_request(paths, thread, &sleep, &request))
		return false;
	*wait = (struct disk_wait){
		.device = catalog_name(timeline->catalog, thread->host, WL_EV_DEVICE_NAME,
				       request.dev),
		.queued_ns = overlap(segment, request.queued, request.issued),
		.service_ns = overlap(segment, request.issued, sleep.end),
	};
	for (int i = 0; i < DISK_AHEAD_THREADS; i++) {
		wait->ahead[i].thread = timeline_thread(timeline, request.ahead[i].thread);
		wait->ahead[i].requests = request.ahead[i].requests;
	}
	return true;
}
