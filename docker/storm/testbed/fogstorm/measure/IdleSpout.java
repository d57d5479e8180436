package fogstorm.measure;

import java.util.Map;
import org.apache.storm.spout.SpoutOutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.base.BaseRichSpout;

/** Takes the place of a DRPC spout, which would look for a server that no emulation has. It emits nothing. */
public final class IdleSpout extends BaseRichSpout {
    private static final long serialVersionUID = 1;

    /** Takes the settings that every operator of ours is given. */
    public IdleSpout(String unused) {
    }

    @Override
    public void open(Map<String, Object> conf, TopologyContext context, SpoutOutputCollector collector) {
        new Meter(context.getThisTaskId(), new Pace(conf), new Probe(conf, context, this)).ready();
    }

    @Override
    public void nextTuple() {
    }

    /** The topology has the streams of the spout that this one replaces. */
    @Override
    public void declareOutputFields(OutputFieldsDeclarer declarer) {
    }
}
