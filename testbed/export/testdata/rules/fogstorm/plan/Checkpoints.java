package fogstorm.plan;

import static fogstorm.plan.Rules.want;

import java.util.Map;
import org.apache.storm.state.KeyValueState;
import org.apache.storm.testing.TestWordCounter;
import org.apache.storm.testing.TestWordSpout;
import org.apache.storm.topology.TopologyBuilder;
import org.apache.storm.topology.base.BaseStatefulBolt;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.utils.Time;

/** Checks that the executors of a job with checkpoints move only where those can reach them. */
final class Checkpoints {
    private static final class Stateful extends BaseStatefulBolt<KeyValueState<String, Long>> {
        private static final long serialVersionUID = 1;

        @Override
        public void initState(KeyValueState<String, Long> state) {
        }

        @Override
        public void execute(Tuple tuple) {
        }
    }

    private Checkpoints() {
    }

    static void check() throws Exception {
        Time.SimulatedTime time = new Time.SimulatedTime();
        try (time) {
            want("without checkpoints, out needs only its own gateway", afterLoss(false), "[near, y]");
            want("every acker tracks checkpoints", afterLoss(true), "[far, y]");
        }
    }

    /** The gateways a and b send to x and y. Returns the devices of out once x is lost, whose best taker cannot reach b. */
    private static String afterLoss(boolean stateful) throws Exception {
        TopologyBuilder builder = new TopologyBuilder();
        builder.setSpout("in", new TestWordSpout(), 2);
        builder.setBolt("out", new TestWordCounter(), 2).shuffleGrouping("in");
        (stateful ? builder.setBolt("sum", new Stateful()) : builder.setBolt("sum", new TestWordCounter())).shuffleGrouping("out");
        Simulation nimbus = new Simulation(Map.of("a", 2, "b", 2, "x", 2, "y", 2, "near", 2, "far", 2));
        nimbus.submit(builder, Map.of(), """
            {'shares': {'in': {'a': 0.5, 'b': 0.5}, 'out': {'x': 0.5, 'y': 0.5}, 'sum': {'y': 1}},
             'routes': {'out': {'a': {'x': 1}, 'b': {'y': 1}}}, 'ackers': ['a', 'b'], 'checked': {'$format 2': {'old': -1}},
             'settings': {'storm.messaging.transport': 'fogstorm.wake.WakingTransport'},
             'reassign': {'operators': [{'name': 'out', 'takers': ['near', 'far']}],
              'room': {'near': {'cores': 1}, 'far': {'cores': 1}}, 'apart': [['near', 'b']]}}""");
        nimbus.kill("x");
        nimbus.round();
        return nimbus.devices("out");
    }
}
