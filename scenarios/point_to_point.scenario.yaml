description: Round a box to a goal 2 m ahead (task 1 of Dal Nevo's thesis)
robot: {preset: dei_turtlebot, max_speed: 0.5 m/s, max_turn_rate: 45 deg/s}
agent: gap_follower
world:
  obstacles:
    - box: {at: [0, 0], size: [0.2, 0.5], virtual: true}
task:
  kind: goal
  # The largest square within 0.1 m of (-1, 0).
  start: {x: [-1.07, -0.93], y: [-0.07, 0.07], yaw: [-0.01, 0.01]}
  goal: {at: [1, 0], radius: 0.15}
  area: {x: [-1.2, 1.2], y: [-1.2, 1.2]}
  time_limit: 30 s
control: {rate: 5 Hz}
episodes: {sim: 300}
contracts:
  success_rate: {at_least: 95%}
  collision_rate: {at_most: 5%}
  distance: {at_most: 2.2 m}
