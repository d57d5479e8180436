package fogstorm.plan;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import org.apache.storm.Config;
import org.apache.storm.daemon.StormCommon;
import org.apache.storm.daemon.nimbus.Nimbus;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.metric.StormMetricsRegistry;
import org.apache.storm.scheduler.Cluster;
import org.apache.storm.scheduler.ExecutorDetails;
import org.apache.storm.scheduler.IScheduler;
import org.apache.storm.scheduler.SchedulerAssignmentImpl;
import org.apache.storm.scheduler.SupervisorDetails;
import org.apache.storm.scheduler.Topologies;
import org.apache.storm.scheduler.TopologyDetails;
import org.apache.storm.scheduler.WorkerSlot;
import org.apache.storm.scheduler.resource.normalization.ResourceMetrics;
import org.apache.storm.testing.TestWordCounter;
import org.apache.storm.testing.TestWordSpout;
import org.apache.storm.topology.TopologyBuilder;
import org.apache.storm.utils.ServerUtils;
import org.apache.storm.utils.Time;
import org.apache.storm.utils.Utils;

/** Does to the plug-in what Nimbus does, on simulated time. A supervisor's id and host are its device; one in capitals has no name in plans. */
final class Simulation {
    static final int ROUND_SECS = 10;

    final Map<String, Object> nimbusConf = new HashMap<>(Utils.readDefaultConfig());
    /** The number of slots of each supervisor that is up. */
    final Map<String, Integer> supervisors = new TreeMap<>();
    IScheduler scheduler;
    TopologyDetails topology;
    Map<ExecutorDetails, WorkerSlot> slots = new HashMap<>();
    String status;
    /** Of each worker, in MiB. */
    final Map<String, Double> heaps = new TreeMap<>();

    private final Set<WorkerSlot> dead = new HashSet<>();

    Simulation(Map<String, Integer> supervisors) {
        this.supervisors.putAll(supervisors);
        restart(new PlanScheduler());
    }

    /** Returns the job in, work, out, with one instance of each. */
    static TopologyBuilder chain() {
        TopologyBuilder builder = new TopologyBuilder();
        builder.setSpout("in", new TestWordSpout());
        builder.setBolt("work", new TestWordCounter()).shuffleGrouping("in");
        builder.setBolt("out", new TestWordCounter()).shuffleGrouping("work");
        return builder;
    }

    void restart(IScheduler next) {
        scheduler = next;
        scheduler.prepare(nimbusConf, new StormMetricsRegistry());
    }

    /** Takes a plan with single quotes, or null, and runs the first round. */
    void submit(TopologyBuilder builder, Map<String, Object> settings, String plan) throws Exception {
        Map<String, Object> conf = new HashMap<>(settings);
        StormTopology job = builder.createTopology();
        PlanValidator validator = new PlanValidator();
        validator.prepare(nimbusConf);
        Path file = Files.createTempFile("plan", ".json");
        try {
            if (plan != null) {
                conf.put(PlanFile.SETTING, Files.writeString(file, plan.replace('\'', '"')).toString());
            }
            validator.validate("job", conf, job);
        } finally {
            Files.delete(file);
        }
        Map<String, Object> all = Utils.merge(nimbusConf, conf);
        all.put(Config.TOPOLOGY_NAME, "job");
        if (ServerUtils.isRas(nimbusConf)) {
            Nimbus.setUpAckerExecutorConfigs("job", all, all, ServerUtils.getEstimatedWorkerCountForRasTopo(all, job));
        }
        Map<ExecutorDetails, String> executors = new HashMap<>();
        for (Map.Entry<String, Integer> tasks : new TreeMap<>(ServerUtils.getComponentParallelism(all, StormCommon.systemTopology(all, job))).entrySet()) {
            for (int i = 0; i < tasks.getValue() && !tasks.getKey().equals("__system"); i++) {
                executors.put(new ExecutorDetails(executors.size() + 1, executors.size() + 1), tasks.getKey());
            }
        }
        topology = new TopologyDetails("job", all, job, (Integer) all.get(Config.TOPOLOGY_WORKERS), executors, Time.currentTimeSecs(), "user");
        round();
    }

    /** Has the workers on these devices time out by the next round. */
    void crash(String... devices) {
        slots.values().stream().filter(slot -> List.of(devices).contains(slot.getNodeId())).forEach(dead::add);
        slots.values().removeAll(dead);
    }

    /** Takes their supervisors too. */
    void kill(String... devices) {
        crash(devices);
        supervisors.keySet().removeAll(List.of(devices));
    }

    void round() {
        Time.advanceTimeSecs(ROUND_SECS);
        Map<String, SupervisorDetails> details = new HashMap<>();
        supervisors.forEach((device, count) -> {
            List<Integer> ports = new ArrayList<>();
            for (int port = 1; port <= count; port++) {
                if (!dead.contains(new WorkerSlot(device, port))) {
                    ports.add(port);
                }
            }
            Map<String, String> meta = Character.isUpperCase(device.charAt(0)) ? null : Map.of("fogstorm.device", device);
            details.put(device, new SupervisorDetails(device, device, meta, ports,
                Map.of(Config.SUPERVISOR_CPU_CAPACITY, 400.0, Config.SUPERVISOR_MEMORY_CAPACITY_MB, 4096.0)));
        });
        dead.clear();
        Topologies topologies = new Topologies(topology);
        Cluster cluster = new Cluster(new Nimbus.StandaloneINimbus(), new ResourceMetrics(new StormMetricsRegistry()), details,
            Map.of("job", new SchedulerAssignmentImpl("job", slots, null, null)), topologies, nimbusConf);
        scheduler.schedule(topologies, cluster);
        slots = cluster.getAssignmentById("job") == null ? new HashMap<>() : new HashMap<>(cluster.getAssignmentById("job").getExecutorToSlot());
        heaps.clear();
        cluster.getWorkerResourcesMap().getOrDefault("job", Map.of()).forEach((slot, resources) -> heaps.put(slot.getId(), resources.get_mem_on_heap()));
        status = cluster.getStatus("job");
    }

    /** Returns the seconds until the assignment changes, or -1 if an hour passes. */
    int secondsToChange() {
        Map<ExecutorDetails, WorkerSlot> before = slots;
        for (int seconds = ROUND_SECS; seconds < 3600; seconds += ROUND_SECS) {
            round();
            if (!slots.equals(before)) {
                return seconds;
            }
        }
        return -1;
    }

    /** Returns the job's own components in each worker, such as "{fog:1=[out, work], gw:1=[in]}". */
    String workers() {
        Map<String, Set<String>> workers = new TreeMap<>();
        slots.forEach((executor, slot) -> {
            Set<String> components = workers.computeIfAbsent(slot.getId(), id -> new TreeSet<>());
            components.add(topology.getComponentFromExecutor(executor));
            components.removeIf(Routing::isSystem);
        });
        return workers.toString();
    }

    /** Returns the device of each of a component's executors, by task. */
    String devices(String component) {
        return topology.getComponentToExecutors().get(component).stream().sorted(Comparator.comparingInt(ExecutorDetails::getStartTask))
            .map(executor -> slots.get(executor).getNodeId()).toList().toString();
    }

    int instances(String component) {
        return topology.getComponentToExecutors().get(component).size();
    }
}
