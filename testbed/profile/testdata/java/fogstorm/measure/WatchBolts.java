package fogstorm.measure;

import com.example.Bolts;
import java.util.Map;
import java.util.function.IntConsumer;

/** Gives each bolt 200 tuples, and prints which of its fields changed and which could not be read. */
public final class WatchBolts {
    private WatchBolts() {
    }

    public static void main(String[] args) {
        for (IntConsumer bolt : Bolts.ALL) {
            StateWatch watch = new StateWatch(bolt);
            for (int n = 0; n < 200; n++) {
                bolt.accept(n);
                watch.called();
            }
            Map<String, Object> found = watch.findings();
            System.out.println("bolt " + bolt.getClass().getSimpleName() + " " + found.get("changed") + " " + found.get("unread"));
        }
    }
}
