package fogstorm.plan;

import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import org.apache.storm.Thrift;
import org.apache.storm.generated.GlobalStreamId;
import org.apache.storm.generated.Grouping;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.task.IBolt;
import org.apache.storm.task.OutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.utils.Utils;
import org.slf4j.LoggerFactory;

/**
 * Tells its worker's {@link View} which devices are silent. It has a task in each worker, and those ping
 * each other over the connections that the job's tuples take, so an answer proves that path both ways.
 * When Nimbus moves a dead device's executors, its task goes too and answers for it, so the shares follow them.
 */
public final class Watch implements IBolt {
    /** The name of the bolt, and of its stream. */
    static final String NAME = "$fogstorm-watch";

    private static final long serialVersionUID = 1;
    /** The topology setting for the seconds without an answer after which a device is silent. */
    private static final String TIMEOUT = "fogstorm.failover.timeout.secs";

    private final long timeoutNanos;
    /** The other workers and their devices, by the id of their watch task. */
    private transient Map<Integer, Peer> peers;
    private transient Map<Integer, String> devices;
    private transient View view;
    private transient Thread pinger;

    private Watch(long timeoutNanos) {
        this.timeoutNanos = timeoutNanos;
    }

    /**
     * Adds the watch to a topology, and returns the devices of each bolt that it added. That is one bolt, unless some
     * devices are apart: a worker starts only once it has connected to every task of each bolt that it sends to.
     */
    static Map<String, List<String>> add(StormTopology topology, Map<String, Object> topologyConf, Failover failover,
                                         List<String> workers) {
        double seconds = Json.number(topologyConf.getOrDefault(TIMEOUT, 2), TIMEOUT);
        if (seconds < 1) {
            throw new IllegalArgumentException(TIMEOUT + " must be a number of seconds, at least 1");
        }
        Map<String, List<String>> bolts = new TreeMap<>();
        workers.stream().collect(Collectors.groupingBy(device -> failover.reach(device, workers), LinkedHashMap::new, Collectors.toList()))
            .values().forEach(alike -> bolts.put(bolts.isEmpty() ? NAME : NAME + "-" + (bolts.size() + 1), alike));
        bolts.forEach((name, alike) -> {
            Map<GlobalStreamId, Grouping> inputs = new HashMap<>();
            bolts.forEach((sender, others) -> {
                if (!failover.reach(alike.get(0), others).isEmpty()) {
                    inputs.put(new GlobalStreamId(sender, NAME), Thrift.prepareDirectGrouping());
                }
            });
            topology.put_to_bolts(name, Thrift.prepareSerializedBoltDetails(inputs, new Watch((long) (seconds * 1e9)),
                new HashMap<>(Map.of(NAME, Thrift.directOutputFields(List.of("sent", "echo", "held")))), alike.size(), new HashMap<>()));
        });
        return bolts;
    }

    @Override
    public void prepare(Map<String, Object> conf, TopologyContext context, OutputCollector collector) {
        view = View.of(conf);
        peers = new HashMap<>();
        devices = new HashMap<>();
        for (GlobalStreamId source : context.getThisSources().keySet()) {
            List<Integer> tasks = context.getComponentTasks(source.get_componentId()).stream().sorted().collect(Collectors.toList());
            for (int task : tasks) {
                if (task != context.getThisTaskId()) {
                    peers.put(task, new Peer(timeoutNanos, System.nanoTime()));
                    devices.put(task, Layout.of(conf).device(source.get_componentId(), tasks.indexOf(task)));
                }
            }
        }
        pinger = new Thread(() -> ping(context.getThisTaskId(), collector), "fogstorm-watch");
        pinger.setDaemon(true);
        pinger.start();
    }

    /** Only this thread emits, so it needs no lock. */
    private void ping(int self, OutputCollector collector) {
        try {
            while (true) {
                Set<String> silent = new TreeSet<>();
                peers.forEach((task, peer) -> {
                    collector.emitDirect(task, NAME, peer.beat(System.nanoTime()));
                    if (peer.isSilent()) {
                        silent.add(devices.get(task));
                    }
                });
                view.setSilent(self, silent);
                collector.flush(); // where Storm batches, it flushes only what its own threads emit
                TimeUnit.NANOSECONDS.sleep(Peer.BEAT);
            }
        } catch (InterruptedException e) {
            LoggerFactory.getLogger(Watch.class).debug("The watch ends with its worker");
        } catch (RuntimeException e) {
            if (!Utils.exceptionCauseIsInstanceOf(InterruptedException.class, e)) {
                throw e;
            }
        }
    }

    @Override
    public void execute(Tuple tuple) {
        if (tuple.getSourceStreamId().equals(NAME)) { // and not a tick that the topology asks for
            peers.get(tuple.getSourceTask()).hear(tuple.getLong(0), tuple.getLong(1), tuple.getLong(2), System.nanoTime());
        }
    }

    @Override
    public void cleanup() {
        if (pinger != null) {
            pinger.interrupt();
            view.close();
        }
    }
}
