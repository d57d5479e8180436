package fogstorm.capture;

import java.util.Map;
import org.apache.storm.Config;
import org.apache.storm.topology.IWindowedBolt;
import org.apache.storm.utils.ObjectReader;

/** Describes when a bolt's windows close or its ticks come, as the JSON of the driver's workloads.Closing. */
final class Closing {
    /** As in Storm's WindowedBoltExecutor. */
    private static final int DEFAULT_WATERMARK_MILLIS = 1000;

    private Closing() {
    }

    /** Takes the user's own object, and its settings over the topology's. */
    static Map<String, Object> of(Object own, Map<String, Object> conf) {
        if (!(own instanceof IWindowedBolt bolt)) {
            return Map.of("every_ms", 1000L * number(conf, Config.TOPOLOGY_TICK_TUPLE_FREQ_SECS, 0));
        }
        // By the tuples' own times, a window closes at the first watermark that has passed its end by the lag.
        int lag = bolt.getTimestampExtractor() == null ? 0 : number(conf, Config.TOPOLOGY_BOLTS_TUPLE_TIMESTAMP_MAX_LAG_MS, 0)
            + number(conf, Config.TOPOLOGY_BOLTS_WATERMARK_EVENT_INTERVAL_MS, DEFAULT_WATERMARK_MILLIS) / 2;
        int every = number(conf, Config.TOPOLOGY_BOLTS_SLIDING_INTERVAL_DURATION_MS, 0);
        int count = number(conf, Config.TOPOLOGY_BOLTS_SLIDING_INTERVAL_COUNT, every > 0 ? 0 : 1);
        return Map.of("every_ms", count > 0 ? 0 : every, "count", count, "lag_ms", lag);
    }

    private static int number(Map<String, Object> conf, String setting, int otherwise) {
        return ObjectReader.getInt(conf.get(setting), otherwise);
    }
}
