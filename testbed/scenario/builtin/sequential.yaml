# A water utility watches its pumps. Readings pass through a chain, and the
# results go to the dispatchers' server:
#
#   sensors -> parse -> clean -> score -> report
name: sequential

devices:                                                 # cpu is in cores
  - {name: gw, count: 3, cpu: 0.2, memory: 384MiB}       # gateways at the pumps: gw-1 to gw-3
  - {name: mast, count: 3, cpu: 0.2, memory: 512MiB}     # fog nodes at the radio masts
  - {name: district, count: 2, cpu: 0.3, memory: 640MiB} # fog nodes in district offices
  - {name: dispatch, cpu: 0.4, memory: 512MiB}           # the dispatchers' server
  - {name: cloud, cpu: 1, memory: 2GiB}                  # could run the whole job, but is far away

network:
  delay: 40ms                                            # one way; what the links below leave is to the cloud
  jitter: 1ms
  bandwidth: 60Mbit
  links:                                                 # later lines override earlier ones, field by field
    - {between: [gw, gw], delay: 18ms, jitter: 2ms, bandwidth: 15Mbit}
    - {between: [gw, mast], delay: 12ms, jitter: 2ms, bandwidth: 15Mbit}
    - {between: [gw-1, mast-1], delay: 6ms}              # each gateway has one mast near it
    - {between: [gw-2, mast-2], delay: 7ms}
    - {between: [gw-3, mast-3], delay: 8ms}
    - {between: [gw, district], delay: 15ms, jitter: 2ms, bandwidth: 15Mbit}
    - {between: [gw, dispatch], delay: 22ms, jitter: 2ms, bandwidth: 15Mbit}
    - {between: [gw, cloud], delay: 60ms, jitter: 3ms, bandwidth: 15Mbit}
    - {between: [mast, mast], delay: 6ms, bandwidth: 40Mbit}
    - {between: [mast, district], delay: 8ms, bandwidth: 40Mbit}
    - {between: [mast, dispatch], delay: 15ms, bandwidth: 40Mbit}
    - {between: [mast, cloud], delay: 52ms, bandwidth: 40Mbit}
    - {between: [district, district], delay: 5ms}
    - {between: [district, dispatch], delay: 8ms}

operators:                                               # work is CPU time a tuple
  - {name: sensors, at: gw, rate: 80/s, size: 150B}      # the total, shared evenly
  - {name: parse, inputs: [sensors], work: 0.5ms, memory: 48MiB}
  - {name: clean, inputs: [parse], work: 1ms, selectivity: 0.9, memory: 96MiB}
  - {name: score, inputs: [clean], work: 1.5ms, memory: 96MiB}
  - {name: report, inputs: [score], work: 0.4ms, memory: 32MiB, deliver: dispatch}

quality: {checks: [completeness], work: 0.8ms, beta: 1}

run: {placements: [equal-split, default, equality, tuned], repeats: 3, duration: 10s, seed: 1}
