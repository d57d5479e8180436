package fogstorm.measure;

import java.util.Collection;
import java.util.List;
import org.apache.storm.task.OutputCollector;
import org.apache.storm.tuple.Tuple;

/** Leads both of a bolt's ways to emit through one method, which can give the tuple its trace. */
abstract class BoltCollector extends OutputCollector {
    final OutputCollector storm;

    BoltCollector(OutputCollector storm) {
        super(storm);
        this.storm = storm;
    }

    /** Hands the values to Storm through emit, and returns the tasks that get them. */
    abstract List<Integer> send(String stream, Collection<Tuple> anchors, List<Object> values, Meter.Emit emit);

    @Override
    public List<Integer> emit(String stream, Collection<Tuple> anchors, List<Object> values) {
        return send(stream, anchors, values, traced -> storm.emit(stream, anchors, traced));
    }

    @Override
    public void emitDirect(int target, String stream, Collection<Tuple> anchors, List<Object> values) {
        send(stream, anchors, values, traced -> {
            storm.emitDirect(target, stream, anchors, traced);
            return List.of(target);
        });
    }
}
