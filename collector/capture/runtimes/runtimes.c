// SPDX-License-Identifier: GPL-2.0-only
/*
 * The feature: it finds the runtimes in processes, as their files are mapped, and does what each
 * needs. Nobody has asked for any of it, so nothing here fails a recording; what cannot be had
 * gets one note.
 *
 *	Python, Go	the back end is told where to read
 *	the JVM, V8	their pauses are watched, and their perf maps are read
 */
#include "capture/runtimes/runtimes.h"

#include <sys/timerfd.h>

#include "capture/feature.h"
#include "capture/runtimes/jvm.h"
#include "capture/runtimes/programs.h"
#include "capture/runtimes/recognise.h"

/* While a runtime is expected to appear, the collector looks for it this often. */
#define HURRIED_TICK (4 * NSEC_PER_MSEC)
#define LIBRARIES_LOAD_WITHIN (200 * NSEC_PER_MSEC)
#define JVM_MOSTLY_STARTS_WITHIN NSEC_PER_SEC
#define JVM_STARTS_WITHIN (60 * NSEC_PER_SEC)
#define LAST_JCMD_PATIENCE (20 * NSEC_PER_SEC)

#define NO_MAP_FROM_JCMD \
	"Java frames have no names: jcmd needs JDK 17, and no -XX:+DisableAttachMechanism"

/* One runtime in one process. */
struct instance {
	u32 pid;
	struct runtime_file *file; /* NULL: the process's files have been searched for runtimes */
	struct image *image;
	u64 bias;
	u64 met_at;
	u64 started_as; /* the program_key(), which tells one run of a file from the next */
	bool is_chosen; /* by name, and not only by -a */
	bool has_run_jit;
	struct wl_program program; /* its key is 0 unless the back end has it */

	bool has_started; /* the rest is the JVM's */
	bool keeps_frame_pointer;
	bool writes_map_at_exit;
	bool refuses_jcmd;
	struct jcmd jcmd;
	u32 left_unnamed; /* by the last jcmd */
};

struct runtimes {
	bool runs_jcmd;
	bool ignores_pauses;

	struct capture *capture;
	struct mappings *mappings;
	GHashTable *files; /* by image */
	GHashTable *instances; /* by instance_key() */
	GPtrArray *jvms; /* some of those */
	GHashTable *notes;
	struct program_table *programs;
	struct python_frames *python;
	int timer_fd;
	u64 hurry_until;
};

static const struct feature runtimes_feature;

struct runtimes *capture_runtimes(struct capture *capture)
{
	return capture_state(capture, &runtimes_feature);
}

static void *instance_key(u32 pid, enum wl_runtime runtime)
{
	return INT_KEY((u64)pid * WL_NR_RUNTIMES + runtime);
}

static struct instance *instance_of(const struct runtimes *runtimes, u32 pid,
				    enum wl_runtime runtime)
{
	return g_hash_table_lookup(runtimes->instances, instance_key(pid, runtime));
}

static void instance_destroy(void *instance)
{
	jcmd_stop(&((struct instance *)instance)->jcmd);
	g_free(instance);
}

/* Takes over the text. */
static void note_once(struct runtimes *runtimes, char *text)
{
	if (g_hash_table_add(runtimes->notes, text))
		capture_note(runtimes->capture, "%s", text);
}

static void hurry(struct runtimes *runtimes, u64 ns)
{
	runtimes->hurry_until = MAX(runtimes->hurry_until, monotonic_ns() + ns);
}

static void watch_pauses(struct runtimes *runtimes, const struct instance *instance, u32 tid)
{
	const struct runtime_file *file = instance->file;
	struct gc_sites sites = { file->gc.begin + instance->bias, file->gc.end + instance->bias };
	struct capture *capture = runtimes->capture;
	const char *obstacle = file->obstacle;
	int err;

	if (runtimes->ignores_pauses || !instance->is_chosen ||
	    !(capture->is_session || capture->groups & WL_GROUP_BIT(SCHED)))
		return;
	err = obstacle ? 0 : gc_watch(capture, tid, file->runtime, sites);
	if (obstacle || err)
		note_once(runtimes,
			  g_strdup_printf("the garbage collector's pauses in %s are not seen: %s",
					  image_path(instance->image), obstacle ?: failure(err)));
}

