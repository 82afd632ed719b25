// SPDX-License-Identifier: GPL-2.0-only
// http2.cjs serve|fetch http|https PORT
//
// The server waits N ms for /wait/N, keeps its loop busy for as long for /block/N, and sends
// /large in parts. For each line of input, 'DELAY_MS PATH ...', the client sends those requests on
// its one connection, and prints 'GET PATH|FROM|TO', in seconds, for each and then 'done=ROUND'.
const fs = require('fs');
const http2 = require('http2');
const readline = require('readline');
const { setTimeout: sleep } = require('timers/promises');

const [role, scheme, port] = process.argv.slice(2);

async function answer(request, reply) {
	const [, step, ms] = request.url.split(/[/?]/);

	if (step === 'block') Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, +ms);
	if (step === 'wait') await sleep(+ms);
	for (let i = 0; step === 'large' && i < 4; i++) {
		reply.write(Buffer.alloc(200000, 'x'));
		await sleep(100);
	}
	reply.end('ok');
}

async function ask(session, delay, path) {
	await sleep(delay);
	const from = performance.now();
	const stream = session.request({ ':path': path, cookie: process.env.SECRET });

	await new Promise((resolve) => stream.resume().on('end', resolve));
	const label = path.replace(/\?.*/, '').replace(/\/\d+/, '/:id');
	console.log(`GET ${label}|${from / 1000}|${performance.now() / 1000}`);
}

async function fetchAll() {
	const session = http2.connect(`${scheme}://127.0.0.1:${port}`, { rejectUnauthorized: false });
	let round = 0;

	for await (const line of readline.createInterface({ input: process.stdin })) {
		const pairs = [...line.matchAll(/(\d+) (\S+)/g)];

		await Promise.all(pairs.map(([, delay, path]) => ask(session, +delay, path)));
		console.log(`done=${++round}`);
	}
	session.close();
}

if (role === 'fetch') {
	fetchAll();
} else {
	const pem = scheme === 'https' && fs.readFileSync('key.pem');
	const server = pem
		? http2.createSecureServer({ key: pem, cert: pem }, answer)
		: http2.createServer(answer);

	server.listen(+port, '127.0.0.1', () => console.log('listening'));
}
