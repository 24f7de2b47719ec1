description: Fly a tour of seven waypoints in a room with four cylinders, in 3D
extends: aerial/3d_room2.yaml
agent: aerial_tour_3d_room2-sac
task:
  kind: waypoints
  waypoints: [[3.6, 2.6, 1.5], [0, 2.5, 2], [-3.6, 2.6, 3], [-2, 0, 2.5], [-2.6, -3.6, 2], [3.6, -2.6, 3], [0, 0, 2.5]]
  radius: 0.5 m
contracts:
  time: {at_most: 150 s}
  waypoints_reached: {at_least: 95%}
