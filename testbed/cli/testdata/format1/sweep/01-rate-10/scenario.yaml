name: "line"
devices:
  - {name: "gw", cpu: 0.5, memory: 512MiB}
  - {name: "fog", cpu: 0.8, memory: 512MiB}
network:
  delay: 10ms
  jitter: 0ms
  loss: 0%
  bandwidth: unlimited
operators:
  - {name: "sensors", at: {"gw": 1}, rate: 10/s, batch: 1, size: 100B, work: 0ms, memory: 0MiB}
  - {name: "store", inputs: ["sensors"], selectivity: 1, work: 1ms, memory: 0MiB, only: ["fog"]}
require: {p50: 50ms}
planner: {threshold: 90%}
run: {placements: ["tuned"], repeats: 1, duration: 3s, seed: 1}
