# A thousand gateways in 250 factories on 4G, to try the speed of planning. No host could emulate it.
name: thousand
sites: [{name: f, count: 250, uplink: 5Mbit, delay: 0.5ms}]
devices:
  - {name: gw, count: 4, site: f, cpu: 4, speed: 0.2, memory: 2GiB}
  - {name: regional, cpu: 8, memory: 32GiB}
  - {name: cloud, cpu: 16, memory: 64GiB}
network:
  rtt: 110ms
  jitter: 8ms
  links:
    - {between: [gw, regional], rtt: 50ms, jitter: 8ms, loss: 0.1%}
    - {between: [gw, cloud], rtt: 75ms, jitter: 8ms, loss: 0.1%}
    - {between: [regional, cloud], rtt: 24ms, jitter: 0.5ms}
operators:
  - {name: sensors, at: gw, rate: 200000/s, size: 400B, keys: 20000}
  - {name: parse, inputs: [sensors], work: 0.1ms, size: 100B}
  - {name: score, inputs: [parse], work: 0.5ms, selectivity: 0.05}
  - {name: alert, inputs: [score], work: 0.05ms, deliver: cloud}
require: {p99: 150ms, lost: 0%}
