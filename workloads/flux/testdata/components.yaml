name: "orders"

components:
  - id: "decoder"
    className: "shop.OrderDecoder"
  - id: "queueConfig"
    className: "shop.QueueConfig"
    constructorArgs:
      - "queue.example:5672"
      - ["orders"]
    properties:
      - name: "decoder"
        ref: "decoder"

spouts:
  - id: "queue"
    className: "shop.QueueSpout"
    constructorArgs:
      - ref: "queueConfig"

bolts:
  - id: "items"
    className: "shop.ShellBolt"
    constructorArgs:
      # The command, and the fields that it emits.
      - ["python3", "items.py"]
      - ["item"]
  - {id: "tally", className: "shop.TallyBolt"}
  - {id: "print", className: "shop.PrintBolt"}

streams:
  - {from: "queue", to: "items", grouping: {type: SHUFFLE}}
  - {from: "items", to: "tally", grouping: {type: FIELDS, args: ["item"]}}
  - {from: "tally", to: "print", grouping: {type: SHUFFLE}}