static bool read_jvm_flag(const struct instance *jvm, u64 address)
{
	return address && jvm_flag(jvm->pid, address + jvm->bias);
}

static void see_if_started(struct runtimes *runtimes, struct instance *jvm)
{
	u32 tid = jvm_vm_thread(jvm->pid);

	if (!tid)
		return;
	jvm->has_started = true;
	jvm->keeps_frame_pointer = read_jvm_flag(jvm, jvm->file->frame_pointer_flag);
	jvm->writes_map_at_exit = read_jvm_flag(jvm, jvm->file->map_at_exit_flag);
	jvm->refuses_jcmd = read_jvm_flag(jvm, jvm->file->no_attach_flag);
	watch_pauses(runtimes, jvm, tid);
}

static void tell_back_end(struct runtimes *runtimes, struct instance *instance)
{
	struct runtime_file *file = instance->file;
	struct wl_program *program = &instance->program;

	if (!runtimes->capture->config.samples)
		return;
	if (file->obstacle) {
		note_once(runtimes, g_strdup_printf("the Python frames of %s cannot be read: %s",
						    image_path(instance->image), file->obstacle));
		return;
	}
	*program = (struct wl_program){ instance->started_as, file->runtime, file->python };
	program->python.interpreters += instance->bias;
	program->python.code_type += instance->bias;
	if (program->key)
		programs_put(runtimes->programs, runtimes->capture->backend, program);
}

/* The last chance to name its generated code. */
static void drop_instance(struct runtimes *runtimes, u32 pid, enum wl_runtime runtime)
{
	struct instance *instance = instance_of(runtimes, pid, runtime);

	if (!instance)
		return;
	if (instance->has_run_jit)
		mappings_read_jit_names(runtimes->mappings, pid);
	g_ptr_array_remove_fast(runtimes->jvms, instance);
	g_hash_table_remove(runtimes->instances, instance_key(pid, runtime));
}

static struct instance *add_instance(struct runtimes *runtimes, u32 pid, enum wl_runtime runtime)
{
	struct instance *instance = g_new0(struct instance, 1);

	drop_instance(runtimes, pid, runtime);
	instance->pid = pid;
	instance->met_at = monotonic_ns();
	g_hash_table_insert(runtimes->instances, instance_key(pid, runtime), instance);
	return instance;
}

static struct runtime_file *file_of(struct runtimes *runtimes, struct image *image)
{
	struct runtime_file *file = g_hash_table_lookup(runtimes->files, image);

	if (!file) {
		file = runtime_file_create(image);
		g_hash_table_insert(runtimes->files, image, file);
	}
	return file;
}

static void take_on(struct runtimes *runtimes, u32 pid, struct image *image, u64 bias,
		    bool is_chosen)
{
	struct runtime_file *file = file_of(runtimes, image);
	struct instance *instance = add_instance(runtimes, pid, file->runtime);

	instance->file = file;
	instance->image = image;
	instance->bias = bias;
	instance->is_chosen = is_chosen;
	instance->started_as = program_key(pid);
	if (file->runtime == WL_RUNTIME_V8) {
		watch_pauses(runtimes, instance, pid);
	} else if (file->runtime == WL_RUNTIME_JVM) {
		g_ptr_array_add(runtimes->jvms, instance);
		see_if_started(runtimes, instance);
	} else {
		tell_back_end(runtimes, instance);
	}
}

void runtimes_meet(struct runtimes *runtimes, u32 pid, struct image *image, u64 bias)
{
	enum wl_runtime runtime = file_of(runtimes, image)->runtime;

	if (unlikely(runtime) && !instance_of(runtimes, pid, runtime))
		take_on(runtimes, pid, image, bias, false);
}

