# Add these lines to storm.yaml on Nimbus.
storm.scheduler: fogstorm.plan.PlanScheduler
nimbus.topology.validator: fogstorm.plan.PlanValidator
fogstorm.plans: fogstorm-plans

# If it already names a scheduler or a validator, move that class here.
# fogstorm.others.scheduler: org.apache.storm.scheduler.DefaultScheduler
# fogstorm.others.validator: org.apache.storm.nimbus.DefaultTopologyValidator
