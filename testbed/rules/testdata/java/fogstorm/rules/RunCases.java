package fogstorm.rules;

import fogstorm.measure.Agent;
import fogstorm.measure.TimeCases;
import fogstorm.measure.Trace;
import fogstorm.measure.Wire;
import fogstorm.operator.OutletCases;
import fogstorm.plan.PlanCases;
import fogstorm.task.Item;
import fogstorm.task.Settings;
import fogstorm.task.Task;
import java.lang.reflect.Field;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import net.minidev.json.JSONValue;

/** Holds the Java to the cases in a file. It prints each one that fails, and then exits with 1. */
public final class RunCases {
    private static final long SECOND = 1_000_000_000;
    /** The present in the cases of times, 2027-01-15T08:00:00Z. */
    private static final long NOW_MILLIS = 1_800_000_000_000L;

    private static boolean failed;

    private RunCases() {
    }

    public static void main(String[] args) throws Exception {
        Map<String, Object> cases = cast(JSONValue.parseWithException(Files.readString(Path.of(args[0]))));
        objects(cases, "failover").forEach(RunCases::failover);
        objects(cases, "rows").forEach(RunCases::rows);
        objects(cases, "instances").forEach(RunCases::instances);
        objects(cases, "copies").forEach(RunCases::copies);
        objects(cases, "operators").forEach(RunCases::operators);
        objects(cases, "readings").forEach(RunCases::reading);
        objects(cases, "spans").forEach(RunCases::span);
        objects(cases, "times").forEach(c -> want(c.get("value"), TimeCases.ages(c.get("value"), NOW_MILLIS), c.get("ages")));
        objects(cases, "precision").forEach(c -> want(c.get("times"), TimeCases.precision(cast(c.get("times"))), c.get("want")));
        objects(cases, "settings").forEach(RunCases::settings);
        for (Map.Entry<String, Object> flag : object(cases, "flags").entrySet()) {
            want(flag.getKey(), Wire.class.getField(flag.getKey()).get(null), flag.getValue());
        }
        Field port = Agent.class.getDeclaredField("port");
        port.setAccessible(true);
        for (Agent listener : Agent.values()) {
            want(listener, port.get(listener), object(cases, "ports").get(listener.name()));
        }
        System.exit(failed ? 1 : 0);
    }

    private static void failover(Map<String, Object> c) {
        object(c, "want").forEach((operator, shares) -> wantShares(c, operator, null, numbers(shares)));
    }

    private static void rows(Map<String, Object> c) {
        object(c, "want").forEach((sender, row) -> wantShares(c, "op", sender, numbers(row)));
    }

    private static void wantShares(Map<String, Object> c, String operator, String sender, Map<String, Double> want) {
        List<String> down = cast(c.get("down"));
        Map<String, Double> got = PlanCases.sharesAfter(JSONValue.toJSONString(c), operator, sender, Set.copyOf(down));
        got.replaceAll((device, share) -> Math.abs(share - want.getOrDefault(device, -1.0)) < 1e-12 ? want.get(device) : share);
        want(c.get("name"), got, want);
    }

    private static void instances(Map<String, Object> c) {
        want(c.get("name"), PlanCases.instances(numbers(c.get("shares")), (int) whole(c, "parallelism")), c.get("want"));
    }

    private static void copies(Map<String, Object> c) {
        List<Number> takes = cast(c.get("takes"));
        List<Number> draws = cast(c.get("draws"));
        List<List<Integer>> got = new ArrayList<>();
        for (Number draw : draws) {
            List<Integer> copies = new ArrayList<>();
            double before = 0;
            for (Number share : takes) {
                copies.add(OutletCases.copies(share.doubleValue(), before, draw.doubleValue()));
                before += share.doubleValue();
            }
            got.add(copies);
        }
        want("copies for " + takes, got, c.get("want"));
    }

    /** An item, and the operator or source that emitted it. */
    private record Sent(String from, Item item) {
    }

