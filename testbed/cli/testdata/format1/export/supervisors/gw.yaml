# Add these lines to storm.yaml on the supervisor that is this device.
# If it already has supervisor.scheduler.meta, add the entry to that.
supervisor.scheduler.meta:
  fogstorm.device: "gw"
