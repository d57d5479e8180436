name: "window"

components:
  - id: "length"
    className: "org.apache.storm.topology.base.BaseWindowedBolt$Count"
    constructorArgs: [20]

spouts:
  - {id: "levels", className: "tank.LevelSpout"}

bolts:
  - id: "smooth"
    className: "tank.SmoothBolt"
    configMethods:
      - name: "withWindow"
        args: [ref: "length"]
  - {id: "alarm", className: "tank.AlarmBolt"}

streams:
  - {from: "levels", to: "smooth", grouping: {type: FIELDS, args: ["tank"]}}
  - {from: "smooth", to: "alarm", grouping: {type: SHUFFLE}}
