// SPDX-License-Identifier: GPL-2.0-only
// The server's answers about functions, syscalls, the heap and events. See answers.d.ts.

export interface FunctionRow {
	name: string;
	calls: number;
	wall_ns: number;
	cpu_ns: number;
	runnable_ns: number;
	blocked_ns: number;
	unknown_ns: number;
	blocked_by: Record<string, number>;
	self_cpu_ns: number;
	p50_ns: number;
	p99_ns: number;
	max_ns: number;
	truncated: boolean;
}

export interface Histogram {
	count: number;
	buckets: { from_ns: number; below_ns: number; count: number }[];
}

export interface SampledRow {
	name: string;
	binary: string | null;
	file: string | null;
	kernel: boolean;
	self_ns: number;
	total_ns: number;
	self_samples: number;
	samples: number;
	callers: { name: string; ns: number }[];
	callees: { name: string; ns: number }[];
	lines: { file: string; line: number; ns: number }[];
}

export interface Sampled {
	cpu_ns: number;
	kernel_ns: number;
	samples: number;
	truncated_samples: number;
	too_few: boolean;
	nr_functions: number;
	functions: SampledRow[];
}

export interface FunctionsAnswer {
	/** Whether the trace has calls anywhere. */
	timed: boolean;
	nr_functions: number;
	functions: FunctionRow[];
	/** If the trace was sampled. */
	sampled?: Sampled;
}

export interface Call {
	thread: number;
	row: number;
	start_ns: number;
	end_ns: number;
	/** Within the selection. */
	wall_ns: number;
	cpu_ns: number;
	cut: boolean;
}

/** api_calls.c explains which calls count. */
export interface CallsAnswer {
	histogram: Histogram;
	nr_cut: number;
	count: number;
	calls: Call[];
	nr_earlier: number;
	earlier: Call[];
	scheduled: boolean;
}

/** The object, thread and process are those of the last failure. */
export interface FailureSum {
	object: string;
	count: number;
	nr_processes: number;
	routine: boolean;
	last_ns: number;
	thread: number;
	comm: string;
	pid: number;
}

export interface FailureGroup {
	key: string;
	name: string;
	error: string;
	all: FailureSum;
	nr_objects: number;
	objects: FailureSum[];
}

export interface SyscallsAnswer {
	syscalls: {
		name: string;
		calls: number;
		errors: number;
		wall_ns: number;
		latency: { p50_ns: number; max_ns: number };
	}[];
	nr_groups: number;
	groups: FailureGroup[];
}

export interface Location {
	binary: string | null;
	file: string | null;
	line: number;
}

export interface HeapStack {
	pid: number;
	live_bytes: number;
	live_count: number;
	truncated: boolean;
	frames: string[];
	locations: Location[];
}

export interface LeaksAnswer {
	start_ns: number;
	end_ns: number;
	incomplete: boolean;
	live_bytes: number;
	live_count: number;
	leak_history: number[];
	nr_stacks: number;
	stacks: HeapStack[];
}

export interface HeapAnswer {
	start_ns: number;
	end_ns: number;
	verdict: string;
	estimated: boolean;
	attached_late: boolean;
	untracked: { pid: number, bytes: number, growing: boolean }[];
	live_bytes: number;
	live_count: number;
	peak_bytes: number;
	change_bytes: number;
	history_step_ns: number;
	history: number[];
	leak_history: number[];
	nr_stacks: number;
	stacks: (HeapStack & { change_bytes: number; verdict: string; bytes_per_second: number })[];
	threads: { tid: number; comm: string; live_bytes: number; peak_bytes: number; history: number[] }[];
}

export interface EventsAnswer {
	more: boolean;
	events: {
		time_ns: number;
		cpu: number;
		thread: number;
		tid: number;
		comm: string;
		event: string;
		details: string;
	}[];
}
