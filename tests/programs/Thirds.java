import java.io.File;
import java.io.PrintWriter;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;

/** Spends twice as long in heavy() as in light(). Usage: Thirds MILLISECONDS-OF-CPU-TIME */
public class Thirds {
	static long sum = 1;

	static long mix(long value, int round) {
		return (value ^ round) * 6364136223846793005L + (value >>> 29);
	}

	static void heavy() {
		for (int i = 0; i < 20000; i++)
			sum = mix(sum, i);
	}

	static void light() {
		for (int i = 0; i < 10000; i++)
			sum = mix(sum, i);
	}

	static void middle() {
		heavy();
		light();
	}

	static void outer() {
		for (int i = 0; i < 200; i++)
			middle();
	}

	public static void main(String[] args) throws Exception {
		ThreadMXBean threads = ManagementFactory.getThreadMXBean();
		try (PrintWriter file = new PrintWriter("pid")) {
			file.println(new File("/proc/self").getCanonicalFile().getName());
		}
		long end = threads.getCurrentThreadCpuTime() + Long.parseLong(args[0]) * 1000000;
		while (threads.getCurrentThreadCpuTime() < end)
			outer();
	}
}