/* This runs ahead of the events, so it may come before the exec that it follows from. */
static void on_mapped(void *context, u32 pid, const struct mapping *mapping)
{
	struct runtimes *runtimes = context;
	const struct runtime_file *file = file_of(runtimes, mapping->image);
	const struct instance *known = instance_of(runtimes, pid, file->runtime);

	if (file->loads_runtime)
		hurry(runtimes, LIBRARIES_LOAD_WITHIN);
	if (!file->runtime)
		return;
	/* V8 maps a part of its file a second time, elsewhere. */
	if (file->runtime == WL_RUNTIME_V8 &&
	    file->gc.begin + mapping->bias - mapping->start >= mapping->end - mapping->start &&
	    !file->obstacle)
		return;
	/* A file may have several parts that are code. */
	if (known && known->is_chosen && known->image == mapping->image &&
	    known->bias == mapping->bias && known->started_as == program_key(pid))
		return;
	take_on(runtimes, pid, mapping->image, mapping->bias, true);
}

static void meet_mapping(void *runtimes, u32 pid, const struct mapping *mapping)
{
	if (mapping->image)
		runtimes_meet(runtimes, pid, mapping->image, mapping->bias);
}

static void advise_on_jvm(struct runtimes *runtimes, const struct instance *jvm, bool has_map)
{
	bool is_asked = runtimes->runs_jcmd && jvm->is_chosen;
	bool has_names = has_map || jvm->writes_map_at_exit || is_asked;
	const char *advice = NULL;

	if (!has_names && !jvm->keeps_frame_pointer)
		advice = "no names and no callers: record with --jcmd, "
			 "and start java with -XX:+PreserveFramePointer";
	else if (!has_names)
		advice = "no names: record with --jcmd";
	else if (!jvm->keeps_frame_pointer)
		advice = "no callers: start java with -XX:+PreserveFramePointer";
	if (advice)
		note_once(runtimes, g_strconcat("Java frames have ", advice, NULL));
	if (has_map && !is_asked && !jvm->writes_map_at_exit)
		note_once(runtimes,
			  g_strdup("Java frames are named from an earlier perf map, which "
				   "may be out of date: record with --jcmd"));
}

bool runtimes_meet_jit(struct runtimes *runtimes, u32 pid, u64 time)
{
	struct instance *jvm, *instance;
	bool has_map;

	if (!instance_of(runtimes, pid, WL_RUNTIME_NONE)) {
		add_instance(runtimes, pid, WL_RUNTIME_NONE)->has_run_jit = true;
		mappings_for_each(runtimes->mappings, pid, time, meet_mapping, runtimes);
	}
	jvm = instance_of(runtimes, pid, WL_RUNTIME_JVM);
	instance = jvm ?: instance_of(runtimes, pid, WL_RUNTIME_V8);
	if (instance && !instance->has_run_jit) {
		instance->has_run_jit = true;
		has_map = mappings_read_jit_names(runtimes->mappings, pid).has_map;
		if (jvm)
			advise_on_jvm(runtimes, jvm, has_map);
		else if (!has_map)
			note_once(runtimes,
				  g_strdup("JavaScript frames have no names: start node with "
					   "--perf-basic-prof --interpreted-frames-native-stack"));
	}
	/* Otherwise the JVM's register may hold anything, or lead past any number of frames. */
	return !jvm || jvm->keeps_frame_pointer;
}

const struct python_stack *runtimes_python_stack(struct runtimes *runtimes,
						 const struct taken_stacks *taken)
{
	const struct instance *python = instance_of(runtimes, taken->pid, WL_RUNTIME_PYTHON);
	const struct instance *reader = python ?: instance_of(runtimes, taken->pid, WL_RUNTIME_GO);

	if (reader && reader->program.key)
		programs_keep(runtimes->programs, runtimes->capture->backend, &reader->program);
	if (taken->occasion != WL_WHILE_ASLEEP)
		return python_frames_take(runtimes->python, taken);
	return python && python->program.key ?
		       python_frames_read(runtimes->python, taken, &python->program.python) :
		       NULL;
}

u32 runtimes_python_symbol(struct runtimes *runtimes, const struct wl_python_frame *frame)
{
	return python_frames_symbol(runtimes->python, frame);
}

