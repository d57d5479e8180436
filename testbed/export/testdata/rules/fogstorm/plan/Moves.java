package fogstorm.plan;

import java.util.Map;
import org.apache.storm.Config;
import org.apache.storm.utils.Time;
import static fogstorm.plan.Rules.want;

/** Checks where the scheduler moves a dead device's executors, and when it brings them back. */
final class Moves {
    private static final String SHARES = "'shares': {'in': {'gw': 1}, 'work': {'fog': 1}, 'out': {'fog': 1}}";
    private static final String AS_PLANNED = "{fog:1=[out, work], gw:1=[in]}";
    private static final Map<String, Integer> FLEET = Map.of("gw", 2, "fog", 2, "near", 2, "far", 2, "cloud", 2);

    private Moves() {
    }

    static void check() throws Exception {
        Time.SimulatedTime time = new Time.SimulatedTime();
        try (time) {
            limits();
            slots();
            returns();
            restarts();
            routes();
        }
    }

    /** Returns a plan in which each bolt needs a core, and may run on fog, near and far. */
    private static String plan(double near, double far, String more) {
        return """
            {%s, 'reassign': {'operators': [{'name': 'work', 'need': {'cores': 1}, 'takers': ['fog', 'near', 'far']},
              {'name': 'out', 'need': {'cores': 1}, 'takers': ['fog', 'near', 'far']}, {'name': 'in', 'takers': []}],
             'room': {'gw': {'cores': 9}, 'fog': {}, 'near': {'cores': %s}, 'far': {'cores': %s}, 'cloud': {'cores': 9}} %s}}"""
            .formatted(SHARES, near, far, more);
    }

    private static Simulation running(Map<String, Integer> supervisors, String plan, int ackers) throws Exception {
        Simulation nimbus = new Simulation(supervisors);
        nimbus.submit(Simulation.chain(), Map.of(Config.TOPOLOGY_ACKER_EXECUTORS, ackers), plan);
        want("the first round", nimbus.workers() + nimbus.status, AS_PLANNED + "Placed as planned");
        return nimbus;
    }

    private static Simulation after(String what, Map<String, Integer> supervisors, String plan, String workers, String... killed) throws Exception {
        Simulation nimbus = running(supervisors, plan, 2);
        nimbus.kill(killed);
        nimbus.round();
        want(what, nimbus.workers(), workers);
        return nimbus;
    }

    private static void limits() throws Exception {
        Simulation nimbus = after("room on the best", FLEET, plan(2, 2, ""), "{gw:1=[in], near:1=[out, work]}", "fog");
        want("every executor runs", nimbus.slots.keySet(), nimbus.topology.getExecutors());
        want("the status", nimbus.status, "Until fog is back: __acker, out, work on near");
        want("a device that stays dead", nimbus.secondsToChange(), -1);
        nimbus.kill("near");
        nimbus.round();
        want("a taker that dies", nimbus.workers(), "{far:1=[out, work], gw:1=[in]}");
        String withHeaps = "{'heap_mib': {'gw': 70, 'fog': 80, 'near': 90}, " + plan(2, 2, "").substring(1);
        want("a taker's heap", after("heaps", FLEET, withHeaps, "{gw:1=[in], near:1=[out, work]}", "fog").heaps, Map.of("gw:1", 70.0, "near:1", 90.0));
        after("room for one", FLEET, plan(1, 2, ""), "{far:1=[out], gw:1=[in], near:1=[work]}", "fog");
        after("no room", FLEET, plan(0.2, 0.5, ""), "{far:1=[work], gw:1=[in], near:1=[out]}", "fog");
        nimbus = after("no allowed device", FLEET, plan(2, 2, ""), "{cloud:1=[], gw:1=[in]}", "fog", "near", "far");
        want("its status", nimbus.status.contains("out, work stopped"), true);
        nimbus.supervisors.put("fog", 2);
        want("stopped work does not wait", nimbus.secondsToChange() + nimbus.workers(), "10{cloud:1=[], fog:2=[out, work], gw:1=[in]}");
        after("a spout that is tied", FLEET, plan(2, 2, ""), "{cloud:1=[], fog:1=[out, work]}", "gw");

        String apart = plan(2, 2, ", 'apart': [['gw', 'near']]");
        after("blocked from an acker", FLEET, apart, "{far:1=[out, work], gw:1=[in]}", "fog");
        nimbus = running(FLEET, apart, 0);
        nimbus.kill("fog");
        nimbus.round();
        want("blocked from one bolt's input", nimbus.workers(), "{far:1=[work], gw:1=[in], near:1=[out]}");
    }

