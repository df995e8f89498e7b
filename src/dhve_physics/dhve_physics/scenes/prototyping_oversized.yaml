version: 1
description: The prototyping task with a motor half as large again, which fits no way round.

include: prototyping

materials:
  oversized: {friction: 0.15, stiffness: 400, colour: [0.8, 0.2, 0.2]}

bodies:
  - name: motor
    shape: {type: generated, generator: motor, parameters: {scale: 1.5}}
    material: oversized
    position: [0, 0, 0.05]
    rpy_deg: [0, 0, 90]
    mass: 0.35
