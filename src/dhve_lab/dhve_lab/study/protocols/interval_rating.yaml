version: 2
kind: rating
description: >
  Schuwerk and Steinbach's first experiment: seven interpolation intervals and the two references,
  each rated once on a five-point scale.

title: How does the cube feel?
instructions: |
  You will push a cube from left to right. Keep it as close as you can to the moving target.

  After each run, rate how the force felt. First you will feel two references: one that deserves
  a 5, and one that deserves a 1. You can feel them again before any trial.

  There are no right or wrong answers. You may rest between runs, and stop at any time.
prompt: Move the stylus all the way to the left, and start when you are ready.
question: Compared with the reference for 5, how did the force feel?
scale:
  5: no difference
  4: perceptible, but not disturbing
  3: slightly disturbing
  2: disturbing
  1: strongly disturbing

topology: client_server
arguments:
  # The server moves the cube. With a replica, every run would feel the same.
  authority: server
  scene: pursuit
  users: 1
  network: none
  weber: 0.25
duration_s: 6

conditions:
  none: {traffic: perceptual, interpolation: none}
  10 ms: {traffic: perceptual, interpolation: linear, interval_ms: 10}
  50 ms: {traffic: perceptual, interpolation: linear, interval_ms: 50}
  100 ms: {traffic: perceptual, interpolation: linear, interval_ms: 100}
  150 ms: {traffic: perceptual, interpolation: linear, interval_ms: 150}
  200 ms: {traffic: perceptual, interpolation: linear, interval_ms: 200}
  250 ms: {traffic: perceptual, interpolation: linear, interval_ms: 250}
  adaptive: {traffic: perceptual, interpolation: linear, interval_ms: adaptive}
  full rate: {traffic: none, interpolation: none}

training:
  - {condition: full rate, label: Get to know the task.}
  - {condition: full rate, label: This run deserves a 5.}
  - {condition: none, label: This run deserves a 1.}
references:
  - {condition: full rate, label: Feel the reference for 5}
  - {condition: none, label: Feel the reference for 1}

order: random
seed: 1
measures: [users.user1.updates_per_s, users.user1.force_rate_rms_n_per_s]
