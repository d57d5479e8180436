import com.google.gson.JsonParser;
import java.io.Serializable;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** What a bolt computes for each tuple. Its name is "json" or "floats", a dash, and a size. */
public final class Work implements Serializable {
    private static final long serialVersionUID = 1;

    /** Keeps the compiler from leaving out what is timed. */
    private static volatile double result;

    private final String document;
    private final float[] samples;

    public Work(String name) {
        int size = Integer.parseInt(name.split("-")[1]);
        document = !name.startsWith("json") ? null : IntStream.range(0, size)
            .mapToObj(i -> "{\"sensor\": \"line-" + i + "\", \"celsius\": " + (20 + i / 7.0) + ", \"ok\": true, \"tags\": [\"a\", \"b\"]}")
            .collect(Collectors.joining(", ", "[", "]"));
        samples = new float[document == null ? size : 0];
        for (int i = 0; i < samples.length; i++) {
            samples[i] = (float) Math.sin(i);
        }
    }

    public double run(long n) {
        if (document != null) {
            return JsonParser.parseString(document).getAsJsonArray().size();
        }
        float[] out = new float[1024];
        for (float sample : samples) {
            float gain = sample * n;
            for (int i = 0; i < out.length; i++) {
                out[i] = out[i] * 0.5f + gain;
            }
        }
        return out[(int) (n % out.length)];
    }

    /**
     * Times a chain of work on this JVM, once that is warm. The arguments are a file, the tuples a second, and the names.
     * The file gets a line for each: its name, and the mean CPU time of a call in ms, at that pace and with no pause.
     */
    public static void main(String[] args) throws Exception {
        List<String> names = List.of(args).subList(2, args.length);
        List<Work> chain = names.stream().map(Work::new).toList();
        time(chain, 8000, 0);
        double[] paced = time(chain, 1000, 1_000_000_000 / Integer.parseInt(args[1]));
        double[] backToBack = time(chain, 2000, 0);
        Files.write(Path.of(args[0]), IntStream.range(0, chain.size()).mapToObj(i -> names.get(i) + " " + paced[i] + " " + backToBack[i]).toList());
    }

    private static double[] time(List<Work> chain, int tuples, long pauseNanos) {
        ThreadMXBean threads = ManagementFactory.getThreadMXBean();
        double[] millis = new double[chain.size()];
        for (int n = 0; n < tuples; n++) {
            LockSupport.parkNanos(pauseNanos);
            for (int i = 0; i < millis.length; i++) {
                long before = threads.getCurrentThreadCpuTime();
                result = chain.get(i).run(n);
                millis[i] += (threads.getCurrentThreadCpuTime() - before) / 1e6 / tuples;
            }
        }
        return millis;
    }
}
