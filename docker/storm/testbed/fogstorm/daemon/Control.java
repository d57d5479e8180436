package fogstorm.daemon;

import org.apache.storm.daemon.nimbus.Nimbus;
import org.apache.storm.utils.Utils;
import org.apache.storm.zookeeper.Zookeeper;

/** Runs ZooKeeper and Nimbus in one JVM. */
public final class Control {
    private static final int ZOOKEEPER_PORT = 2181;

    private Control() {
    }

    /** Serves until the process is ended. */
    public static void main(String[] unused) throws Exception {
        start();
    }

    /** Returns Nimbus once it serves, which it does on threads of its own. */
    static Nimbus start() throws Exception {
        System.setProperty("zookeeper.forceSync", "no"); // the state dies with the container
        // A Supervisor must keep its session while an event has its device switched off.
        Zookeeper.mkInprocessZookeeper("zookeeper", ZOOKEEPER_PORT).getZooKeeperServer().setMaxSessionTimeout(Integer.MAX_VALUE);
        Utils.setupDefaultUncaughtExceptionHandler();
        return Nimbus.launch(new Nimbus.StandaloneINimbus());
    }
}