static void take_jcmd_result(struct runtimes *runtimes, struct instance *jvm, u64 patience)
{
	struct jit_status status;

	if (!jcmd_has_ended(&jvm->jcmd, patience))
		return;
	status = mappings_read_jit_names(runtimes->mappings, jvm->pid);
	if (status.unnamed < jvm->left_unnamed)
		jvm->left_unnamed = status.unnamed;
	if (!status.has_map && jvm_vm_thread(jvm->pid))
		note_once(runtimes, g_strdup(NO_MAP_FROM_JCMD));
}

/* At first, and then whenever code has been met that the last map lacks. */
static void ask_for_names(struct runtimes *runtimes, struct instance *jvm, u64 now)
{
	u32 unnamed;
	int err;

	if (!runtimes->runs_jcmd || !jvm->is_chosen || !jvm->has_started || jvm->jcmd.child)
		return;
	/* It would answer jcmd's knock with a dump of its threads, in its own output. */
	if (jvm->refuses_jcmd) {
		note_once(runtimes, g_strdup(NO_MAP_FROM_JCMD));
		return;
	}
	unnamed = mappings_read_jit_names(runtimes->mappings, jvm->pid).unnamed;
	if (jvm->jcmd.pause && unnamed <= jvm->left_unnamed)
		return;
	jvm->left_unnamed = unnamed;
	err = jcmd_start(&jvm->jcmd, jvm->pid, now);
	if (err)
		note_once(runtimes, g_strdup_printf("Java frames have no names: %s", failure(err)));
}

static void timer_ready(void *unused, int fd)
{
	u64 count;

	if (read(fd, &count, sizeof(count)) < 0)
		return;
}

static void runtimes_tick(void *state, struct capture *capture, u64 now)
{
	struct runtimes *runtimes = state;

	for (guint i = 0; i < runtimes->jvms->len; i++) {
		struct instance *jvm = runtimes->jvms->pdata[i];

		if (!jvm->has_started && now < jvm->met_at + JVM_STARTS_WITHIN)
			see_if_started(runtimes, jvm);
		if (!jvm->has_started && now < jvm->met_at + JVM_MOSTLY_STARTS_WITHIN)
			hurry(runtimes, HURRIED_TICK);
		take_jcmd_result(runtimes, jvm, 0);
		if (now >= jvm->jcmd.next_at)
			ask_for_names(runtimes, jvm, now);
	}
	if (now < runtimes->hurry_until)
		timerfd_settime(runtimes->timer_fd, 0,
				&(struct itimerspec){ .it_value.tv_nsec = HURRIED_TICK }, NULL);
}

static bool runtimes_event(void *state, struct capture *capture, struct event *ev)
{
	struct runtimes *runtimes = state;

	if (ev->type == WL_EV_PYTHON_SCRATCH)
		return false;
	if (ev->type == WL_EV_PYTHON_STACK || ev->type == WL_EV_PYTHON_CODE) {
		python_frames_add(runtimes->python, ev);
		return false;
	}
	/* Of a process that only -a has chosen, the first thread's end has to do for the last's. */
	if (ev->type == WL_EV_SCHED_PROCESS_EXIT &&
	    g_hash_table_contains(capture->processes, INT_KEY(ev->tid)))
		return true;
	/* Those that stacks have led to are in step with the events. */
	for (int runtime = 0; runtime < WL_NR_RUNTIMES; runtime++) {
		const struct instance *instance = instance_of(runtimes, ev->tid, runtime);

		if (instance && (!instance->is_chosen || instance->met_at < ev->time))
			drop_instance(runtimes, ev->tid, runtime);
	}
	return true;
}

static void runtimes_process(void *state, struct capture *capture, u32 pid,
			     enum process_change change)
{
	for (int runtime = 0; change == PROCESS_EXITED && runtime < WL_NR_RUNTIMES; runtime++)
		drop_instance(state, pid, runtime);
}

