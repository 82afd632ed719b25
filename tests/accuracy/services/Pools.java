// SPDX-License-Identifier: GPL-2.0-only

import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicLong;

/**
 * ../judge/truth.py defines the steps and the log.
 *
 * <pre>
 * usage: Pools PORT MODE
 *   each    a thread for each connection
 *   pool    one thread accepts; two workers read, work and reply
 *   reader  a selector accepts and reads; two workers work and reply
 * </pre>
 */
public final class Pools {
	private record Request(String steps, String key) {}

	private static final int WORKERS = 2;
	private static final int CONNECTIONS = 2;
	private static final int BALLAST = 1_500_000;
	private static final long NS_PER_MS = 1_000_000;
	private static final long PID = ProcessHandle.current().pid();
	private static final String OK = "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n";
	private static final FileOutputStream LOG = new FileOutputStream(FileDescriptor.out);
	private static final AtomicLong UNNAMED = new AtomicLong();
	private static final Object MONITOR = new Object();
	private static final ExecutorService POOL = Executors.newFixedThreadPool(WORKERS);
	private static final BlockingQueue<SocketChannel> IDLE =
		new ArrayBlockingQueue<>(CONNECTIONS, true);
	private static int[][] ballast;

	private Pools() {}

	private static long now() {
		Instant time = Instant.now();
		return time.getEpochSecond() * 1000 * NS_PER_MS + time.getNano();
	}

	private static void log(Object... words) throws IOException {
		StringBuilder line = new StringBuilder();
		for (Object word : words) {
			line.append(word).append(' ');
		}
		LOG.write(line.append('\n').toString().getBytes(StandardCharsets.US_ASCII));
	}

	private static void logWork(String key, String kind, long start, int ms) throws IOException {
		Path tid = Files.readSymbolicLink(Path.of("/proc/thread-self")).getFileName();
		log("work", key, PID, tid, kind, start, start + ms * NS_PER_MS);
	}

	private static void send(SocketChannel channel, String head) throws IOException {
		channel.write(StandardCharsets.US_ASCII.encode(head + "\r\n"));
	}

	/** Null at the end. No message here has a body, and on loopback a short head arrives whole. */
	private static String readHead(SocketChannel channel) {
		ByteBuffer buffer = ByteBuffer.allocate(1024);
		try {
			int size = channel.read(buffer);
			return size > 0 ? new String(buffer.array(), 0, size, StandardCharsets.US_ASCII) : null;
		} catch (IOException reset) {
			return null;
		}
	}

	private static Request readRequest(SocketChannel channel) {
		String head = readHead(channel);
		if (head == null) {
			return null;
		}
		String[] target = head.split(" ")[1].substring(1).split("\\?id=", 2);
		return new Request(target[0],
			target.length > 1 ? target[1] : PID + "." + UNNAMED.incrementAndGet());
	}

	private static void callPooled(int port, String steps, String key)
			throws IOException, InterruptedException {
		long asked = now();
		SocketChannel channel = IDLE.take();
		long got = now();
		if (!channel.isConnected()) {
			channel.connect(new InetSocketAddress("127.0.0.1", port));
		}
		send(channel, "GET /" + steps + "?id=" + key + " HTTP/1.1\r\nHost: upstream\r\n");
		readHead(channel);
		long released = now();
		IDLE.add(channel);
		log("turn", key, "connections@" + PID, "queue", CONNECTIONS, asked, got, released);
	}

	/** Another thread asks for a full collection, which the JVM times in whole milliseconds. */
	private static void meetCollection(String key) throws IOException, InterruptedException {
		if (ballast == null) {
			ballast = new int[BALLAST][2];
		}
		long start = now();
		long before = collectionNs();
		Future<?> collection = POOL.submit(System::gc);
		while (!collection.isDone()) {
			Thread.sleep(1);
		}
		long end = now();
		long length = collectionNs() - before;
		// Wherever in that span the pause lay, it covered this part.
		log("work", key, PID, 0, "gc", end - length + NS_PER_MS, start + length - NS_PER_MS);
	}

	private static long collectionNs() {
		return NS_PER_MS * ManagementFactory.getGarbageCollectorMXBeans().stream()
			.mapToLong(GarbageCollectorMXBean::getCollectionTime).sum();
	}

	private static void run(String steps, String key) throws IOException, InterruptedException {
		String[] parts = steps.split("/", 2);
		String[] step = parts[0].split(":");
		String rest = parts.length > 1 ? parts[1] : "";
		int number = step.length > 1 ? Integer.parseInt(step[1]) : 0;
		long start = now();

		switch (step[0]) {
		case "sleep" -> {
			Thread.sleep(number);
			logWork(key, "sleep", start, number);
			run(rest, key);
		}
		case "lock" -> {
			long got;
			long released;
			synchronized (MONITOR) {
				got = now();
				run(rest, key);
				released = now();
			}
			log("turn", key, "monitor@" + PID, "lock", 1, start, got, released);
		}
		case "collected" -> meetCollection(key);
		case "pooled" -> callPooled(number, rest, key);
		default -> { }
		}
	}

	private static void runInTurn(Request request) throws IOException, InterruptedException {
		long got = now();
		run(request.steps, request.key);
		log("turn", request.key, "workers@" + PID, "queue", WORKERS, 0, got, now());
	}

	private static Void serveConnection(SocketChannel channel) throws Exception {
		try (channel) {
			for (Request request; (request = readRequest(channel)) != null;) {
				run(request.steps, request.key);
				send(channel, OK);
			}
		}
		return null;
	}

	private static Void serveOnce(SocketChannel channel) throws Exception {
		try (channel) {
			Request request = readRequest(channel);
			if (request != null) {
				runInTurn(request);
				send(channel, OK + "Connection: close\r\n");
			}
		}
		return null;
	}

	private static void readForWorkers(SocketChannel channel) throws IOException {
		Request request = readRequest(channel);
		if (request == null) {
			channel.close();
			return;
		}
		POOL.submit(() -> {
			runInTurn(request);
			send(channel, OK);
			return null;
		});
	}

	private static void select(ServerSocketChannel listener) throws IOException {
		Selector selector = Selector.open();
		listener.configureBlocking(false).register(selector, SelectionKey.OP_ACCEPT);
		while (true) {
			selector.select();
			for (SelectionKey ready : selector.selectedKeys()) {
				if (ready.channel() instanceof SocketChannel channel) {
					readForWorkers(channel);
				} else {
					listener.accept().configureBlocking(false)
						.register(selector, SelectionKey.OP_READ);
				}
			}
			selector.selectedKeys().clear();
		}
	}

	public static void main(String[] arguments) throws IOException {
		ExecutorService threads = Executors.newCachedThreadPool();
		for (int i = 0; i < CONNECTIONS; i++) {
			IDLE.add(SocketChannel.open());
		}
		ServerSocketChannel listener = ServerSocketChannel.open()
			.bind(new InetSocketAddress("127.0.0.1", Integer.parseInt(arguments[0])));
		if (arguments[1].equals("reader")) {
			select(listener);
		}
		while (true) {
			SocketChannel channel = listener.accept();
			if (arguments[1].equals("pool")) {
				POOL.submit(() -> serveOnce(channel));
			} else {
				threads.submit(() -> serveConnection(channel));
			}
		}
	}
}
