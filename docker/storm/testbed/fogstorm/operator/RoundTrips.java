package fogstorm.operator;

import fogstorm.measure.Agent;
import fogstorm.task.Settings;
import java.io.EOFException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.channels.ClosedByInterruptException;
import java.nio.channels.SocketChannel;
import java.util.HashMap;
import java.util.Map;
import java.util.SplittableRandom;
import org.slf4j.LoggerFactory;

/**
 * Makes an instance's round trips to the services that its operator uses. It does not know their protocols, so
 * the agent on a service's device answers instead, at once and over the same links.
 */
final class RoundTrips {
    /** The size of a request, and of its answer. */
    private static final int BYTES = 100;

    /** The mean number of round trips for a tuple, by host. */
    private final Map<?, ?> uses;
    private final Map<Object, SocketChannel> channels = new HashMap<>();
    private final ByteBuffer buffer = ByteBuffer.allocateDirect(BYTES);
    private final SplittableRandom draws;

    RoundTrips(Settings settings, int task) {
        uses = settings.map("uses");
        draws = new SplittableRandom(task);
    }

    /** Blocks for those of a tuple with that time. The first tuple connects, so that an idle instance needs no link. */
    void make(long time) {
        try {
            for (Map.Entry<?, ?> use : uses.entrySet()) {
                SocketChannel channel = channelTo((String) use.getKey());
                double mean = ((Number) use.getValue()).doubleValue() * Load.paid(time);
                for (long left = (long) (mean + draws.nextDouble()); left > 0; left--) {
                    ask(channel);
                }
            }
        } catch (ClosedByInterruptException e) { // the worker is stopping
            throw new IllegalStateException(new InterruptedException());
        } catch (IOException e) {
            throw new UncheckedIOException("a service's device does not answer", e);
        }
    }

    private SocketChannel channelTo(String host) throws IOException {
        if (!channels.containsKey(host)) {
            channels.put(host, Agent.ECHO.open(host));
        }
        return channels.get(host);
    }

    private void ask(SocketChannel channel) throws IOException {
        channel.write(buffer.clear());
        for (buffer.clear(); buffer.hasRemaining();) {
            if (channel.read(buffer) < 0) {
                throw new EOFException();
            }
        }
    }

    void close() {
        for (SocketChannel channel : channels.values()) {
            try {
                channel.close();
            } catch (IOException e) {
                LoggerFactory.getLogger(RoundTrips.class).debug("{} did not close", channel, e);
            }
        }
    }
}
