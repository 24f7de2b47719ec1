description: The pillar arena with an obstacle that crosses, recorded as MCAP on the embedded simulator
rig: bag:crossing_sim.mcap
agent: gap_follower
contracts:
  baseline: {}
  unsafe_commands: {horizon: 0.5 s}
