package fogstorm.plan;

import static fogstorm.plan.Rules.want;

import java.util.List;
import java.util.Map;
import org.apache.storm.Config;
import org.apache.storm.DaemonConfig;
import org.apache.storm.generated.InvalidTopologyException;
import org.apache.storm.scheduler.IScheduler;
import org.apache.storm.scheduler.resource.ResourceAwareScheduler;
import org.apache.storm.testing.TestWordCounter;
import org.apache.storm.testing.TestWordSpout;
import org.apache.storm.topology.TopologyBuilder;
import org.apache.storm.utils.Time;

/** Checks what the plug-in makes of a topology that is submitted. */
final class Submissions {
    private static final Map<String, Integer> FLEET = Map.of("a", 4, "b", 4, "c", 4);
    private static final String ONE = "{'a': 1}";
    private static final String TWO = "{'a': 0.5, 'b': 0.5}";
    private static final String THREE = "{'a': 0.4, 'b': 0.3, 'c': 0.3}";

    private Submissions() {
    }

    static void check() throws Exception {
        Time.SimulatedTime time = new Time.SimulatedTime();
        try (time) {
            instances();
            resourceAware();
        }
        for (String versions : List.of("2.4.0 11", "2.8.9-SNAPSHOT 25", "2.6.4 17")) {
            want(versions, Support.check(versions.split(" ")[0], versions.split(" ")[1]), true);
        }
        for (String versions : List.of("2.3.1 11", "2.40.0 11", "3.0.0 21", "Unknown 17", "2.4.0 1.8", "2.8.3 26")) {
            want(versions, Support.check(versions.split(" ")[0], versions.split(" ")[1]), false);
        }
    }

    private static void instances() throws Exception {
        want("one instance", submit(1, 1, Map.of(), ONE, ONE, ""), "1 and 1");
        want("instances that the job has", submit(2, 2, Map.of(), TWO, TWO, ""), "2 and 2");
        want("a bolt that the job splits", submit(1, 2, Map.of(), ONE, THREE, ""), "1 and 3");
        want("a bolt with one", submit(1, 1, Map.of(), ONE, TWO, ""), "it needs 2 instances of the bolt work, which the job gives 1");
        want("its standby", submit(1, 1, Map.of(), ONE, ONE, ", 'standby': {'work': ['b']}"), "it needs 2 instances of the bolt work, which the job gives 1");
        want("a bolt that a limit keeps at one", submit(1, 4, Map.of(Config.TOPOLOGY_MAX_TASK_PARALLELISM, 1), ONE, TWO, ""),
            "it needs 2 instances of the bolt work, which the job gives 1");
        want("a spout", submit(2, 1, Map.of(), THREE, ONE, ", 'splittable': ['work']"), "it needs 3 instances of the spout in, which the job gives 2");
        want("a spout under a limit", submit(4, 1, Map.of(Config.TOPOLOGY_MAX_TASK_PARALLELISM, 2), TWO, ONE, ""), "2 and 1");
        want("a spout with more tasks than executors", submit(2, 1, Map.of(Config.TOPOLOGY_TASKS, 4), TWO, ONE, ""), "4 and 4");
        want("the plan's word", submit(1, 1, Map.of(), TWO, THREE, ", 'splittable': ['in', 'work']"), "2 and 3");
        want("a plan that is cut short", submit(1, 1, Map.of(), ONE, ONE, ", 'secret': {").startsWith("it is not JSON"), true);
    }

    /** Returns the tasks of the spout and the bolt, or the first clauses of the refusal. */
    private static String submit(int spouts, int bolts, Map<String, Object> conf, String in, String work, String more) throws Exception {
        TopologyBuilder builder = new TopologyBuilder();
        builder.setSpout("in", new TestWordSpout(), spouts);
        builder.setBolt("work", new TestWordCounter(), bolts).shuffleGrouping("in");
        Simulation nimbus = new Simulation(FLEET);
        try {
            nimbus.submit(builder, conf, "{'shares': {'in': " + in + ", 'work': " + work + "}" + more + "}");
        } catch (InvalidTopologyException e) {
            return e.get_msg().replaceAll(".* is refused: |, and .*", "");
        }
        return nimbus.instances("in") + " and " + nimbus.instances("work");
    }

    private static void resourceAware() throws Exception {
        Simulation stock = withMemory(new ResourceAwareScheduler(), null);
        want("Storm's own ackers", stock.instances("__acker"), 3);
        for (IScheduler scheduler : List.of(new PlanScheduler(), new ResourceAwarePlanScheduler())) {
            want("without a plan, under " + scheduler, withMemory(scheduler, null).slots, stock.slots);
        }
        Simulation planned = withMemory(new ResourceAwarePlanScheduler(), "{'shares': {'in': {'a': 1}, 'work': {'b': 1}, 'out': {'b': 1}}}");
        want("with a plan", planned.instances("__acker") + planned.workers(), "2{a:1=[in], b:1=[out, work]}");
    }

    /** Submits a job that needs several workers' memory to a cluster that had the Resource Aware Scheduler. */
    private static Simulation withMemory(IScheduler scheduler, String plan) throws Exception {
        Simulation nimbus = new Simulation(FLEET);
        nimbus.nimbusConf.put(DaemonConfig.STORM_SCHEDULER, scheduler.getClass().getName());
        nimbus.nimbusConf.put("fogstorm.others.scheduler", ResourceAwareScheduler.class.getName());
        nimbus.restart(scheduler);
        nimbus.submit(Simulation.chain(), Map.of(Config.TOPOLOGY_COMPONENT_RESOURCES_ONHEAP_MEMORY_MB, 500), plan);
        scheduler.cleanup();
        return nimbus;
    }
}
