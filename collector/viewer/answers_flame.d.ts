// SPDX-License-Identifier: GPL-2.0-only
// The server's answers about flame graphs. See answers.d.ts.

export interface FlameName {
	/** It ends in "…" if it was cut. */
	name: string;
	/** A long name without its arguments. */
	label?: string;
}

/** Each comes before those that it holds. */
export interface FlameBox extends FlameName {
	kind: number;
	depth: number;
	offset: number;
	total: number;
	self: number;
	samples?: number;
	/** Its narrow descendants: for each an index into names, kind, depth, total, self, samples. */
	narrow?: number[];
	/** Only the root has these two. */
	names?: FlameName[];
	telling_samples?: number;
}

export interface FlameAnswer {
	wall: FlameBox[];
	cpu: FlameBox[];
	off_cpu: FlameBox[];
	/** The sleeps of idle threads, which wall and off_cpu leave out. */
	idle: FlameBox[];
	idle_threads: number;
	/** CPU time by sampled stack, where the others are by timed call. */
	sampled?: FlameBox[];
}
