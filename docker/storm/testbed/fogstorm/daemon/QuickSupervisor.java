package fogstorm.daemon;

import org.apache.storm.daemon.supervisor.Supervisor;

/** Runs the Supervisor of an ordinary run, whose slot acts on a new assignment at once. */
public final class QuickSupervisor {
    private QuickSupervisor() {
    }

    /** Serves until the process is ended. */
    public static void main(String[] args) throws Exception {
        Wakeable.load(Supervisor.class, "Slot", "setNewAssignment");
        Supervisor.main(args);
    }
}
