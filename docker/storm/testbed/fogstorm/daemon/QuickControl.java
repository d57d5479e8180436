package fogstorm.daemon;

import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.util.Map;
import org.apache.storm.StormTimer;
import org.apache.storm.daemon.nimbus.Nimbus;
import org.apache.storm.nimbus.ITopologyActionNotifierPlugin;

/**
 * Runs the {@link Control} of an ordinary run, whose Nimbus schedules a topology as soon as it is submitted, and removes it
 * as soon as it is killed. A stock Nimbus leaves both to a later tick of its timer.
 */
public final class QuickControl implements ITopologyActionNotifierPlugin {
    /** Adds a scheduling round to Nimbus's timer, on whose thread all rounds run. */
    private static volatile Runnable addRound = () -> { };

    /** Serves until the process is ended. */
    public static void main(String[] unused) throws Exception {
        Wakeable.load(StormTimer.class, "StormTimer$StormTimerTask", "add");
        Nimbus nimbus = Control.start();
        Field timerField = Nimbus.class.getDeclaredField("timer");
        timerField.setAccessible(true);
        StormTimer timer = (StormTimer) timerField.get(nimbus);
        Method round = Nimbus.class.getDeclaredMethod("mkAssignments");
        round.setAccessible(true);
        addRound = () -> timer.schedule(0, () -> {
            try {
                round.invoke(nimbus);
            } catch (ReflectiveOperationException e) {
                throw new IllegalStateException(e);
            }
        });
    }

    @Override
    public void prepare(Map<String, Object> conf) {
    }

    @Override
    public void notify(String topology, String action) {
        if (action.equals("activate")) { // which is the last step of a submission
            addRound.run();
        }
    }

    @Override
    public void cleanup() {
    }
}
