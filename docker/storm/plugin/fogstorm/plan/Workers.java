package fogstorm.plan;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SortedSet;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Collectors;
import org.apache.storm.Config;
import org.apache.storm.DaemonConfig;
import org.apache.storm.scheduler.Cluster;
import org.apache.storm.scheduler.ExecutorDetails;
import org.apache.storm.scheduler.SupervisorDetails;
import org.apache.storm.scheduler.TopologyDetails;
import org.apache.storm.scheduler.WorkerSlot;
import org.apache.storm.utils.ObjectReader;

/**
 * Gives a topology one worker on each device of its layout, for as long as it runs. The executors that
 * Nimbus gives up for dead go to other devices in the same round, and return once their own has proved steady.
 */
final class Workers {
    private final Plan plan;
    private final Health health;
    /** For how long a new topology waits for all of its devices. */
    private final int launchSecs;
    private boolean started;

    Workers(TopologyDetails topology, Map<String, Object> nimbusConf) {
        plan = Plan.parse((String) topology.getConf().get(PlanFile.TEXT));
        // A dead supervisor stays listed until its session with ZooKeeper ends, and must not pass for steady until then.
        int sessionSecs = ObjectReader.getInt(nimbusConf.get(Config.STORM_ZOOKEEPER_SESSION_TIMEOUT)) / 1000;
        health = new Health(Math.max(sessionSecs, ObjectReader.getInt(nimbusConf.get(DaemonConfig.NIMBUS_TASK_TIMEOUT_SECS))));
        launchSecs = ObjectReader.getInt(nimbusConf.get(DaemonConfig.NIMBUS_TASK_LAUNCH_SECS));
    }

    /** Runs one round, and returns the topology's status. It throws while a new topology lacks a device. */
    String assign(TopologyDetails topology, Cluster cluster) {
        Supervisors supervisors = Supervisors.of(cluster.getSupervisors().values());
        Draft draft = new Draft(topology, cluster, supervisors, health);
        // The uptime tells a Nimbus that has restarted.
        started |= !draft.slots().isEmpty() || topology.getUpTime() > launchSecs;
        // A worker's executors do not all time out in the same round, but they restart together.
        health.observe(supervisors, draft.slots()).forEach(draft::stop);
        if (started) {
            Reassigner reassigner = new Reassigner(plan, topology, draft, health);
            draft.homes().stream().filter(device -> !draft.isInPlace(device)).forEach(device -> bringBack(device, draft, reassigner));
            reassigner.placeTheRest();
        } else {
            start(draft);
            started = true;
        }
        draft.commit();
        health.remember(draft.slots(), cluster.getUsedSlots());
        return status(topology, draft);
    }

    /** Places all of a new topology as planned, or throws. */
    private static void start(Draft draft) {
        draft.supervisors.require(draft.homes());
        List<String> full = new ArrayList<>();
        for (String device : draft.homes()) {
            Optional<WorkerSlot> slot = draft.supervisors.named(device).stream()
                .flatMap(supervisor -> draft.freeSlots(supervisor).stream()).findFirst();
            slot.ifPresentOrElse(free -> draft.plannedOn(device).forEach(executor -> draft.put(executor, free)), () -> full.add(device));
        }
        if (!full.isEmpty()) {
            throw new IllegalArgumentException("there is no free slot on " + String.join(", ", full)
                + "; add a port to supervisor.slots.ports");
        }
    }

    /** Returns all of a device's executors to it at once, if it is steady, has a slot, and can reach their peers where those now run. */
    private void bringBack(String device, Draft draft, Reassigner reassigner) {
        List<ExecutorDetails> executors = draft.plannedOn(device);
        for (SupervisorDetails supervisor : draft.supervisors.named(device)) {
            Optional<WorkerSlot> slot = draft.slotOn(supervisor, executors.get(0));
            if (health.isSteady(supervisor) && slot.isPresent() && reassigner.reach(device, executors)) {
                executors.forEach(executor -> draft.put(executor, slot.get()));
                return;
            }
        }
    }

    /** Says which of the job's components are not where the plan has them. */
    private static String status(TopologyDetails topology, Draft draft) {
        List<String> sentences = new ArrayList<>();
        for (String device : draft.homes()) {
            Map<String, SortedSet<String>> byOutcome = new TreeMap<>();
            for (ExecutorDetails executor : draft.plannedOn(device)) {
                if (!draft.isHome(executor)) {
                    String outcome = draft.slots().containsKey(executor) ? "on " + draft.device(executor)
                        : "stopped, as no allowed device is within reach";
                    byOutcome.computeIfAbsent(outcome, key -> new TreeSet<>()).add(topology.getComponentFromExecutor(executor));
                }
            }
            if (!byOutcome.isEmpty()) {
                sentences.add("Until " + device + " is back: "
                    + byOutcome.entrySet().stream().map(outcome -> String.join(", ", outcome.getValue()) + " " + outcome.getKey())
                    .collect(Collectors.joining("; ")));
            }
        }
        return sentences.isEmpty() ? "Placed as planned" : String.join(". ", sentences);
    }
}
