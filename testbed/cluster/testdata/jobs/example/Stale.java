package example;

/** Fails as a main does that was built against a Storm with other methods. */
public final class Stale {
    private Stale() {
    }

    public static void main(String[] args) {
        throw new NoSuchMethodError("'void org.apache.storm.Config.setTopologyWorkerMaxHeapSize(int)'");
    }
}
