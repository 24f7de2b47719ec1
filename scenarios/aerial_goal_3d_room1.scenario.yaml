description: Fly to a goal in an empty room, in 3D
extends: aerial/3d.yaml
agent: aerial_goal_3d_room1-sac
task:
  kind: goal
  goal: {at: [2, 2, 2], radius: 0.5 m}
contracts:
  time: {at_most: 15 s}
