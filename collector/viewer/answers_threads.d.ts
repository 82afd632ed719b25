// SPDX-License-Identifier: GPL-2.0-only
// The server's answers about threads. See answers.d.ts.

export interface ThreadsAnswer {
	nr_threads: number;
	threads: {
		tid: number;
		comm: string;
		command_line: string;
		file?: string;
		running_ns: number;
		runnable_ns: number;
		blocked_ns: number;
		unknown_ns: number;
		blocked_by: Record<string, number>;
	}[];
}
