# A factory watches its machines. Each reading is parsed, analysed in two ways
# side by side, and turned into alerts for the control room:
#
#   sensors -> split -+-> left --+-> alert
#                     +-> right -+
name: diamond

devices:                                              # cpu is in cores
  - {name: gw, count: 4, cpu: 0.2, memory: 384MiB}    # gateways on the shop floor: gw-1 to gw-4
  - {name: plant, count: 2, cpu: 0.3, memory: 512MiB} # fog nodes in the building
  - {name: town, count: 2, cpu: 0.3, memory: 640MiB}  # fog nodes at the carrier's exchange
  - {name: region, cpu: 0.4, memory: 512MiB}          # a fog node in the next city
  - {name: cloud, cpu: 1, memory: 2GiB}               # could run the whole job, but is far away

network:
  delay: 45ms                                         # one way; what the links below leave is to the cloud
  jitter: 2ms
  bandwidth: 50Mbit
  links:                                              # later lines override earlier ones, field by field
    - {between: [gw, gw], delay: 6ms, jitter: 1ms, bandwidth: 20Mbit}
    - {between: [gw, plant], delay: 4ms, jitter: 1ms, bandwidth: 20Mbit}
    - {between: [gw, town], delay: 13ms, jitter: 1ms, bandwidth: 20Mbit}
    - {between: [gw, region], delay: 24ms, bandwidth: 20Mbit}
    - {between: [gw, cloud], delay: 55ms, bandwidth: 20Mbit}
    - {between: [plant, plant], delay: 2ms, jitter: 0.2ms, bandwidth: 90Mbit}
    - {between: [plant, town], delay: 9ms, jitter: 1ms}
    - {between: [plant, region], delay: 20ms}
    - {between: [plant, cloud], delay: 50ms}
    - {between: [town, town], delay: 3ms, jitter: 0.3ms, bandwidth: 90Mbit}
    - {between: [town, region], delay: 12ms, jitter: 1ms}

operators:                                            # work is CPU time a tuple
  - {name: sensors, at: {gw-1: 60%, gw-2: 40%}, rate: 80/s, size: 200B}
  - {name: split, inputs: [sensors], work: 0.5ms, selectivity: 0.9, memory: 48MiB}
  - {name: left, inputs: [split], work: 1.3ms, selectivity: 0.8, memory: 96MiB}
  - {name: right, inputs: [split], work: 1ms, selectivity: 0.6, memory: 96MiB}
  - {name: alert, inputs: [left, right], work: 0.3ms, memory: 32MiB, deliver: plant-1}

quality: {checks: [completeness], work: 0.8ms, beta: 1}

run: {placements: [equal-split, default, equality, tuned], repeats: 3, duration: 10s, seed: 1}
