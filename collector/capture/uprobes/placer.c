// SPDX-License-Identifier: GPL-2.0-only
#include "capture/uprobes/placer.h"

#include "capture/uprobes/copy_risk.h"
#include "capture/uprobes/file_users.h"

#define FILE_CHECK_NS (50 * NSEC_PER_MSEC)

struct placer {
	struct capture *capture;
	struct chosen *chosen;
	struct copy_risk *copy_risk;
	struct placements *placements;
	GThread *dismantler;
	u64 files_checked_at;
	u64 missed_seen;
	bool has_told_of_forks;
	bool has_told_of_missed;
	int has_finished; /* the recording has, but the probes are still in */
	int is_closing;

	GMutex backend_lock; /* held while breakpoints change; taken first */
	GMutex state_lock; /* for these two */
	GThreadPool *worker;
	GArray *escaped;
};

struct job {
	enum {
		JOB_UPDATE, /* does whatever the placement is waiting for */
		JOB_ADMIT, /* a chosen process that may lack probes */
		JOB_NARROW, /* the request's file, or any that has got another user */
		JOB_ANSWER, /* says that those before it are done */
	} kind;
	struct placement *placement;
	struct arrival arrival;
	bool at_ptracer;
	bool at_gate;
	struct gate_request request;
	GAsyncQueue *answers;
};

static void queue_job(struct placer *placer, struct job job)
{
	LOCKED(&placer->state_lock);

	if (placer->worker)
		g_thread_pool_push(placer->worker, g_memdup2(&job, sizeof(job)), NULL);
}

static void answer(GAsyncQueue *answers)
{
	g_async_queue_push(answers, answers);
	g_async_queue_unref(answers);
}

static void run_job(void *pointer, void *context)
{
	g_autofree struct job *job = pointer;
	struct placer *placer = context;
	LOCKED(&placer->backend_lock);
	struct stat status;
	const struct stat *file = job->at_gate && !fstat(job->request.fd, &status) ? &status : NULL;
	bool has_finished = g_atomic_int_get(&placer->has_finished);
	/* While probes are in, the gate keeps copied code from processes that it would kill. */
	bool is_closing = g_atomic_int_get(&placer->is_closing) || (has_finished && !job->at_gate);

	if (job->kind == JOB_ANSWER)
		answer(job->answers);
	else if (job->kind == JOB_NARROW)
		placements_narrow(placer->placements, file);
	else if (job->arrival.since && has_finished)
		placements_count_missed(placer->placements, &job->arrival);
	else if (job->kind == JOB_ADMIT && !is_closing)
		placements_admit(placer->placements, &job->arrival, file);
	else if (!is_closing)
		placement_update(job->placement);
	if (job->at_gate)
		gate_release(placements_gate(placer->placements), &job->request);
	if (job->at_ptracer)
		ptracer_release(placements_ptracer(placer->placements), job->arrival.pid);
}

static bool file_opened(void *context, const struct gate_request *request)
{
	struct placer *placer = context;
	struct job job = { .arrival.pid = request->pid, .at_gate = true, .request = *request };
	struct stat file;

	if (fstat(request->fd, &file))
		return false;
	if (is_awaited_launch(placer->capture, request))
		chosen_add(placer->chosen, request->pid);
	job.kind = is_chosen(placer->chosen, request->pid) ? JOB_ADMIT : JOB_NARROW;
	if (!placements_must_hold(placer->placements, &file, job.kind == JOB_ADMIT))
		return false;
	queue_job(placer, job);
	return true;
}

static void child_forked(void *placer, u32 pid)
{
	queue_job(placer, (struct job){ JOB_ADMIT, .arrival = { pid, .is_fork = true },
					.at_ptracer = true });
}

static void copy_repaired(void *context, u32 pid, u32 site)
{
	struct placer *placer = context;
	LOCKED(&placer->state_lock);

	if (!placer->escaped)
		placer->escaped = g_array_new(FALSE, FALSE, sizeof(struct escaped_site));
	g_array_append_vals(placer->escaped, &(struct escaped_site){ pid, site }, 1);
}

int placer_add(struct placer *placer, const struct uprobe_set_config *config, u32 first_id,
	       u32 launching, struct placement **result)
{
	bool needs_ptrace;
	int err = copy_risk_assess(placer->copy_risk, config, &needs_ptrace);

	if (launching)
		chosen_add(placer->chosen, launching);
	*result = placements_add(placer->placements, config, first_id, launching, needs_ptrace);
	if (err)
		return err;
	if (config->in_background) {
		queue_job(placer, (struct job){ JOB_UPDATE, *result });
		return 0;
	}
	g_mutex_lock(&placer->backend_lock);
	err = placement_attach(*result);
	g_mutex_unlock(&placer->backend_lock);
	return err;
}

void placer_remove(struct placer *placer, struct placement *placement, const u32 *sites, u32 count)
{
	placement_remove(placement, sites, count);
	queue_job(placer, (struct job){ JOB_UPDATE, placement });
}

void placer_detach(struct placer *placer, struct placement *placement)
{
	placement_detach(placement);
	queue_job(placer, (struct job){ JOB_UPDATE, placement });
}

