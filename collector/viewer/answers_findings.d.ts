// SPDX-License-Identifier: GPL-2.0-only
// The server's answer about what a report begins with. See answers.d.ts.

export interface FailedRun {
	pid: number;
	command_line: string;
	exit_status: number;
	fatal_stacks: { tid: number; comm: string; signal: number; frames: string[] }[];
	last_failing_syscalls: { time_ns: number; tid: number; name: string; object: string; error: string }[];
}

export interface OomKill {
	pid: number;
	command_line: string;
	cgroup: string | null;
	limit_bytes?: number;
}

export interface Findings {
	oom_kills: OomKill[];
	failed_runs?: FailedRun[];
	nr_failed_runs?: number;
}