    /** Two gateways, a and b, keep their own tuples and ackers. b can reach neither a nor its spares, a1 and a2. */
    private static void routes() throws Exception {
        String plan = """
            {'shares': {'in': {'a': 0.5, 'b': 0.5}, 'work': {'a': 0.5, 'b': 0.5}, 'out': {'cloud': 1}}, 'splittable': ['in', 'work'],
             'routes': {'work': 'local'}, 'instances': {'work': {'a': 2, 'b': 1}}, 'ackers': ['a', 'b'],
             'settings': {'storm.messaging.transport': 'fogstorm.wake.WakingTransport'},
             'reassign': {'operators': [{'name': 'in', 'takers': ['a2', 'cloud']},
                                        {'name': 'work', 'need': {'cores': 1}, 'takers': ['a1', 'a2', 'cloud']}],
              'room': {'a1': {'cores': 0.25}, 'a2': {'cores': 0.25}, 'cloud': {'cores': 9}},
              'apart': [['a', 'b'], ['a1', 'b'], ['a2', 'b']]}}""";
        Map<String, Integer> fleet = Map.of("a", 2, "a1", 2, "a2", 2, "b", 2, "cloud", 2);
        Simulation nimbus = new Simulation(fleet);
        nimbus.submit(Simulation.chain(), Map.of(), plan);
        want("counts and ackers", nimbus.devices("work") + nimbus.devices("__acker"), "[a, a, b][a, b]");
        nimbus.kill("a");
        nimbus.round();
        want("each instance takes its part of the room", nimbus.devices("work"), "[a1, a2, b]");
        want("an acker goes with its spout", nimbus.devices("in") + nimbus.devices("__acker"), "[a2, b][a2, b]");
        nimbus.supervisors.put("a", 2);
        nimbus.secondsToChange();
        want("and all return", nimbus.devices("work") + nimbus.devices("__acker") + nimbus.status, "[a, a, b][a, b]Placed as planned");

        nimbus = new Simulation(fleet);
        nimbus.submit(Simulation.chain(), Map.of(Config.STORM_MESSAGING_TRANSPORT, "another.Transport"), plan);
        nimbus.kill("a");
        nimbus.round();
        want("another transport connects to all instances", nimbus.devices("work"), "[cloud, cloud, b]");
    }

    private static void slots() throws Exception {
        String bare = "{" + SHARES + "}";
        after("any supervisor", Map.of("gw", 1, "fog", 1, "Other", 1), bare, "{Other:1=[out, work], gw:1=[in]}", "fog");
        after("a spare slot", Map.of("gw", 2, "fog", 1), bare, "{gw:1=[in], gw:2=[out, work]}", "fog");
        after("a spout", Map.of("gw", 1, "fog", 2), bare, "{fog:1=[out, work], fog:2=[in]}", "gw");
        after("all devices of the plan", Map.of("gw", 1, "fog", 1, "far", 1), bare, "{far:1=[in, out, work]}", "gw", "fog");
        Simulation nimbus = after("no free slot", Map.of("gw", 1, "fog", 1), bare, "{gw:1=[in, out, work]}", "fog");
        want("a packed worker is left alone", nimbus.secondsToChange(), -1);
        nimbus.supervisors.put("fog", 1);
        nimbus.secondsToChange();
        want("and unpacked", nimbus.workers(), AS_PLANNED);

        Map<String, Integer> strangers = Map.of("gw", 1, "fog", 1, "Other", 1);
        after("a stranger, for an operator with limits", strangers, plan(2, 2, ""), "{gw:1=[in]}", "fog");
        after("a stranger, for one without", strangers, plan(2, 2, "").replace("'need'", "'anywhere': true, 'need'"), "{Other:1=[out, work], gw:1=[in]}", "fog");
        nimbus = new Simulation(strangers);
        nimbus.submit(Simulation.chain(), Map.of(), "{" + SHARES + ", 'failover': {}}");
        want("under failover, ackers keep to the spouts", nimbus.devices("__acker"), "[gw, gw]");
        nimbus.kill("fog");
        nimbus.round();
        want("a stranger that may lack the plug-in", nimbus.workers(), "{gw:1=[in, out, work]}");
    }

