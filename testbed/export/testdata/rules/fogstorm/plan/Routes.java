package fogstorm.plan;

import static fogstorm.plan.Rules.want;

import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.apache.storm.Config;
import org.apache.storm.generated.InvalidTopologyException;
import org.apache.storm.testing.TestWordCounter;
import org.apache.storm.testing.TestWordSpout;
import org.apache.storm.topology.BoltDeclarer;
import org.apache.storm.topology.TopologyBuilder;
import org.apache.storm.tuple.Fields;

/** Checks that the job "in" to "work" follows a plan's routes and instances. The spout runs on a, b and c. */
final class Routes {
    private static final Consumer<BoltDeclarer> SHUFFLE = bolt -> bolt.shuffleGrouping("in");
    private static final Consumer<BoltDeclarer> FIELDS = bolt -> bolt.fieldsGrouping("in", new Fields("word"));
    private static final String SPREAD = "{'a': 0.25, 'x': 0.5, 'y': 0.25}";
    private static final String ROWS = "'routes': {'work': {'a': {'a': 0.5, 'x': 0.5}, 'b': {'a': 0.5, 'x': 0.5}, 'c': {'y': 1}}}";

    private Routes() {
    }

    static void check() throws Exception {
        for (Consumer<BoltDeclarer> grouping : List.of(SHUFFLE, FIELDS, bolt -> bolt.localOrShuffleGrouping("in"))) {
            rows(grouping);
            failover(grouping);
        }
        keys();
        reach();
        counts();
        refusals();
    }

    private static void rows(Consumer<BoltDeclarer> grouping) throws Exception {
        Job job = job(grouping, SPREAD, "'routes': {'work': 'local'}, 'instances': {'work': {'a': 2, 'x': 1, 'y': 1}}");
        wantShares(job, "in@a", Map.of("work@a", 0.5, "work@a#2", 0.5));
        wantShares(job, "in@b", Map.of("work@a", 0.125, "work@a#2", 0.125, "work@x", 0.5, "work@y", 0.25));
        job.replace(plan(SPREAD, ROWS));
        wantShares(job, "in@a", Map.of("work@a", 0.25, "work@a#2", 0.25, "work@x", 0.5));
        wantShares(job, "in@c", Map.of("work@y", 1.0));
    }

    private static void failover(Consumer<BoltDeclarer> grouping) throws Exception {
        Job job = job(grouping, SPREAD, ROWS + ", 'standby': {'work': ['z']}, 'failover': {'room': {'y': {'cores': 0.125}, "
            + "'z': {'cores': 1}}, 'operators': [{'name': 'work', 'need': {'cores': 1}, 'takers': ['y', 'z']}]}");
        List<String> before = job.sendMany("in@a", "work");
        View.of(job.conf).setSilent(0, Set.of("x"));
        wantShares(job, "in@a", Map.of("work@a", 0.5, "work@y", 0.125, "work@z", 0.375));
        wantShares(job, "in@c", Map.of("work@y", 1.0));
        if (grouping == FIELDS) {
            List<String> after = job.sendMany("in@a", "work");
            want("senders with equal rows agree", after.equals(job.sendMany("in@b", "work")), true);
            for (int i = 0; i < before.size(); i++) {
                want("a key stays only if its instance answers", after.get(i).equals(before.get(i)), before.get(i).equals("work@a"));
            }
        }
        View.of(job.conf).setSilent(0, Set.of());
        wantShares(job, "in@a", Map.of("work@a", 0.5, "work@x", 0.5));
    }

    private static void keys() throws Exception {
        String keys = ", 'keys': {'work': {'k3': 'x', 'k1': 'x', 'k2': 'x', 'k0': 'y'}}";
        Job job = job(FIELDS, SPREAD, ROWS + ", 'instances': {'work': {'a': 3, 'x': 2, 'y': 1}}" + keys);
        want("senders with equal rows agree", job.sendMany("in@a", "work").equals(job.sendMany("in@b", "work")), true);
        for (String sender : List.of("in@a", "in@c")) {
            want("listed keys from " + sender, Stream.of("k0", "k1", "k2", "k3").map(key -> job.send(sender, "work", key)).toList(),
                List.of("work@y", "work@x", "work@x#2", "work@x"));
        }
        Job global = job(bolt -> bolt.globalGrouping("in"), "{'x': 1}", "'standby': {'work': ['y']}, 'routes': {'work': {'a': {'y': 1}}}");
        wantShares(global, "in@a", Map.of("work@x", 1.0));
    }

    private static void reach() throws Exception {
        want("without a route", receivers("'ackers': []", "in@c"), "[work@a, work@x, work@y]");
        want("by a row", receivers(ROWS, "in@a"), "[work@a, work@x]");
        want("with a standby", receivers(ROWS + ", 'standby': {'work': ['z']}", "in@c"), "[work@y, work@z]");
        want("with a listed key", receivers(ROWS + ", 'keys': {'work': {'k': 'x'}}", "in@c"), "[work@x, work@y]");
        String takers = "'routes': {'work': {'a': {'a': 1}, 'b': {'x': 1}}}, "
            + "'failover': {'operators': [{'name': 'work', 'takers': ['y']}]}";
        want("with a taker", receivers(takers, "in@b"), "[work@x, work@y]");
        want("a sender's own device is never silent", receivers(takers, "in@a"), "[work@a]");
    }