static int runtimes_plan(void *state, struct capture *capture)
{
	struct runtimes *runtimes = state;

	runtimes->capture = capture;
	runtimes->mappings = capture_mappings(capture);
	runtimes->files =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)runtime_file_destroy);
	runtimes->instances = g_hash_table_new_full(NULL, NULL, NULL, instance_destroy);
	runtimes->jvms = g_ptr_array_new();
	runtimes->notes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	runtimes->programs = g_new0(struct program_table, 1);
	runtimes->python = python_frames_create(runtimes->mappings);
	runtimes->timer_fd = -1;
	if (runtimes->runs_jcmd) {
		g_autofree char *path = g_find_program_in_path("jcmd");

		if (!path)
			return fail(-ENOENT, "--jcmd needs the JDK's jcmd on the PATH");
		capture_would(capture, "run '%s PID Compiler.perfmap' for each chosen JVM", path);
	}
	return 0;
}

static int runtimes_start(void *state, struct capture *capture)
{
	struct runtimes *runtimes = state;

	if (!capture->backend)
		return 0;
	runtimes->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
	if (runtimes->timer_fd < 0)
		return fail_errno("timerfd_create");
	capture_watch(capture, runtimes->timer_fd, timer_ready, NULL);
	mappings_watch(runtimes->mappings, on_mapped, runtimes);
	capture_subscribe(capture, &runtimes_feature, WL_EV_PYTHON_STACK);
	capture_subscribe(capture, &runtimes_feature, WL_EV_PYTHON_CODE);
	capture_subscribe(capture, &runtimes_feature, WL_EV_PYTHON_SCRATCH);
	capture_subscribe(capture, &runtimes_feature, WL_EV_SCHED_PROCESS_EXEC);
	capture_subscribe(capture, &runtimes_feature, WL_EV_SCHED_PROCESS_EXIT);
	return 0;
}

static int runtimes_change(void *state, struct capture *capture, const void *asked, bool enable)
{
	const struct runtimes *options = asked;

	if (options->ignores_pauses)
		return fail(-EOPNOTSUPP, "--no-gc-pauses can only be given when a session starts");
	if (options->runs_jcmd)
		((struct runtimes *)state)->runs_jcmd = enable;
	return 0;
}

static void name_last_code(void *key, void *pointer, void *runtimes)
{
	const struct instance *instance = pointer;

	if (instance->has_run_jit)
		mappings_read_jit_names(((struct runtimes *)runtimes)->mappings, instance->pid);
}

static void runtimes_finish(void *state, struct capture *capture)
{
	struct runtimes *runtimes = state;

	for (guint i = 0; i < runtimes->jvms->len; i++) {
		struct instance *jvm = runtimes->jvms->pdata[i];

		take_jcmd_result(runtimes, jvm, LAST_JCMD_PATIENCE);
		ask_for_names(runtimes, jvm, monotonic_ns());
		take_jcmd_result(runtimes, jvm, LAST_JCMD_PATIENCE);
	}
	g_hash_table_foreach(runtimes->instances, name_last_code, runtimes);
}

static void runtimes_destroy(void *state)
{
	struct runtimes *runtimes = state;

	if (!runtimes->capture)
		return;
	close_if_open(&runtimes->timer_fd);
	python_frames_destroy(runtimes->python);
	g_free(runtimes->programs);
	g_hash_table_unref(runtimes->notes);
	g_ptr_array_unref(runtimes->jvms);
	g_hash_table_unref(runtimes->instances);
	g_hash_table_unref(runtimes->files);
}

static const struct option_spec runtimes_specs[] = {
	OPTION(0, "jcmd", NULL, option_flag, struct runtimes, runs_jcmd,
	       "name Java's frames, by running 'jcmd PID Compiler.perfmap' for each chosen JVM"),
	OPTION(0, "no-gc-pauses", NULL, option_flag, struct runtimes, ignores_pauses,
	       "use no hardware breakpoints to see the JVM's and V8's pauses"),
	{},
};

static const struct feature runtimes_feature = {
	.stage = STAGE_RUNTIMES,
	.title = "Java and Node",
	.options = runtimes_specs,
	.state_size = sizeof(struct runtimes),
	.plan = runtimes_plan,
	.start = runtimes_start,
	.event = runtimes_event,
	.process = runtimes_process,
	.tick = runtimes_tick,
	.change = runtimes_change,
	.finish = runtimes_finish,
	.destroy = runtimes_destroy,
};
REGISTER_FEATURE(runtimes_feature);
