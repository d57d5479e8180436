package fogstorm.task;

import java.util.List;
import org.apache.storm.tuple.Tuple;

/** What one instance of an operator computes. Of Storm it knows only the tuples that its results are anchored to. */
public interface Task {
    /** Returns a task with no state yet. */
    static Task of(Settings settings) {
        int window = (int) settings.whole("window_tuples");
        return switch (settings.text("kind")) {
            case "parse" -> new Parse(settings);
            case "filter" -> new Filter(settings);
            case "aggregate" -> new Aggregate(settings);
            case "join" -> settings.flag("enrich") ? new Enrich(settings) : new Join(settings);
            case "smooth" -> new EachSeries(settings, () -> new Kalman(window));
            case "regress" -> new EachSeries(settings, () -> new Line(window));
            case "impute" -> new EachSeries(settings, () -> new RecentMean(window));
            default -> new StandIn(settings);
        };
    }

    /** Returns what an item leads to. It came from the named operator, and has that key. */
    List<Item> take(String input, String key, Item item);

    /** Returns the results of the windows that end by the time: no earlier item is still to come. */
    default List<Item> close(long time) {
        return List.of();
    }

    /**
     * Returns the tuples that may be acked once the last call's results are out. It is given
     * those of the item that it took in that call, which only a task with a window holds on to.
     */
    default List<Tuple> release(List<Tuple> taken) {
        return taken;
    }
}
