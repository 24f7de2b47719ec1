description: Fly to a goal in a room with four cylinders, in 3D
extends: aerial/3d_room2.yaml
agent: aerial_goal_3d_room2-sac
task:
  kind: goal
  goal: {at: [3.6, 2.6, 1.5], radius: 0.5 m}
contracts:
  time: {at_most: 30 s}