    /** Also checks that the senders of each task are those that have it as a receiver. */
    private static String receivers(String more, String sender) throws Exception {
        Job job = job(FIELDS, SPREAD, more);
        View view = View.of(job.conf);
        for (int to : job.context.getComponentTasks("work")) {
            want("senders", view.senders(job.context, to, "in"), job.context.getComponentTasks("in").stream()
                .filter(from -> view.receivers(job.context, from, "work").contains(to)).toList());
        }
        return job.names(view.receivers(job.context, job.tasks.get(sender), "work")).toString();
    }

    private static void counts() throws Exception {
        Consumer<BoltDeclarer> all = bolt -> bolt.allGrouping("in");
        want("more on one device", outcome(SHUFFLE, "{'x': 1}", "'instances': {'work': {'x': 3}}"), "[work@x, work@x#2, work@x#3]");
        Consumer<BoltDeclarer> many = FIELDS.andThen(bolt -> bolt.setNumTasks(8));
        want("fewer tasks", outcome(many, "{'x': 1}", "'instances': {'work': {'x': 1}}"), "[work@x]");
        want("the job's own count", outcome(all, "{'x': 1}", "'instances': {'work': {'x': 2}}"), "[work@x, work@x#2]");
        wantRefusal(outcome(all, "{'x': 1}", "'instances': {'work': {'x': 1}}"), "would change the meaning of the all grouping");
        Consumer<BoltDeclarer> one = SHUFFLE.andThen(bolt -> bolt.setNumTasks(1));
        wantRefusal(outcome(one, "{'x': 1}", "'instances': {'work': {'x': 2}}"), "each would see only a part");
        want("the plan's word", outcome(one, "{'x': 1}", "'instances': {'work': {'x': 2}}, 'splittable': ['work']"), "[work@x, work@x#2]");
        wantRefusal(outcome(SHUFFLE, "{'x': 1}", "'instances': {'in': {'a': 2}}"), "each might emit all of the data");
        try {
            new Job(builder(SHUFFLE), Map.of(Config.TOPOLOGY_TASKS, 4), plan("{'x': 1}", "'instances': {'in': {'a': 1}}"));
            throw new AssertionError("a spout lost a task");
        } catch (InvalidTopologyException e) {
            wantRefusal(e.get_msg(), "may have data of its own");
        }
    }

    private static void refusals() throws Exception {
        for (Map.Entry<String, String> bad : Map.of(
            "'format': 3", "its format is newer than 2",
            "'routes': {'work': 'near'}", "the route of work is neither \"local\" nor",
            "'routes': {'work': {'a': 'x'}}", "the route of work from a is not an object",
            "'routes': {'work': {'a': {'x': 0.5}}}", "the shares of the route of work from a sum to 0.5",
            "'routes': {'work': {'a': {'x': 2, 'y': -1}}}", "is not a number from 0 to 1",
            "'routes': {'work': {'a': {'b': 1}}}", "leads from a to b, which has no instance",
            "'routes': {'work': {'typo': {'x': 1}}}", "has a row for typo",
            "'routes': {'other': 'local'}", "the topology has no [other]",
            "'instances': {'work': {'x': 1.5}}", "is not a whole number",
            "'instances': {'work': {'b': 1}}", "on b, which has no share").entrySet()) {
            wantRefusal(outcome(SHUFFLE, SPREAD, bad.getKey()), bad.getValue());
        }
        want("sensors that run nothing", outcome(SHUFFLE, "{'x': 1}", "'routes': {'in': {'far': {'a': 1}}}"), "[work@x, work@x#2]");
    }

    private static void wantRefusal(String outcome, String part) {
        want(outcome + " has " + part, outcome.contains(part), true);
    }

    /** Returns the bolt's tasks, or the refusal. */
    private static String outcome(Consumer<BoltDeclarer> grouping, String shares, String more) throws Exception {
        try {
            Job job = job(grouping, shares, more);
            return job.names(job.context.getComponentTasks("work")).toString();
        } catch (InvalidTopologyException e) {
            return e.get_msg();
        }
    }

    private static Job job(Consumer<BoltDeclarer> grouping, String shares, String more) throws Exception {
        return new Job(builder(grouping), Map.of(), plan(shares, more));
    }

    static TopologyBuilder builder(Consumer<BoltDeclarer> grouping) {
        TopologyBuilder builder = new TopologyBuilder();
        builder.setSpout("in", new TestWordSpout(), 3);
        grouping.accept(builder.setBolt("work", new TestWordCounter(), 2));
        return builder;
    }

    static String plan(String shares, String more) {
        return "{'shares': {'in': {'a': 0.4, 'b': 0.3, 'c': 0.3}, 'work': " + shares + "}, " + more + "}";
    }

    private static void wantShares(Job job, String sender, Map<String, Double> shares) {
        List<String> chosen = job.sendMany(sender, "work");
        want("the receivers of " + sender, Set.copyOf(chosen), shares.keySet());
        shares.forEach((task, share) -> {
            double got = Collections.frequency(chosen, task) / (double) Job.TUPLES;
            want(sender + " gave " + task + " " + got + " for " + share, Math.abs(got - share) <= 0.03, true);
        });
    }
}
