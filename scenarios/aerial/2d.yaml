# What the scenarios of the aerial study (Grando et al.) share. This quadrotor holds its height.
robot: {preset: quadrotor, max_climb: 0}
world:
  walls: [[-5, -5], [5, -5], [5, 5], [-5, 5]]
  height: 6 m
task: &task
  # The paper starts every trial alike. This spread is ours, so that trials differ.
  start: {x: [-0.25, 0.25], y: [-0.25, 0.25], z: 2.5, yaw: [-180°, 180°]}
  features: ranges
  reward: sparse
  ranges: 20
  min_range: 0.5 m
  # 500 steps a leg.
  leg_time_limit: 100 s
  time_limit: 700 s
# A new random goal follows each arrival.
training_task:
  <<: *task
  kind: waypoints
  waypoints: [&any [[-4.2, 4.2], [-4.2, 4.2]], *any, *any, *any, *any, *any, *any]
  radius: 0.5 m
  room: 0.7 m
control: {rate: 5 Hz}
episodes: {sim: 100, gazebo: 20}
# Plain ratios, as in the paper.
contracts:
  success_rate: {at_least: 95%, confidence: none}
  collision_rate: {at_most: 5%, confidence: none}
