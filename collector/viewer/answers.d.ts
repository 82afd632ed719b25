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
	/** Its number, if it is one. */
	goroutine?: number;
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
	/** That it compiled or made. */
	file?: string;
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
