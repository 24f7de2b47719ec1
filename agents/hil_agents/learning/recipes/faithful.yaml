# The settings of Dal Nevo's thesis, with each task's own state and reward; for a robot that flies, Grando et al.'s.
format: 1
inputs: [features]
actor: [64, 64]
critic: [64, 64]
action_layer: 2
batch: 128
learning_rate: 3e-4
discount: 0.99
tau: 0.005
buffer: 1000000
warm_up: 1000
updates_per_step: 1
noise: {start: 0.3, end: 0.1, episodes: 300}
slots: 1
budget: {episodes: 200}
evaluate_every: {episodes: 20}
evaluation_episodes: 5

cases:
  - when: {start: policy}
    noise: {start: 0.1, end: 0.05, episodes: 50}
  - when: {task: path}
    budget: {episodes: 400}
  - when: {rig: robot}
    budget: {episodes: 100}
  - when: {task: roam}
    budget: {steps: 15000, episodes: null}
    evaluate_every: {steps: 5000, episodes: null}
  - when: {task: roam, rig: robot}
    budget: {steps: 5000}
  - when: {robot: aerial, task: [goal, waypoints]}
    # The paper's state, in parts, so that the conv actor's scan can take the place of the 20 ranges.
    inputs: [{kind: ranges, count: 20}, last_command, goal]
    actor: mlp3
    critic: [512, 512, 512]
    batch: 256
    learning_rate: 1e-3
    # 1,500 in room 2.
    budget: {episodes: 1000}
    # The paper is silent on the rest, which is as in its authors' repository hydrone_deep_rl_icra.
    noise: {kind: ornstein_uhlenbeck, theta: 0.15, start: 0.71, end: 0.2, episodes: 64}
    action_layer: 1
    buffer: 50000
    tau: 0.001
  - when: {robot: aerial, task: [goal, waypoints], algo: sac}
    tau: 0.01
