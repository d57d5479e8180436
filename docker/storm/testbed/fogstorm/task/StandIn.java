package fogstorm.task;

import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;

/** Passes on as many items, unchanged, as the real operator would emit. */
final class StandIn implements Task {
    private final double selectivity;
    /** Differs between operators, so that they drop items independently. */
    private final long seed;

    StandIn(Settings settings) {
        selectivity = settings.number("selectivity", 1);
        seed = settings.whole("seed");
    }

    @Override
    public List<Item> take(String input, String key, Item item) {
        // What becomes of an item depends on its fate alone, and so not on the instance that gets it.
        SplittableRandom fate = new SplittableRandom(item.fate ^ seed);
        List<Item> copies = new ArrayList<>();
        for (long left = (long) (selectivity + fate.nextDouble()); left > 0; left--) {
            copies.add(new Item(fate.nextLong(), item.reading, item.time, item.parts, item.body()).anchor(item.anchors()));
        }
        return copies;
    }
}
