// SPDX-License-Identifier: GPL-2.0-only

import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.ArrayList;
import java.util.List;

/** usage: Frames shares|brief|collect|safepoints. It begins and ends when its input has a line. */
public final class Frames {
	private static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();
	private static final List<int[]> LIVE = new ArrayList<>();
	private static long sink;

	private Frames() {}

	private static void light() {
		for (int i = 0; i < 1_000_000; i++) {
			sink = sink * 31 + i;
		}
	}

	private static void heavy() {
		for (int i = 0; i < 3_000_000; i++) {
			sink = sink * 33 + i;
		}
	}

	private static void shares(long ns) {
		long light = 0;
		long heavy = 0;
		while (light + heavy < ns) {
			long start = THREADS.getCurrentThreadCpuTime();
			light();
			long middle = THREADS.getCurrentThreadCpuTime();
			heavy();
			light += middle - start;
			heavy += THREADS.getCurrentThreadCpuTime() - middle;
		}
		System.out.println("Frames.light=" + light + " Frames.heavy=" + heavy);
	}

	public static void main(String[] arguments) throws Exception {
		for (int i = 0; arguments[0].equals("collect") && i < 500_000; i++) {
			LIVE.add(new int[2]);
		}
		System.out.println("ready");
		System.in.read();
		switch (arguments[0]) {
		case "shares" -> shares(5_000_000_000L);
		case "brief" -> shares(200_000_000);
		case "collect" -> {
			for (int i = 0; i < 5; i++) {
				System.gc();
			}
		}
		default -> {
			for (int i = 0; i < 50; i++) {
				THREADS.dumpAllThreads(true, true);
			}
		}
		}
		System.out.println("done");
		System.in.read();
	}
}
