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
	buckets: { from_ns: number; below_ns: number; count: number }[];
}

export interface FunctionsAnswer {
	nr_functions: number;
	functions: FunctionRow[];
	histograms: Histogram[];
}

export interface CallsAnswer {
	count: number;
	calls: { thread: number; row: number; start_ns: number; end_ns: number; cpu_ns: number }[];
}

export interface SyscallsAnswer {
	syscalls: {
		name: string;
		calls: number;
		errors: number;
		wall_ns: number;
		latency: { p50_ns: number; max_ns: number };
	}[];
	nr_failures: number;
	failures: {
		name: string;
		error: string;
		object: string;
		count: number;
		last_ns: number;
		comm: string;
		pid: number;
		routine: boolean;
	}[];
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
	history: number[];
	leak_history: number[];
	nr_stacks: number;
	stacks: {
		live_bytes: number;
		live_count: number;
		verdict: string;
		bytes_per_second: number;
		frames: string[];
	}[];
	threads: { tid: number; comm: string; live_bytes: number; peak_bytes: number; history: number[] }[];
}

export interface EventsAnswer {
	more: boolean;
	events: { time_ns: number; cpu: number; tid: number; comm: string; event: string; details: string }[];
}
