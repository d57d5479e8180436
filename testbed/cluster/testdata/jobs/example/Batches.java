package example;

import java.util.List;
import java.util.Map;
import org.apache.storm.Config;
import org.apache.storm.StormSubmitter;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.FailedException;
import org.apache.storm.trident.TridentTopology;
import org.apache.storm.trident.operation.TridentCollector;
import org.apache.storm.trident.spout.IBatchSpout;
import org.apache.storm.trident.state.BaseStateUpdater;
import org.apache.storm.trident.state.State;
import org.apache.storm.trident.tuple.TridentTuple;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Values;
import org.apache.storm.utils.Utils;

/** A Trident job whose two partitions of state each take 5 ms to commit a batch. Every twentieth batch fails once. */
public final class Batches {
    private static final int PARTITIONS = 2;
    private static final int KEYS = 4;

    public static void main(String[] args) throws Exception {
        TridentTopology topology = new TridentTopology();
        topology.newStream("keys", new Keys()).partitionBy(new Fields("key"))
            .partitionPersist((conf, metrics, partition, partitions) -> new Store(partitions), new Fields("key"), new Update())
            .parallelismHint(PARTITIONS);
        Config conf = new Config();
        // By default only one batch is under way, so none waits for another.
        conf.put(Config.TOPOLOGY_TRIDENT_BATCH_EMIT_INTERVAL_MILLIS, 1);
        StormSubmitter.submitTopology("batches", conf, topology.build());
    }

    static final class Keys implements IBatchSpout {
        private static final long serialVersionUID = 1;

        @Override
        public void open(Map<String, Object> conf, TopologyContext context) {
        }

        @Override
        public void emitBatch(long batch, TridentCollector collector) {
            for (int key = 0; key < KEYS; key++) {
                collector.emit(new Values(key));
            }
        }

        @Override
        public void ack(long batch) {
        }

        @Override
        public void close() {
        }

        @Override
        public Map<String, Object> getComponentConfiguration() {
            return null;
        }

        @Override
        public Fields getOutputFields() {
            return new Fields("key");
        }
    }

    /** Throws if it is not the partition that the job meant it to be, or if a batch is skipped. */
    static final class Store implements State {
        private long committed;
        private long failed;

        Store(int partitions) {
            if (partitions != PARTITIONS) {
                throw new IllegalStateException("the state has " + partitions + " partitions");
            }
        }

        @Override
        public void beginCommit(Long batch) {
            if (batch > committed + 1) {
                throw new IllegalStateException("batch " + batch + " comes after " + committed);
            }
            if (batch % 20 == 0 && batch != failed) {
                failed = batch;
                throw new FailedException();
            }
        }

        @Override
        public void commit(Long batch) {
            Utils.sleep(5);
            committed = batch;
        }
    }

    static final class Update extends BaseStateUpdater<Store> {
        private static final long serialVersionUID = 1;

        @Override
        public void updateState(Store store, List<TridentTuple> tuples, TridentCollector collector) {
            if (tuples.size() != KEYS / PARTITIONS) {
                throw new IllegalStateException("a partition has got " + tuples);
            }
        }
    }
}
