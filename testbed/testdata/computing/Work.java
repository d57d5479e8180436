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
     * Times each kind of work on this JVM, once that is warm. The arguments are a file, the calls a second, and the names.
     * The file gets a line for each: its name, and the mean CPU time of a call in ms, at that pace and back to back.
     */
    public static void main(String[] args) throws Exception {
        StringBuilder lines = new StringBuilder();
        for (String name : List.of(args).subList(2, args.length)) {
            Work work = new Work(name);
            work.time(8000, 0);
            lines.append(name + " " + work.time(400, 1_000_000_000 / Integer.parseInt(args[1])) + " " + work.time(2000, 0) + "\n");
        }
        Files.writeString(Path.of(args[0]), lines);
    }

    private double time(int calls, long pauseNanos) {
        ThreadMXBean threads = ManagementFactory.getThreadMXBean();
        long used = 0;
        double sum = 0;
        for (int n = 0; n < calls; n++) {
            LockSupport.parkNanos(pauseNanos);
            long before = threads.getCurrentThreadCpuTime();
            sum += run(n);
            used += threads.getCurrentThreadCpuTime() - before;
        }
        return Double.isNaN(sum) ? sum : used / 1e6 / calls;
    }
}
