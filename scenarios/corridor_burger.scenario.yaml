description: The corridor for a stock TurtleBot3 Burger
extends: corridor.scenario.yaml
robot: turtlebot3_burger
contracts:
  distance: {at_least: 3.4 m}
  laps: {at_least: 0.55}
