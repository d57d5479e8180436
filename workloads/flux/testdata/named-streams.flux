name: "photos"

includes:
    - resource: true
      file: "/photos-default.yaml"
      override: false

    - resource: false
      file: "photos-site.yaml"
      override: true

spouts:
  - {id: "cameras", className: "photos.CameraSpout"}

bolts:
  - {id: "resize", className: "photos.ResizeBolt"}
  - {id: "detect", className: "photos.DetectBolt"}
  - {id: "progress", className: "photos.ProgressBolt"}
  - {id: "purge", className: "photos.PurgeBolt"}

streams:
  - {from: "cameras", to: "resize", grouping: {type: SHUFFLE}}
  - {from: "resize", to: "detect", grouping: {type: LOCAL_OR_SHUFFLE}}
  - {from: "resize", to: "progress", grouping: {type: FIELDS, args: ["photo"], streamId: "progress"}}
  - {from: "detect", to: "progress", grouping: {type: FIELDS, args: ["photo"], streamId: "progress"}}
  - {from: "progress", to: "purge", grouping: {type: LOCAL_OR_SHUFFLE, streamId: "purge"}}
