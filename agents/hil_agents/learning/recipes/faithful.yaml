# The settings of Dal Nevo's thesis, with each task's own state and reward.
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
