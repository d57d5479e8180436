name: "plant"
devices:
  - {name: "gw", cpu: 0.5, memory: 512MiB}
  - {name: "fog", cpu: 0.8, memory: 512MiB}
network:
  delay: 10ms
  jitter: 0ms
  loss: 0%
  bandwidth: unlimited
operators:
  - {name: "sensors", at: {"gw": 1}, rate: 12/s, batch: 1, size: 100B, keys: 3, work: 0ms, memory: 0MiB}
  - {name: "clean", inputs: ["sensors"], selectivity: 0.8, work: 1ms, memory: 0MiB}
  - {name: "mean", inputs: ["clean"], kind: aggregate, key: ["sensor"], window: 2, fields: ["humidity", "pressure", "temperature"], work: 0.2ms, memory: 0MiB}
  - {name: "store", inputs: ["clean"], selectivity: 1, work: 0ms, memory: 0MiB, only: ["fog"]}
quality: {checks: ["completeness"], work: 0ms, beta: 1}
events:
  - {after: 2s, link: {between: [["gw"], ["fog"]], delay: 20ms}}
planner: {threshold: 90%}
run: {placements: ["tuned", "default", "plans/given-split.json"], repeats: 1, duration: 4s, seed: 1, failover: false}
