version: 1
description: >
  Two users hold one cube between them and carry it round a table. It slides and does not turn.

materials:
  table: {friction: 0.2, colour: [0.82, 0.8, 0.75]}
  cube: {friction: {static: 0.6, dynamic: 0.5}, stiffness: 400, colour: [0.2, 0.45, 0.85]}

bodies:
  - name: table
    shape: {type: plane}
    material: table
  - name: cube
    shape: {type: box, size: [0.08, 0.08, 0.08]}
    material: cube
    position: [0, 0, 0.04]
    mass: 0.25
    damping: 25
    lock_rotation: xyz

target:
  loop: true
  waypoints:
    - {time: 1, position: [0, 0, 0.04]}
    - {time: 3, position: [0.025, 0.01, 0.04]}
    - {time: 6, position: [-0.025, 0.01, 0.04]}
    - {time: 9, position: [0.025, -0.01, 0.04]}
    - {time: 11, position: [0, 0, 0.04]}

users:
  - device_pose: [-0.048, 0, 0.075]
    hand:
      follow: {body: cube, side: [-1, 0, 0], reach: 0.045, squeeze: 1.5, contact_stiffness: 400}
  - device_pose: [0.048, 0, 0.075]
    hand:
      follow: {body: cube, side: [1, 0, 0], reach: 0.045, squeeze: 1.5, contact_stiffness: 400}
