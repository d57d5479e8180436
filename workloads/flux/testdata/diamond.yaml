# One spout feeds two branches, which join again.
---
name: "diamond"

config:
  topology.workers: 2

spouts:
  - id: "meters"
    className: "plant.MeterSpout"
    parallelism: 1

bolts:
  - id: "clean"
    className: "plant.CleanBolt"
    parallelism: 2
  - id: "peak"
    className: "plant.PeakBolt"
    parallelism: 2
  - id: "mean"
    className: "plant.MeanBolt"
    parallelism: 2
  - id: "store"
    className: "plant.StoreBolt"
    parallelism: 2

streams:
  - name: "meters --> clean" # only a label
    from: "meters"
    to: "clean"
    grouping:
      type: FIELDS
      args: ["meter"]
  - name: "clean --> peak" # only a label
    from: "clean"
    to: "peak"
    grouping:
      type: SHUFFLE
  - name: "clean --> mean" # only a label
    from: "clean"
    to: "mean"
    grouping:
      type: SHUFFLE
  - name: "peak --> store" # only a label
    from: "peak"
    to: "store"
    grouping:
      type: SHUFFLE
  - name: "mean --> store" # only a label
    from: "mean"
    to: "store"
    grouping:
      type: SHUFFLE
