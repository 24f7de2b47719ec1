description: Keep driving round a square corridor (task 3 of Dal Nevo's thesis)
robot: {preset: dei_turtlebot, max_speed: 0.3 m/s}
agent: napvig
world:
  walls: [[-1, -1], [1, -1], [1, 1], [-1, 1]]
  obstacles:
    - box: {at: [0, 0], size: [0.6, 0.6]}
task:
  kind: roam
  # Within 8 cm of the centre line, facing anticlockwise.
  start:
    - {x: [-0.65, 0.65], y: [-0.73, -0.57], yaw: 0°}
    - {x: [0.57, 0.73], y: [-0.65, 0.65], yaw: 90°}
    - {x: [-0.65, 0.65], y: [0.57, 0.73], yaw: 180°}
    - {x: [-0.73, -0.57], y: [-0.65, 0.65], yaw: -90°}
  around: [0, 0]
  ranges: 16
  min_range: 0.2 m
  time_limit: 17 s
control: {rate: 5 Hz}
episodes: {sim: 300}
contracts:
  success_rate: {at_least: 95%}
  collision_rate: {at_most: 5%}
  distance: {at_least: 4.8 m}
  laps: {at_least: 0.8}
