// SPDX-License-Identifier: GPL-2.0-only
// The server's answers about paths and requests. See answers.d.ts.

import { FlameBox } from './answers_flame.js';
import { ThreadsAnswer } from './answers_threads.js';

export interface PathLine {
	state: string;
	ns: number;
	text: string;
	notes: string[];
	inferred: boolean;
	queued: boolean;
	reason: string | null;
	file?: string;
}

/** Of one path, or of many summed. */
export interface PathSum {
	wall_ns: number;
	by_state: Record<string, number>;
	summary: PathLine[];
	findings: string[];
}

export interface PathAnswer extends PathSum {
	title?: string;
	thread: number;
	tid: number;
	comm: string;
	start_ns: number;
	end_ns: number;
	of_reply: boolean;
	request?: { id: number | null; began_earlier?: boolean; unanswered?: boolean };
	nr_segments: number;
	by_thread: {
		tid: number; comm: string; host: string; command_line: string; file?: string; ns: number;
	}[];
	quality: string;
	advice: string[];
	longest_file: string | null;
	flame: FlameBox[];
	/** Indexes: of the threads of by_thread, and of each line's first. */
	threads: number[];
	line_threads: number[];
}

export interface Summary extends ThreadsAnswer {
	command?: string;
	exit_status?: number;
	signal?: number;
	service?: { leads: boolean; headline: string };
	longest_file: string | null;
	path?: PathAnswer;
}

export interface RequestGroup {
	label: string;
	name: string;
	server: string;
	queued: string;
	count: number;
	p50_ns: number;
	p90_ns: number;
	p99_ns: number;
	max_ns: number;
}

export interface ListedRequest {
	id: number;
	tid: number;
	comm: string;
	start_ns: number;
	end_ns: number;
	queued_ns: number;
	label: string;
	peer: string;
}

export interface RequestsAnswer {
	count: number;
	headline: string;
	groups: RequestGroup[];
	nr_groups: number;
	slowest: ListedRequest[];
	remarks: string[];
	/** output/path/requests.h explains this array. */
	points: number[];
}

/** It has only a title if there is nothing to contrast. */
export interface ContrastAnswer {
	title: string;
	sides?: { name: string; count: number; mean_ns: number }[];
	rows?: { first_ns: number; second_ns: number; difference: string; state: string; text: string }[];
	remarks?: string[];
	sum?: PathSum & { count: number };
}
