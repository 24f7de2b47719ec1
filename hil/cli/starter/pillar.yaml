# `hil run scenarios/pillar.scenario.yaml` judges this file, and pytest collects it.
robot: turtlebot3_burger
agent: ../agent.py:act
world:
  walls: [[-2, -2], [2, -2], [2, 2], [-2, 2]]
  obstacles:
    - cylinder: {at: [0, [-0.2, 0.2]], radius: 0.15}   # a pair is a range, drawn for each episode
task:
  kind: goal
  start: {x: -1, y: [-0.1, 0.1], yaw: [-10°, 10°]}
  goal: {at: [1, 0], radius: 0.15}
  time_limit: 25 s
control: {rate: 5 Hz}
episodes: 100
faults:
  lidar_noise: {sigma: 1 cm}
  scan_latency: {delay: 50 ms}
contracts:
  success_rate: {at_least: 90%}
  distance: {at_most: 2.6 m}
  decision_latency: {at_most: 50 ms}
