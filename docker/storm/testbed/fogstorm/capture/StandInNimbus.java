package fogstorm.capture;

import java.lang.reflect.Proxy;
import java.util.ArrayList;
import net.minidev.json.JSONValue;
import org.apache.storm.generated.ClusterSummary;
import org.apache.storm.generated.Nimbus;
import org.apache.storm.generated.NotAliveException;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.utils.Utils;

/** Answers a main as the Nimbus of an empty cluster would, up to the submission. */
final class StandInNimbus {
    /** Is told of the submission. */
    interface Listener {
        void submitted(String name, String conf, StormTopology topology);
    }

    private StandInNimbus() {
    }

    static Nimbus.Iface create(Listener listener) {
        Class<?>[] api = {Nimbus.Iface.class};
        return (Nimbus.Iface) Proxy.newProxyInstance(Nimbus.class.getClassLoader(), api, (proxy, call, args) -> switch (call.getName()) {
            case "submitTopology", "submitTopologyWithOpts" -> {
                listener.submitted((String) args[0], (String) args[2], (StormTopology) args[3]);
                yield null;
            }
            case "isTopologyNameAllowed" -> true;
            case "beginFileUpload" -> "nowhere";
            case "uploadChunk", "finishFileUpload" -> null;
            case "getNimbusConf" -> JSONValue.toJSONString(Utils.readStormConfig());
            case "getClusterInfo" -> new ClusterSummary(new ArrayList<>(), new ArrayList<>(), new ArrayList<>());
            case "getTopologySummaries" -> new ArrayList<>();
            case "killTopology", "killTopologyWithOpts", "deactivate", "getTopologyInfoByName", "getTopologySummaryByName" ->
                throw new NotAliveException(args[0] + " is not alive");
            default -> throw new UnsupportedOperationException("fogstorm cannot answer Nimbus's " + call.getName() + " before a submission");
        });
    }
}
