version: 2
kind: task
description: >
  Sankaranarayanan and Hannaford's experiment: two users keep a cube on a target, under three
  coupling schemes at three packet rates, after five practice trials.

title: Move the cube together
instructions: |
  You and your partner hold one cube between you. User 1 presses on its left side, and user 2 on its
  right side. Keep touching it all the time.

  When the target turns from green to purple, it starts to move. Together, keep the centre of the
  cube on it.

  The cube is blue while you press well. If it turns red, press less. You may rest between runs, and
  stop at any time.
prompt: Move the stylus all the way to your own side, and start when you are ready.

topology: coupling
arguments: {scene: tracking, users: 2, network: italy}
# The target waits for 2 s, and then crosses the line once.
duration_s: 62

factors:
  scheme: [1, 2, 3]
  packet_rate: [1000, 500, 100]

training:
  - {condition: scheme=1 packet_rate=1000}
  - {condition: scheme=2 packet_rate=1000}
  - {condition: scheme=3 packet_rate=1000}
  - {condition: scheme=2 packet_rate=500}
  - {condition: scheme=3 packet_rate=100}

order: random
seed: 1
measures:
  - coherency_rms_mm
  - coherency_peak_mm
  - users.user1.force_rms_n
  - users.user2.force_rms_n
  - tracking_rms_mm
  - drag_ns_per_m
