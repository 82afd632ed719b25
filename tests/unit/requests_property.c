// SPDX-License-Identifier: GPL-2.0-only
/* Seeded queues in front of pools, whose simulation knows each request's wait and its own time. */
#include "test.h"
#include "written/service.h"

#define SEEDS 12
#define REQUESTS 60
#define READER SERVICE_PID
/* Syscalls take a few microseconds at each end of a job. */
#define EDGE_US 40

enum shape {
	WORKERS_ACCEPT,
	WORKERS_READ, /* what another thread has accepted */
	READER_HANDS_OVER,
	NR_SHAPES
};

struct job {
	u64 arrival;
	u64 start;
	u64 end;
	u32 worker;
};

static void write_out(struct service *service, enum shape shape, const struct job *job,
		      u32 connection, u64 reader_idle_from, u64 worker_idle_from)
{
	u64 taken = job->arrival + 5;

	service_syn(service, job->arrival, connection);
	service_arrive(service, job->arrival + 1, connection);
	if (shape == WORKERS_ACCEPT) {
		if (job->start == job->arrival)
			service_poll(service, worker_idle_from, job->arrival + 1, job->worker, -1);
		service_accept(service, job->start + 5, job->worker, connection);
	} else {
		service_poll(service, reader_idle_from, job->arrival + 1, READER, -1);
		service_accept(service, taken, READER, connection);
		if (job->start == job->arrival)
			service_futex(service, worker_idle_from, taken + 5, job->worker, READER);
	}
	if (shape == READER_HANDS_OVER)
		service_read(service, taken + 3, READER, connection);
	else
		service_read(service, job->start + 15, job->worker, connection);
	service_sleep(service, job->start + 20, job->end - 5, job->worker);
	service_write(service, job->end, job->worker, connection);
}

/* Arrivals are on whole milliseconds and ends between them, so that none coincide. */
static void simulate(u32 seed, struct job *jobs)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(seed);
	u32 workers = 1 + seed / NR_SHAPES % 4;
	struct service *service = service_create(1 + workers);
	u64 free_at[4] = { 100, 100, 100, 100 }, now = 0;

	for (u32 i = 0; i < REQUESTS; i++) {
		u64 previous = now, own = 1000 * g_rand_int_range(random, 1, 10 * (int)workers);
		u32 first = 0;

		now += 1000 * g_rand_int_range(random, 1, 10);
		for (u32 other = 1; other < workers; other++)
			first = free_at[other] < free_at[first] ? other : first;
		jobs[i] =
			(struct job){ now, MAX(now, free_at[first]), .worker = READER + 1 + first };
		jobs[i].end = (jobs[i].start + own) / 1000 * 1000 + 500;
		write_out(service, seed % NR_SHAPES, &jobs[i], 1 + i, previous + 50,
			  free_at[first] + 10);
		free_at[first] = jobs[i].end;
	}
	service_save(service);
}

TEST(each_request_has_its_true_length_its_wait_and_only_its_own_sleep)
{
	for (u32 seed = 0; seed < SEEDS; seed++) {
		struct job jobs[REQUESTS];
		s64 total = 0, queued = 0, waited = 0;
		json_t *listed, *sum;

		simulate(seed, jobs);
		listed = WAKELINE_JSON("requests");
		ASSERT_EQ(REQUESTS, j_len(listed, "requests"));
		for (u32 i = 0; i < REQUESTS; i++) {
			const struct job *job = &jobs[i];
			json_t *request =
				j_find(listed, "requests", "peer", strf("10.0.0.1:%u", 40001 + i));
			s64 wait = job->start - job->arrival;
			json_t *path;

			ASSERT_EQ(US(job->arrival), j_int(request, "start_ns"));
			ASSERT_EQ(US(job->end), j_int(request, "end_ns"));
			ASSERT_GE(US(EDGE_US), llabs(j_int(request, "queued_ns") - (s64)US(wait)))
			TH_LOG("seed %u, request %u", seed, i);
			total += job->end - job->arrival;
			queued += j_int(request, "queued_ns");
			waited += !!wait;
			if (i % 6)
				continue;
			path = path_of_request_from(1 + i);
			EXPECT_EQ(j_int(request, "queued_ns"), j_int(path, "queued_ns"));
			EXPECT_EQ(job->end - job->start - 25, path_us(path, "timer", false));
			EXPECT_EQ(0, j_int(path, "by_state.blocked") +
					     j_int(path, "by_state.unknown"));
		}
		sum = WAKELINE_JSON("path", "--requests");
		EXPECT_LT(5, waited);
		EXPECT_EQ(US(total), j_int(sum, "wall_ns"));
		EXPECT_EQ(queued, j_int(sum, "queued_ns"));
	}
}

TEST_HARNESS_MAIN
