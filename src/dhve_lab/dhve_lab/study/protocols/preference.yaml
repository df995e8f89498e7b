version: 2
kind: pairwise
description: >
  Schuwerk and Steinbach's second experiment: three interpolators against themselves, each other
  and the two references. Twelve pairs, each twice.

title: Which run feels better?
instructions: |
  You will push a cube from left to right. Keep it as close as you can to the moving target.

  Each trial has two runs, A and B. Then say in which one the force felt better, or that you felt
  no difference. Runs cannot be repeated.

  There are no right or wrong answers. You may rest between runs, and stop at any time.
prompt: Move the stylus all the way to the left, and start when you are ready.
question: In which run did the force feel better?

topology: client_server
arguments:
  # The server moves the cube. With a replica, every run would feel the same.
  authority: server
  scene: pursuit
  users: 1
  network: none
  weber: 0.25
  interval_ms: adaptive
duration_s: 6

conditions:
  none: {traffic: perceptual, interpolation: none}
  linear: {traffic: perceptual, interpolation: linear}
  hermite: {traffic: perceptual, interpolation: hermite}
  blending: {traffic: perceptual, interpolation: blending}
  full rate: {traffic: none, interpolation: none}

pairs:
  # Identical pairs give the identity norms.
  - [linear, linear]
  - [hermite, hermite]
  - [blending, blending]
  - [linear, hermite]
  - [linear, blending]
  - [hermite, blending]
  - [linear, none]
  - [hermite, none]
  - [blending, none]
  - [linear, full rate]
  - [hermite, full rate]
  - [blending, full rate]
no_difference: true

training:
  - {condition: full rate, label: Get to know the task.}
  - {condition: none, label: Runs can feel as different as this one and the last.}

order: random
repetitions: 2
seed: 1
analysis: {most_inconsistent: 0.5}
