description: The pillar arena, recorded as MCAP in Gazebo, replayed with further faults
rig: bag:pillars_gazebo.mcap
agent: gap_follower
faults:
  lidar_noise: {sigma: 1 cm}
  scan_latency: {delay: 50 ms}
contracts:
  baseline: {}
  clean_deviation: {linear: 5 cm/s, angular: 0.5 rad/s, at_most: 10%}
  unsafe_commands: {horizon: 0.5 s}
