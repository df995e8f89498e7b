version: 2
kind: staircase
description: >
  The just-noticeable network delay while pushing a cube, by a two-down, one-up staircase.

title: Which cube is heavier?
instructions: |
  You will push a cube from left to right. Keep it as close as you can to the moving target.

  Each trial has two runs, A and B. In one of them the cube is harder to push. Say which.
  The difference will get small: if you cannot tell, guess.

  You may rest between runs, and stop at any time.
prompt: Move the stylus all the way to the left, and start when you are ready.
question: In which run was the cube harder to push?

topology: client_server
arguments:
  # The server moves the cube. With a replica, every run would feel the same.
  authority: server
  scene: pursuit
  users: 1
  network: none
  traffic: none
  interpolation: none
duration_s: 6

staircase:
  argument: delay_ms
  standard: 0
  start: 32
  least: 1
  most: 64
  steps: [2, 2, 1.41421]
  down: 2
  reversals: 10
  discard: 2
  most_trials: 60

training:
  - {condition: standard, label: Get to know the task.}

seed: 1
