package com.example;

import java.io.StringWriter;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.IntConsumer;
import java.util.regex.Pattern;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Prepared bolts, each of which takes numbers for tuples. */
public final class Bolts {
    public static final List<IntConsumer> ALL =
        List.of(new Configured(), new Counting(), new Batching(), new Remembering(), new Nested(), new Shared(), new Writing());

    private Bolts() {
    }

    static final class Configured implements IntConsumer {
        private static final Logger LOG = LoggerFactory.getLogger(Configured.class);
        private final Map<String, Object> config = new HashMap<>(Map.of("limit", 3, "names", List.of("a", "b")));
        private final Map<String, Long> metricsThatAreOff = new HashMap<>();
        private final Pattern digits = Pattern.compile("\\d+");
        private final Random sampler = new Random(1);
        private final Configured self = this;

        @Override
        public void accept(int n) {
            sampler.nextInt((int) config.get("limit"));
        }
    }

    /** Its map is full after three tuples, and never changes again. */
    static final class Counting implements IntConsumer {
        private final Map<Integer, Boolean> seen = new HashMap<>();

        @Override
        public void accept(int n) {
            seen.put(n % 3, true);
        }
    }

    /** Its batch is empty again at the end. */
    static final class Batching implements IntConsumer {
        private final List<Integer> batch = new ArrayList<>();

        @Override
        public void accept(int n) {
            batch.add(n);
            if (batch.size() == 10) {
                batch.clear();
            }
        }
    }

    static final class Remembering implements IntConsumer {
        private String last = "";

        @Override
        public void accept(int n) {
            last = n == 150 ? "alarm" : last;
        }
    }

    static final class Nested implements IntConsumer {
        private record Filter(double[] weights) {
        }

        private final List<Filter> filters = List.of(new Filter(new double[100]));

        @Override
        public void accept(int n) {
            filters.get(0).weights()[77] += n;
        }
    }

    static final class Shared implements IntConsumer {
        private static long total;

        @Override
        public void accept(int n) {
            total += n;
        }
    }

    static final class Writing implements IntConsumer {
        private final StringWriter out = new StringWriter();

        @Override
        public void accept(int n) {
            out.write(n);
        }
    }
}
