// SPDX-License-Identifier: GPL-2.0-only
// The server's answers, as far as the page uses them. Only the type checker reads this file.

export interface Status {
	title: string;
	loaded: boolean;
	progress: number;
	start_ns: number;
	end_ns: number;
	read_ns: number;
	start_realtime_ms: number;
	events: number;
	lost: number;
	missed_switches: number;
	complete: boolean;
	groups: Record<string, number>;
	notes: string[];
	hosts: { name: string | null; kernel: string | null; cpus: number }[];
}

export interface Thread {
	index: number;
	process: number;
	tid: number;
	comm: string;
	kernel: boolean;
	idle: boolean;
	rows: number;
	syscalls: boolean;
	heap: boolean;
}

export interface Process {
	index: number;
	host: number;
	pid: number;
	parent_pid: number;
	parent: number;
	command: string;
}

export interface Overview extends Status {
	losses: { start_ns: number; end_ns: number; count: number; cause: string }[];
	threads: Thread[];
	processes: Process[];
	meters: { host: number; name: string; is_disk: boolean }[];
}

/** api_lanes.c explains these arrays. */
export interface Lane {
	slices?: number[];
	mixes?: number[];
	values?: number[];
}

export interface Picture {
	from_ns: number;
	to_ns: number;
	columns: number;
	lanes: Record<string, Lane>;
	names: string[];
}

export interface Detail {
	title: string;
	start_ns: number;
	end_ns: number;
	thread?: number;
	function?: string;
	times?: Record<string, number>;
	waker?: number;
	woken_ns?: number;
	facts: Record<string, string>;
}

export interface PathAnswer {
	title?: string;
	thread: number;
	tid: number;
	comm: string;
	start_ns: number;
	end_ns: number;
	of_reply: boolean;
	wall_ns: number;
	nr_segments: number;
	inferred_links: number;
	deadline?: { text: string };
	by_state: Record<string, number>;
	by_thread: { tid: number; comm: string; host: string; command_line: string; ns: number }[];
	summary: { state: string; ns: number; text: string; notes: string[]; inferred: boolean }[];
	unrecorded: { pid: number; ns: number }[];
	flame: FlameBox[];
	threads: number[];
}

export interface ThreadsAnswer {
	nr_threads: number;
	threads: {
		tid: number;
		comm: string;
		command_line: string;
		running_ns: number;
		runnable_ns: number;
		blocked_ns: number;
		unknown_ns: number;
		blocked_by: Record<string, number>;
	}[];
}

export interface Summary extends ThreadsAnswer {
	command?: string;
	exit_status?: number;
	signal?: number;
	path?: PathAnswer;
}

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

export interface FlameBox {
	name: string;
	kind: number;
	depth: number;
	offset: number;
	total: number;
	self: number;
}

export type FlameAnswer = Record<string, FlameBox[]>;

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
