package fogstorm.plan;

import static fogstorm.plan.Rules.want;

import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.stream.LongStream;
import org.apache.storm.Config;
import org.apache.storm.ICredentialsListener;
import org.apache.storm.generated.ComponentObject;
import org.apache.storm.generated.JavaObject;
import org.apache.storm.generated.SpoutSpec;
import org.apache.storm.spout.ISpout;
import org.apache.storm.spout.ISpoutOutputCollector;
import org.apache.storm.spout.SpoutOutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.testing.TestWordSpout;
import org.apache.storm.utils.TupleUtils;
import org.apache.storm.utils.Utils;

/** Checks that a spout's trees go to the ackers of its own device. That Storm's own collector obeys is tested on a cluster. */
public final class Acks {
    private static final List<String> CALLS = new ArrayList<>();

    /** Draws ids as Storm's collector does: for a tuple with a message id a root, and then an edge. */
    private static final class Drawing extends SpoutOutputCollector {
        private final Random random = new Random(1);
        final List<Long> roots = new ArrayList<>();
        final List<Long> edges = new ArrayList<>();

        Drawing() {
            super(null);
        }

        @Override
        public List<Integer> emit(String stream, List<Object> tuple, Object messageId) {
            if (messageId != null) {
                roots.add(random.nextLong());
                edges.add(random.nextLong());
            }
            return List.of();
        }
    }

    /** Emits one tuple with a message id and one without at each turn, and notes the other calls. */
    public static final class Noting extends TestWordSpout implements ICredentialsListener {
        private static final long serialVersionUID = 1;
        private transient SpoutOutputCollector collector;

        @Override
        public void open(Map<String, Object> conf, TopologyContext context, SpoutOutputCollector collector) {
            this.collector = collector;
        }

        @Override
        public void nextTuple() {
            collector.emit(List.of("untracked"));
            collector.emit(List.of("tracked"), 1);
        }

        @Override
        public void setCredentials(Map<String, String> credentials) {
            CALLS.add("credentials");
        }

        @Override
        public void ack(Object id) {
            CALLS.add("ack " + id);
        }

        @Override
        public void fail(Object id) {
            CALLS.add("fail " + id);
        }
    }

    private Acks() {
    }

    static void check() throws Exception {
        Job job = job(Map.of(Config.TOPOLOGY_ACKER_EXECUTORS, 9), "['a', 'b', 'a', 'z', 'z']");
        want("the ackers", job.names(job.context.getComponentTasks("__acker")).toString(),
            "[__acker@a, __acker@b, __acker@a#2, __acker@z, __acker@z#2]");
        want("a device with only ackers has a worker", job.conf.get(Config.TOPOLOGY_WORKERS), 5);
        Set<Integer> all = Set.of(0, 1, 2, 3, 4);
        Map.of("in@a", Set.of(0, 2), "in@b", Set.of(1), "in@c", all).forEach((task, own) -> {
            Drawing drawn = new Drawing();
            ISpout spout = open(job, task, drawn);
            for (int i = 0; i < Job.TUPLES; i++) {
                spout.nextTuple();
            }
            want("the ackers of " + task, ackersOf(drawn.roots), own);
            want("edges are drawn from all ids", ackersOf(drawn.edges), all);
            want("no root comes twice", new HashSet<>(drawn.roots).size(), Job.TUPLES);
            LongStream.range(0, Long.SIZE).forEach(bit -> want("bit " + bit + " of the roots is even",
                Math.abs(drawn.roots.stream().filter(root -> (root >> bit & 1) == 1).count() - Job.TUPLES / 2) < Job.TUPLES / 25, true));
        });

        List<Object> emitted = new ArrayList<>();
        ISpout spout = open(job, "in@a", (ISpoutOutputCollector) Proxy.newProxyInstance(Acks.class.getClassLoader(),
            new Class<?>[] {ISpoutOutputCollector.class}, (proxy, method, args) -> emitted.add(args[1]) ? List.of() : null));
        spout.nextTuple();
        want("a collector of another make still gets the tuples", emitted.size(), 2);
        ((ICredentialsListener) spout).setCredentials(Map.of());
        spout.ack(1);
        spout.fail(2);
        want("calls reach the job's spout", CALLS, List.of("credentials", "ack 1", "fail 2"));

        want("ackers on one device", isWrapped(job(Map.of(), "['a', 'a']")), false);
        want("no ackers in the plan", isWrapped(job(Map.of(), "[]")), false);
        Job without = job(Map.of(Config.TOPOLOGY_ACKER_EXECUTORS, 0), "['a', 'b']");
        want("a job that does not ack", List.of(isWrapped(without), without.conf.get(Config.TOPOLOGY_ACKER_EXECUTORS)), List.of(false, 0));
    }

    private static Job job(Map<String, Object> conf, String ackers) throws Exception {
        return new Job(Routes.builder(bolt -> bolt.shuffleGrouping("in")), conf, Routes.plan("{'x': 1}", "'ackers': " + ackers));
    }

    private static boolean isWrapped(Job job) {
        return Utils.getSetComponentObject(job.topology.get_spouts().get("in").get_spout_object()) instanceof LocallyAckedSpout;
    }

    private static ISpout open(Job job, String task, ISpoutOutputCollector collector) {
        want("the spout is wrapped", isWrapped(job), true);
        SpoutSpec spec = new SpoutSpec(ComponentObject.java_object(new JavaObject(Noting.class.getName(), List.of())), null);
        LocallyAckedSpout.wrap(spec);
        ISpout spout = (ISpout) Utils.getSetComponentObject(spec.get_spout_object());
        TopologyContext context = new TopologyContext(job.topology, job.conf, job.context.getTaskToComponent(),
            Map.of("in", job.context.getComponentTasks("in")), Map.of(), Map.of(), "id", null, null, job.tasks.get(task), 0, List.of(),
            Map.of(), Map.of(), new HashMap<>(), new HashMap<>(), null, null);
        spout.open(job.conf, context, new SpoutOutputCollector(collector));
        return spout;
    }

    private static Set<Integer> ackersOf(List<Long> ids) {
        return Set.copyOf(ids.stream().map(id -> TupleUtils.chooseTaskIndex(List.of(id), 5)).toList());
    }
}
