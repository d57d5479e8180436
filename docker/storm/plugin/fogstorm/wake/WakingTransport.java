package fogstorm.wake;

import java.lang.reflect.Field;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.apache.storm.daemon.worker.WorkerState;
import org.apache.storm.messaging.IConnection;
import org.apache.storm.messaging.IConnectionCallback;
import org.apache.storm.messaging.netty.Context;
import org.apache.storm.utils.JCQueue;
import org.slf4j.LoggerFactory;

/**
 * Storm's Netty transport, unchanged. A worker binds it after making its receive queues and before using them,
 * which is the one moment at which a plug-in can start to watch those.
 */
public class WakingTransport extends Context {
    /** The watched queues, by the end of the name of their executor's thread, such as "-executor[3, 3]". */
    private static volatile Map<String, Arrivals> watched = Map.of();

    /** Returns null if the thread's queue is not watched. */
    static Arrivals arrivalsOf(Thread executor) {
        String name = executor.getName();
        return watched.get(name.substring(Math.max(0, name.lastIndexOf("-executor["))));
    }

    @Override
    public IConnection bind(String topologyId, int port, IConnectionCallback receiver, Supplier<Object> greeting) {
        Map<String, Arrivals> all = new HashMap<>();
        try {
            for (Map.Entry<List<Long>, JCQueue> executor : workerOf(greeting).getExecutorReceiveQueueMap().entrySet()) {
                all.put("-executor" + executor.getKey(), Arrivals.at(executor.getValue()));
            }
        } catch (ReflectiveOperationException | RuntimeException | LinkageError e) {
            LoggerFactory.getLogger(WakingTransport.class).warn("This Storm's queues cannot be watched", e);
        }
        watched = all;
        return super.bind(topologyId, port, receiver, greeting);
    }

    /** The greeting is a lambda that holds the worker which made it. */
    private static WorkerState workerOf(Supplier<Object> greeting) throws ReflectiveOperationException {
        for (Field field : greeting.getClass().getDeclaredFields()) {
            if (field.getType() == WorkerState.class) {
                field.setAccessible(true);
                return (WorkerState) field.get(greeting);
            }
        }
        throw new NoSuchFieldException("no WorkerState in " + greeting.getClass());
    }
}
