// SPDX-License-Identifier: GPL-2.0-only
// The server's answers about flame graphs. See answers.d.ts.

export interface FlameBox {
	name: string;
	kind: number;
	depth: number;
	offset: number;
	total: number;
	self: number;
}

export type FlameAnswer = Record<string, FlameBox[]>;
