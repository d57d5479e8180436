package fogstorm.daemon;

import com.codahale.metrics.MetricRegistry;
import java.util.Map;
import org.apache.storm.daemon.metrics.reporters.PreparableReporter;

/** Reports nothing. Given no reporter at all, Storm's daemons would start JMX. */
public final class NoReporter implements PreparableReporter {
    @Override
    public void prepare(MetricRegistry metrics, Map<String, Object> conf) {
    }

    @Override
    public void start() {
    }

    @Override
    public void stop() {
    }
}
