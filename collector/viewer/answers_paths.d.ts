// SPDX-License-Identifier: GPL-2.0-only
// The server's answers about paths and requests. See answers.d.ts.

import { FlameBox } from './answers_flame.js';
import { ThreadsAnswer } from './answers_threads.js';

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

export interface Summary extends ThreadsAnswer {
	command?: string;
	exit_status?: number;
	signal?: number;
	path?: PathAnswer;
}
