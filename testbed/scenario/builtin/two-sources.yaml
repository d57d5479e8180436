# A port steers its trucks. Two feeds from opposite ends are prepared apart,
# merged, and turned into advice for the harbour office:
#
#   cranes -> smooth -+-> merge -> advise
#   trucks -> locate -+
name: two-sources

devices:                                                  # cpu is in cores
  - {name: quay-gw, count: 2, cpu: 0.2, memory: 384MiB}   # gateways on the cranes: quay-gw-1 and quay-gw-2
  - {name: gate-gw, count: 2, cpu: 0.2, memory: 448MiB}   # gateways at the truck gates
  - {name: quay-fog, cpu: 0.3, memory: 512MiB}            # a fog node near each feed
  - {name: gate-fog, cpu: 0.2, memory: 640MiB}
  - {name: office, cpu: 0.3, memory: 768MiB}              # the harbour office, between the two
  - {name: city, count: 2, cpu: 0.4, memory: 512MiB}      # fog nodes across the river
  - {name: cloud, cpu: 1, memory: 2GiB}                   # could run the whole job, but is far away

network:
  delay: 14ms                                             # one way, wherever no link says otherwise
  jitter: 1ms
  bandwidth: 30Mbit
  links:                                                  # later lines override earlier ones, field by field
    - {between: [quay-gw, [quay-gw, quay-fog]], delay: 4ms}
    - {between: [gate-gw, [gate-gw, gate-fog]], delay: 3ms}
    - {between: [office, [quay-gw, gate-gw]], delay: 9ms}
    - {between: [office, [quay-fog, gate-fog]], delay: 5ms, bandwidth: 80Mbit}
    - {between: [quay-fog, gate-fog], delay: 10ms, bandwidth: 80Mbit}
    - {between: [city, [quay-gw, gate-gw]], delay: 22ms, jitter: 2ms}
    - {between: [city, [quay-fog, gate-fog]], delay: 18ms, bandwidth: 50Mbit}
    - {between: [city, city], delay: 3ms, jitter: 0.3ms, bandwidth: 90Mbit}
    - {between: [cloud, [quay-gw, gate-gw]], delay: 58ms, jitter: 3ms}
    - {between: [cloud, [quay-fog, gate-fog, office]], delay: 52ms, jitter: 2ms}
    - {between: [cloud, city], delay: 40ms, jitter: 2ms, bandwidth: 90Mbit}

operators:                                                # work is CPU time a tuple
  - {name: cranes, at: quay-gw, rate: 50/s, size: 200B}   # the total, shared evenly
  - {name: trucks, at: {gate-gw-1: 70%, gate-gw-2: 30%}, rate: 30/s}
  - {name: smooth, inputs: [cranes], work: 1.2ms, selectivity: 0.9, memory: 64MiB}
  - {name: locate, inputs: [trucks], work: 1.5ms, memory: 96MiB}
  - {name: merge, inputs: [smooth, locate], work: 1.3ms, memory: 96MiB}
  - {name: advise, inputs: [merge], work: 0.6ms, memory: 32MiB, deliver: office}

quality: {checks: [completeness], work: 0.8ms, beta: 1}

run: {placements: [equal-split, default, equality, tuned], repeats: 3, duration: 10s, seed: 1}
