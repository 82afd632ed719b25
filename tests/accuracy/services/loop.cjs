// SPDX-License-Identifier: GPL-2.0-only
// usage: UV_THREADPOOL_SIZE=1 node loop.cjs PORT http|http2
// ../judge/truth.py defines the steps and the log.
const crypto = require('node:crypto');
const { once } = require('node:events');
const fs = require('node:fs');
const http = require('node:http');
const http2 = require('node:http2');
const { setTimeout: sleep } = require('node:timers/promises');
const { promisify } = require('node:util');

const { pid } = process;
const pbkdf2 = promisify(crypto.pbkdf2);
const agents = {
	call: new http.Agent({ keepAlive: true }),
	pooled: new http.Agent({ keepAlive: true, maxSockets: 1 }),
};
let session, poolThread;
let poolFreeAt = 0;
let unnamed = 0;

// Date.now() has only milliseconds, so find the instant at which it ticks. Of several
// tries the largest offset is the one that was least delayed.
const clockOffset = Math.max(...Array.from({ length: 20 }, () => {
	const tick = Date.now() + 1;
	while (Date.now() < tick);
	return tick - performance.now();
}));
const now = () => clockOffset + performance.now();
const ns = (ms) => BigInt(Math.round(ms * 1000)) * 1000n;

function logWork(key, tid, kind, start, end) {
	fs.writeSync(1, `work ${key} ${pid} ${tid} ${kind} ${ns(start)} ${ns(end)}\n`);
}

function logTurn(key, resource, asked, got, released) {
	fs.writeSync(1, `turn ${key} ${resource}@${pid} queue 1 ${ns(asked)} ${ns(got)} ${ns(released)}\n`);
}

async function call(name, port, path, key) {
	const asked = now();
	const request = http.get({ host: '127.0.0.1', port, path, agent: agents[name] });
	let got;
	request.on('socket', () => got = now());
	const [reply] = await once(request, 'response');
	if (name === 'pooled')
		logTurn(key, 'agent', asked, got, now());
	await once(reply.resume(), 'end');
}

// The pool has one thread, so a job starts when the one before it ends. The loop hears of
// that end late, so the last quarter of what it sees is left out of the log.
async function hash(thousands, key) {
	const asked = now();
	await pbkdf2('password', 'salt', thousands * 1000, 32, 'sha512');
	const got = Math.max(asked, poolFreeAt);
	poolFreeAt = now();
	logWork(key, poolThread, 'cpu', got, got + (poolFreeAt - got) * 3 / 4);
	logTurn(key, 'libuv', asked, got, poolFreeAt);
}

async function run([step = '', ...rest], key) {
	const [name, argument] = step.split(':');
	const number = Number(argument);
	const path = `/${rest.join('/')}?id=${key}`;
	const start = now();

	switch (name) {
	case 'sleep':
		await sleep(number);
		// libuv counts whole milliseconds, so a timer can be due one early.
		logWork(key, pid, name, start, Math.min(now(), start + number - 1));
		return run(rest, key);
	case 'cpu':
		while (now() < start + number);
		logWork(key, pid, name, start, start + number);
		logTurn(key, 'loop', 0, start, start + number);
		return run(rest, key);
	case 'call':
	case 'pooled':
		return call(name, number, path, key);
	case 'http2':
		session ??= http2.connect(`http://127.0.0.1:${number}`);
		return once(session.request({ ':path': path }).resume(), 'end');
	case 'hash':
		return hash(number, key);
	}
}

async function handle(request, reply) {
	const [steps, key = `${pid}.${++unnamed}`] = request.url.slice(1).split('?id=');
	await run(steps.split('/'), key);
	reply.end();
}

async function main() {
	// libuv starts its pool for the first job.
	const before = fs.readdirSync('/proc/self/task');
	await pbkdf2('', '', 1, 1, 'sha512');
	poolThread = fs.readdirSync('/proc/self/task').find((tid) => !before.includes(tid));
	({ http, http2 })[process.argv[3]].createServer(handle).listen(process.argv[2], '127.0.0.1');
}

main();