void placer_process(struct placer *placer, u32 pid, enum process_change change)
{
	struct arrival arrival = { pid, change == PROCESS_FORKED };

	if (change == PROCESS_EXITED) {
		chosen_remove(placer->chosen, pid);
	} else if (chosen_add(placer->chosen, pid) &&
		   placements_await_processes(placer->placements)) {
		arrival.since = drain_time(placer->capture->drain) ?: monotonic_ns();
		queue_job(placer, (struct job){ JOB_ADMIT, .arrival = arrival });
	}
}

void placer_admit(struct placer *placer, u32 pid)
{
	LOCKED(&placer->backend_lock);

	chosen_add(placer->chosen, pid);
	if (placer->capture->launch_glob)
		placements_admit(placer->placements, &(struct arrival){ pid }, NULL);
}

/* At once, so that a snapshot has the note too. */
static void tell_missed_children(struct placer *placer)
{
	const struct ptracer *ptracer = placements_ptracer(placer->placements);

	if (placer->has_told_of_missed || !ptracer || !ptracer_missed_a_child(ptracer))
		return;
	placer->has_told_of_missed = true;
	capture_note(
		placer->capture,
		"for a while new processes did not wait for their probes, so calls may be missing: the collector or wl-ptracer was stopped, stalled or killed");
}

void placer_tick(struct placer *placer, u64 now)
{
	const struct gate *gate = placements_gate(placer->placements);
	g_autoptr(GPtrArray) written = NULL;

	if (now - placer->files_checked_at < FILE_CHECK_NS)
		return;
	placer->files_checked_at = now;
	written = placements_detach_written(placer->placements);
	for (guint i = 0; i < written->len; i++)
		queue_job(placer, (struct job){ JOB_UPDATE, written->pdata[i] });
	if (placements_ptracer(placer->placements) && !copy_risk_was_found(placer->copy_risk) &&
	    !placer->has_told_of_forks) {
		placer->has_told_of_forks = true;
		capture_inform(
			placer->capture,
			"forks are followed with ptrace, so that no child misses its probes; with tracefs mounted that is not needed");
	}
	tell_missed_children(placer);
	if (gate && gate_missed(gate) != placer->missed_seen) {
		placer->missed_seen = gate_missed(gate);
		queue_job(placer, (struct job){ JOB_NARROW });
	}
}

GArray *placer_take_escaped(struct placer *placer)
{
	LOCKED(&placer->state_lock);

	return g_steal_pointer(&placer->escaped);
}

static void count_waiting_arrivals(struct placer *placer)
{
	g_autoptr(GAsyncQueue) answers = g_async_queue_new();

	queue_job(placer, (struct job){ JOB_ANSWER, .answers = g_async_queue_ref(answers) });
	g_async_queue_pop(answers);
}

void placer_finish(struct placer *placer)
{
	const struct gate *gate = placements_gate(placer->placements);
	struct ptracer *ptracer = placements_ptracer(placer->placements);
	u64 ended_at = monotonic_ns();

	g_atomic_int_set(&placer->has_finished, true);
	if (ptracer)
		ptracer_catch_up(ptracer);
	tell_missed_children(placer);
	if (placements_await_processes(placer->placements))
		count_waiting_arrivals(placer);
	placements_note_gaps(placer->placements, ended_at);
	if (gate && gate_missed(gate))
		capture_note(
			placer->capture,
			"a probed file was opened while the collector was stopped, stalled or out of descriptors; that was not held up, so calls may be missing");
}

static void *dismantle(void *context)
{
	struct placer *placer = context;
	GThreadPool *worker;

	g_atomic_int_set(&placer->is_closing, true);
	g_mutex_lock(&placer->state_lock);
	worker = g_steal_pointer(&placer->worker);
	g_mutex_unlock(&placer->state_lock);
	g_thread_pool_free(worker, FALSE, TRUE);
	placements_take_out(placer->placements);
	return NULL;
}

void placer_take_out(struct placer *placer)
{
	placer->dismantler = g_thread_new("dismantle", dismantle, placer);
}

struct placer *placer_create(struct capture *capture, bool may_ptrace)
{
	struct placer *placer = g_new0(struct placer, 1);

	placer->capture = capture;
	placer->chosen = chosen_create(capture);
	placer->copy_risk = copy_risk_create(capture, may_ptrace);
	placer->placements = placements_create(
		&(struct placements_config){ capture,
					     placer->chosen,
					     may_ptrace,
					     file_opened,
					     { child_forked, copy_repaired, placer } });
	placer->worker = g_thread_pool_new(run_job, placer, 1, FALSE, NULL);
	return placer;
}

void placer_destroy(struct placer *placer)
{
	if (!placer)
		return;
	if (placer->dismantler)
		g_thread_join(placer->dismantler);
	else
		dismantle(placer);
	g_clear_pointer(&placer->escaped, g_array_unref);
	placements_destroy(placer->placements);
	copy_risk_destroy(placer->copy_risk);
	chosen_destroy(placer->chosen);
	g_free(placer);
}
