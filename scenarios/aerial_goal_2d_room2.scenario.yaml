description: Fly to a goal in a room with four cylinders, in 2D
extends: aerial/2d_room2.yaml
agent: aerial_goal_2d_room2-sac
task:
  kind: goal
  goal: {at: [3.6, 2.6], radius: 0.5 m}
contracts:
  time: {at_most: 30 s}
