description: Fly to a goal in an empty room, in 2D
extends: aerial/2d.yaml
agent: aerial_goal_2d_room1-sac
task:
  kind: goal
  goal: {at: [2, 2], radius: 0.5 m}
contracts:
  time: {at_most: 15 s}