    /** Gives each operator all that its inputs emit, in the order of emission. The readings are a second apart. */
    private static void operators(Map<String, Object> c) {
        List<List<Object>> readings = cast(c.get("readings"));
        List<Sent> sent = new ArrayList<>();
        for (List<Object> reading : readings) {
            int n = sent.size();
            byte[] body = JSONValue.toJSONString(reading.get(1)).getBytes(StandardCharsets.UTF_8);
            sent.add(new Sent((String) reading.get(0), new Item(n, n, n * SECOND, 1, body)));
        }
        List<Item> results = new ArrayList<>();
        for (Map<String, Object> operator : objects(c, "operators")) {
            String name = (String) operator.remove("name");
            Settings settings = Settings.ofOperator(JSONValue.toJSONString(operator));
            Task task = Task.of(settings);
            results.clear();
            for (Sent input : sent) {
                if (settings.texts("inputs").contains(input.from())) {
                    results.addAll(task.take(input.from(), input.item().key(settings.texts("key")), input.item()));
                }
            }
            results.addAll(task.close(Long.MAX_VALUE - 1));
            results.forEach(item -> sent.add(new Sent(name, item)));
        }
        want(c.get("name"), results.stream().map(RunCases::keyTexts).toList(), c.get("want"));
    }

    private static Map<String, String> keyTexts(Item item) {
        Map<String, String> texts = new HashMap<>();
        item.values().keySet().forEach(field -> texts.put(field, item.key(List.of(field))));
        return texts;
    }

    private static void reading(Map<String, Object> c) {
        long id = whole(c, "id");
        want(c, List.of(Wire.sensorOf(id), Wire.keyOf(id), Wire.isTick(id)),
            List.of(whole(c, "sensor"), whole(c, "sensor") << 32 | whole(c, "n"), c.containsKey("tick")));
    }

    private static void span(Map<String, Object> c) {
        int task = (int) whole(c, "task");
        Trace input = new Trace(Wire.ownReadingId(task, whole(c, "micros")), 0, 0, whole(c, "parent"), whole(c, "sent"), whole(c, "arrived"));
        ByteBuffer span = ByteBuffer.allocate(Wire.SPAN_BYTES);
        Wire.putSpan(span, Wire.spanId(task, whole(c, "number")), input, whole(c, "started"), whole(c, "ended"), (int) whole(c, "children"),
            Wire.checkedFlags((int) whole(c, "findings")) | Wire.originFlags((int) whole(c, "origin")));
        want("a span", HexFormat.of().formatHex(span.array()), c.get("bytes").toString().replace(" ", ""));
    }

    private static void settings(Map<String, Object> c) {
        String json = JSONValue.toJSONString(c.get("json"));
        String refused = "";
        try {
            switch ((String) c.get("of")) {
                case "operator" -> Settings.ofOperator(json);
                case "measuring" -> Settings.ofMeasuring(json);
                default -> Settings.ofChecks(json);
            }
        } catch (IllegalArgumentException e) {
            refused = e.getMessage().split("\"")[1];
        }
        want("the key refused in " + json, refused, c.getOrDefault("refused", ""));
    }

    private static void want(Object what, Object got, Object want) {
        if (!got.equals(want)) {
            System.out.println(what + ": got " + got + ", want " + want);
            failed = true;
        }
    }

    private static List<Map<String, Object>> objects(Map<String, Object> json, String key) {
        return cast(json.get(key));
    }

    private static Map<String, Object> object(Map<String, Object> json, String key) {
        return cast(json.get(key));
    }

    private static long whole(Map<String, Object> json, String key) {
        return ((Number) json.get(key)).longValue();
    }

    private static SortedMap<String, Double> numbers(Object json) {
        Map<String, Number> given = cast(json);
        SortedMap<String, Double> numbers = new TreeMap<>();
        given.forEach((key, number) -> numbers.put(key, number.doubleValue()));
        return numbers;
    }

    @SuppressWarnings("unchecked")
    private static <T> T cast(Object json) {
        return (T) json;
    }
}
