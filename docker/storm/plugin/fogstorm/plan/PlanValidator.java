package fogstorm.plan;

import java.util.Map;
import org.apache.storm.generated.InvalidTopologyException;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.nimbus.DefaultTopologyValidator;
import org.apache.storm.nimbus.ITopologyValidator;

/**
 * Has the cluster's earlier validator check each topology, and then {@link TopologyRewriter} fit it to its plan. It is Java
 * 8; see {@link Support}.
 */
public final class PlanValidator implements ITopologyValidator {
    private ITopologyValidator others;
    private Map<String, Object> nimbusConf;

    @Override
    public void prepare(Map<String, Object> conf) {
        others = Delegates.named(conf, "fogstorm.others.validator", ITopologyValidator.class, DefaultTopologyValidator.class);
        others.prepare(conf);
        nimbusConf = conf;
    }

    @Override
    public void validate(String name, Map<String, Object> conf, StormTopology topology) throws InvalidTopologyException {
        others.validate(name, conf, topology); // the cluster's own rules hold for every topology
        if (Support.isOn()) {
            new TopologyRewriter(nimbusConf).submit(name, conf, topology);
        }
    }
}
