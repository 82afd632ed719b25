// SPDX-License-Identifier: GPL-2.0-only
// usage: frames.cjs shares|collect. It begins when its input has a line.
'use strict';

const fs = require('node:fs');
const { PerformanceObserver } = require('node:perf_hooks');

let sink = 0;

function light() {
	for (let i = 0; i < 1e6; i++)
		sink = (sink * 31 + i) | 0;
}

function heavy() {
	for (let i = 0; i < 3e6; i++)
		sink = (sink * 33 + i) | 0;
}

// The time that this thread has run is the first number there.
function cpuTime() {
	process.cpuUsage();
	return parseInt(fs.readFileSync('/proc/thread-self/schedstat', 'utf8'), 10);
}

function shares() {
	const ns = { light: 0, heavy: 0 };

	while (ns.light + ns.heavy < 5e9) {
		for (const work of [light, heavy]) {
			const start = cpuTime();

			work();
			ns[work.name] += cpuTime() - start;
		}
	}
	console.log(`light=${ns.light} heavy=${ns.heavy}`);
}

function collect() {
	const live = [];
	let ms = 0;

	new PerformanceObserver((list) => {
		for (const entry of list.getEntries())
			ms += entry.duration;
	}).observe({ entryTypes: ['gc'] });
	for (let i = 0; i < 3e6; i++)
		live[i % 5e5] = { i };
	process.on('exit', () => console.log(`pause_ns=${Math.round(ms * 1e6)}`));
	setTimeout(() => {}, 100);
}

console.log('ready');
fs.readSync(0, Buffer.alloc(1));
({ shares, collect })[process.argv[2]]();
