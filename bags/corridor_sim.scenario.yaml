description: A lap of the corridor, recorded as a ROS 1 bag on the embedded simulator
rig: bag:corridor_sim.bag
robot: {preset: dei_turtlebot, max_speed: 0.3 m/s}
agent: napvig
contracts:
  baseline: {}
  unsafe_commands: {horizon: 0.5 s}
