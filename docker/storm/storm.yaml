# The settings of every daemon and worker, and so of every placement alike.
# Each container adds its own name and Nimbus's when it starts.

storm.local.dir: /run/fogstorm/storm
storm.log4j2.conf.dir: /opt/fogstorm/conf
storm.scheduler: fogstorm.daemon.DrawScheduler
nimbus.topology.validator: fogstorm.plan.PlanValidator
storm.resource.isolation.plugin.enable: true
storm.resource.isolation.plugin: fogstorm.daemon.WorkerLauncher
supervisor.slots.ports: [6700]

# Nothing reads Storm's own metrics.
storm.metricstore.class: org.apache.storm.metricstore.NoOpMetricStore
storm.daemon.metrics.reporter.plugins: [fogstorm.daemon.NoReporter]
worker.metrics: {}
topology.builtin.metrics.bucket.size.secs: 86400
executor.metrics.frequency.secs: 86400

# React within a second, so that trials follow each other quickly.
nimbus.monitor.freq.secs: 1
supervisor.monitor.frequency.secs: 1
supervisor.worker.shutdown.sleep.secs: 1
storm.messaging.netty.min_wait_ms: 100
storm.messaging.netty.max_wait_ms: 300

# Never take a starved device for a dead one: fogstorm watches the processes
# itself, and a reassignment would change the placement that is being measured.
nimbus.task.timeout.secs: 200000
nimbus.task.launch.secs: 200000
supervisor.worker.start.timeout.secs: 600
supervisor.worker.timeout.secs: 200000
storm.zookeeper.session.timeout: 20000000
storm.zookeeper.connection.timeout: 30000
supervisor.thrift.socket.timeout.ms: 20000
blacklist.scheduler.tolerance.count: 1000000

# Idle less expensively. Stock executors poll their queues, which costs up to a
# third of a core each; ours sleep until a tuple arrives.
storm.messaging.transport: fogstorm.daemon.QuickTransport
topology.bolt.wait.strategy: fogstorm.wake.SleepUntilWoken
topology.backpressure.wait.progressive.level2.count: 0
topology.backpressure.check.millis: 500
nimbus.assignments.service.threads: 2

# Do no housekeeping while a trial measures. A daemon that has run for weeks does
# these chores in a millisecond; a new one would use up its device's cap on them.
supervisor.enable: false # this stops only the polling for assignments, which Nimbus pushes anyway
supervisor.heartbeat.frequency.secs: 86400
supervisor.localizer.cleanup.interval.ms: 86400000
supervisor.localizer.update.blob.interval.secs: 86400
worker.heartbeat.frequency.secs: 86400
worker.blob.update.poll.interval.secs: 86400
worker.log.level.reset.poll.secs: 86400
task.refresh.poll.secs: 86400
task.credentials.poll.secs: 86400

# fogstorm accounts for every tuple itself, without the traffic of acks.
topology.acker.executors: 0
