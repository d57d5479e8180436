name: plant
devices:
  - {name: gw, cpu: 0.5, memory: 512MiB}
  - {name: fog, cpu: 0.8, memory: 512MiB}
network: {delay: 10ms}
operators:
  - {name: sensors, at: gw, rate: 12/s, keys: 3}
  - {name: clean, inputs: [sensors], work: 1ms, selectivity: 0.8}
  - {name: mean, inputs: [clean], kind: aggregate, key: sensor, window: 2, work: 0.2ms}
  - {name: store, inputs: [clean], only: [fog]}
quality: {checks: [completeness]}
events:
  - {after: 2s, link: {between: [gw, fog], delay: 20ms}}
run: {placements: [tuned, default, split.json], repeats: 1, duration: 4s}
