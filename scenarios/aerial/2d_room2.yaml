# The paper gives no geometry for room 2. These cylinders are from another repository of its authors.
extends: 2d.yaml
world:
  obstacles:
    - cylinder: {at: [2, 2], radius: 0.6}
    - cylinder: {at: [-2, 2], radius: 0.6}
    - cylinder: {at: [-2, -2], radius: 0.6}
    - cylinder: {at: [2, -2], radius: 0.6}