    private static void returns() throws Exception {
        Simulation nimbus = running(FLEET, plan(2, 2, ""), 2);
        for (int probation : new int[] {30, 60, 120}) {
            String expected = inTheOtherSlot(nimbus);
            nimbus.kill("fog");
            nimbus.round();
            nimbus.supervisors.put("fog", 2);
            want("a device that keeps dying", nimbus.secondsToChange() + nimbus.workers(), Simulation.ROUND_SECS + probation + expected);
        }
        nimbus = running(FLEET, plan(2, 2, ""), 2);
        for (int probation : new int[] {30, 240, 1800, 1800}) {
            String expected = inTheOtherSlot(nimbus);
            nimbus.crash("fog");
            nimbus.round();
            want("a worker that dies", nimbus.workers(), "{gw:1=[in], near:1=[out, work]}");
            want("a worker that keeps dying", nimbus.secondsToChange() + nimbus.workers(), probation + expected);
        }
        nimbus = after("a death", FLEET, plan(2, 2, ""), "{gw:1=[in], near:1=[out, work]}", "fog");
        for (int i = 0; i < 20; i++) {
            nimbus.supervisors.compute("fog", (device, slots) -> slots == null ? 2 : null);
            nimbus.round();
            want("a supervisor that comes and goes", nimbus.workers(), "{gw:1=[in], near:1=[out, work]}");
        }
        nimbus = running(FLEET, plan(2, 2, ""), 2);
        nimbus.nimbusConf.put(Config.STORM_ZOOKEEPER_SESSION_TIMEOUT, 90_000);
        nimbus.restart(new PlanScheduler());
        nimbus.round();
        nimbus.crash("fog");
        nimbus.round();
        want("a dead supervisor that ZooKeeper still lists", nimbus.secondsToChange(), 90);
        nimbus = running(FLEET, plan(2, 2, ""), 2);
        nimbus.supervisors.remove("fog");
        want("a worker that outlives its supervisor", nimbus.secondsToChange(), -1);
    }

    /** Returns the workers after a return to fog, which avoids the port that was in use at its failure. */
    private static String inTheOtherSlot(Simulation nimbus) {
        return nimbus.workers().equals(AS_PLANNED) ? AS_PLANNED.replace("fog:1", "fog:2") : AS_PLANNED;
    }

    private static void restarts() throws Exception {
        String moved = "{gw:1=[in], near:1=[out, work]}";
        Simulation nimbus = after("a death", FLEET, plan(2, 2, ""), moved, "fog");
        nimbus.restart(new PlanScheduler());
        want("a new Nimbus leaves moved work alone", nimbus.secondsToChange(), -1);
        nimbus.slots.clear();
        nimbus.round();
        want("a rebalance", nimbus.workers(), moved);
        nimbus.restart(new PlanScheduler());
        nimbus.slots.clear();
        nimbus.round();
        want("a new Nimbus that finds no worker", nimbus.workers(), moved);
        nimbus.supervisors.put("fog", 2);
        want("and brings the work back", nimbus.secondsToChange() + nimbus.workers(), "40" + AS_PLANNED);

        nimbus = new Simulation(Map.of("gw", 1, "near", 1));
        nimbus.submit(Simulation.chain(), Map.of(), plan(2, 2, ""));
        want("a new topology waits: " + nimbus.status, nimbus.slots.isEmpty() && nimbus.status.startsWith("Refused: there is no supervisor for fog"), true);
        want("but not for ever", nimbus.secondsToChange() + nimbus.workers(), "120" + moved);
    }
}
