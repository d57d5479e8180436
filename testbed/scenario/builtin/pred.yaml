# RIoTBench's PRED graph (Shukla, Chaturvedi and Simmhan, 2017): two models, which the cloud keeps
# up to date, are applied to each of a city's readings.
#
#   source -> parse ----------+-> classify ----------+-> publish -> sink
#   model-notice -> download -+-> predict -+-> error -+
#                     parse ----> average -+
#
# The graph is RIoTBench's. It gives no costs, so work and memory are ours. Each model's operator is a
# join: it takes the latest model of the reading's sensor, and spends its work in place of applying it.
name: pred

devices:                                                 # cpu is in cores
  - {name: gw, count: 3, cpu: 0.2, memory: 512MiB}       # gateways that the sensors report to
  - {name: district, count: 2, cpu: 0.3, memory: 512MiB} # fog nodes in the city
  - {name: cloud, cpu: 1, memory: 2GiB}                  # could run the whole job, but is far away

network:
  delay: 45ms                                            # one way; what the links below leave is to the cloud
  jitter: 2ms
  bandwidth: 20Mbit
  links:                                                 # later lines override earlier ones, field by field
    - {between: [gw, gw], delay: 12ms, jitter: 1ms}
    - {between: [gw, district], delay: 7ms, jitter: 1ms}
    - {between: [gw, cloud], delay: 55ms}
    - {between: [district, district], delay: 3ms, jitter: 0.3ms, bandwidth: 90Mbit}

operators:                                               # work is CPU time a tuple
  - name: source
    at: gw
    rate: 24/s
    keys: 12                                             # sensors
    size: 380B
    values:                                              # what each sensor observes
      temperature: {mean: 18, spread: 3}
      humidity: {mean: 55, spread: 8}
      light: {mean: 9000, spread: 1500}
      dust: {mean: 1500, spread: 300}
      airquality_raw: {mean: 120, spread: 20}
    faults: {missing: 1%}
  - {name: model-notice, at: cloud, rate: 1/s, keys: 12, values: {version: {labels: 100}}}
  - {name: parse, inputs: [source], kind: parse, work: 1ms, memory: 32MiB}
  - {name: download, inputs: [model-notice], work: 1ms, wait: 20ms, memory: 32MiB}
  - {name: classify, inputs: [parse, download], kind: join, key: sensor, work: 1.5ms, memory: 128MiB}
  - {name: predict, inputs: [parse, download], kind: join, key: sensor, work: 1.2ms, memory: 96MiB}
  - {name: average, inputs: [parse], kind: aggregate, key: sensor, fields: [airquality_raw], window: 5, work: 0.2ms, memory: 32MiB}
  - {name: error, inputs: [predict, average], kind: join, key: sensor, work: 0.3ms, memory: 32MiB}
  - {name: publish, inputs: [classify, error], work: 0.3ms, wait: 1ms, memory: 16MiB}
  - {name: sink, inputs: [publish], deliver: district-1}

quality: {checks: [completeness], work: 0.8ms, beta: 1}

run: {placements: [equal-split, default, equality, tuned], repeats: 3, duration: 10s, seed: 1}
