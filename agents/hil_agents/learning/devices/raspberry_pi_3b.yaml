# The control rates that Dal Nevo's thesis reports with one update in each step. It gives no time for a decision.
format: 1
description: Raspberry Pi 3B, from Dal Nevo's thesis
timings:
  - {algo: ddpg, width: 64, batch: 128, rate: 5.8 Hz}
  - {algo: td3, width: 64, batch: 128, rate: 5.9 Hz}
  - {algo: sac, width: 64, batch: 128, rate: 3.3 Hz}
