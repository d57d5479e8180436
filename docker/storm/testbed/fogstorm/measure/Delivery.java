package fogstorm.measure;

import java.io.DataOutputStream;
import java.io.IOException;
import java.net.Socket;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import org.slf4j.LoggerFactory;

/**
 * Carries a sink's results to the agent of a device. It sends on a thread of its own, as Storm does
 * between workers, so that the wait for a slow link counts as the link's and not as the sink's.
 */
final class Delivery {
    /** As many results may wait here as Storm's queues hold. Beyond that the sink blocks. */
    private static final int QUEUE_LENGTH = 32768;

    private record Result(Trace trace, byte[] body) {
    }

    private final BlockingQueue<Result> queue = new LinkedBlockingQueue<>(QUEUE_LENGTH);
    private final Socket socket;
    private final Thread sender;

    Delivery(String host) throws IOException {
        socket = Agent.RESULTS.connect(host);
        sender = new Thread(this::sendAll, "delivery-" + host);
        sender.start();
    }

    void add(Trace trace, byte[] body) {
        try {
            queue.put(new Result(trace, body));
        } catch (InterruptedException e) { // the worker is stopping
            throw new IllegalStateException(e);
        }
    }

    void close() throws IOException {
        sender.interrupt();
        socket.close();
    }

    /** Ends with the trial. Should the connection break sooner, the results not sent count as lost. */
    private void sendAll() {
        try {
            DataOutputStream out = Agent.output(socket);
            while (true) {
                Result result = queue.take();
                Pace.block(result.trace().sent() - Clock.now()); // In slow motion, the sink may have had a lead.
                out.writeLong(result.trace().reading());
                out.writeLong(result.trace().parent());
                out.writeLong(result.trace().sent());
                out.writeInt(result.body().length);
                out.write(result.body());
                out.flush();
            }
        } catch (IOException | InterruptedException e) {
            LoggerFactory.getLogger(Delivery.class).debug("The delivery to {} has ended", socket, e);
        }
    }
}
