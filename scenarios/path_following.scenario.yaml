description: Follow two waves of a sine (task 2 of Dal Nevo's thesis)
robot: {preset: dei_turtlebot, max_speed: 0.2 m/s}
agent: pure_pursuit
task:
  kind: path
  sine: {amplitude: 0.5, wavelength: 1, x: [-1, 1]}
  # Along the path, which is atan(π), give or take 0.1.
  start: {x: -1, y: 0, yaw: [1.1626, 1.3626]}
  finish: {x: [0.95, 2], y: [-0.1, 0.1]}
  max_error: 0.2 m
  lookahead: 0.13 m
  speed: 0.2 m/s
  time_limit: 30 s
control: {rate: 5 Hz}
episodes: {sim: 300}
contracts:
  success_rate: {at_least: 95%}
  collision_rate: {at_most: 5%}
  cross_track_error: {at_most: 0.03 m}
