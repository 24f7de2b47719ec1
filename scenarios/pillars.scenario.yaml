description: Cross a hexagonal arena with nine pillars, with a noisy LiDAR
robot: turtlebot3_burger
agent: gap_follower
world:
  walls: [[2.8, 0], [1.4, 2.4], [-1.4, 2.4], [-2.8, 0], [-1.4, -2.4], [1.4, -2.4]]
  obstacles:
    - cylinder: {at: [-1, -1], radius: 0.15}
    - cylinder: {at: [-1, 0], radius: 0.15}
    - cylinder: {at: [-1, 1], radius: 0.15}
    - cylinder: {at: [0, -1], radius: 0.15}
    - cylinder: {at: [0, 0], radius: 0.15}
    - cylinder: {at: [0, 1], radius: 0.15}
    - cylinder: {at: [1, -1], radius: 0.15}
    - cylinder: {at: [1, 0], radius: 0.15}
    - cylinder: {at: [1, 1], radius: 0.15}
task:
  kind: goal
  start: {x: [-2, -1.6], y: [-0.8, 0.8], yaw: [-180°, 180°]}
  goal: {at: [[1.6, 2], [-0.8, 0.8]], radius: 0.15}
  time_limit: 60 s
control: {rate: 5 Hz}
episodes: {sim: 300}
faults:
  lidar_noise: {sigma: 1 cm}
  lidar_dropout: {probability: 2%}
contracts:
  success_rate: {at_least: 95%}
  distance: {at_most: 4.2 m}
  time: {at_most: 25 s}
