"""The program that runs inside Gazebo's own Python, where hil is not installed. It imports nothing from hil.

It reads one JSON object a line from standard input and answers each with one line. Gazebo's log goes to
standard error.

| Request | Answer |
|---|---|
| `protocol`, `files`, `steps_per_scan`, `movers` | `isolated`, `restless` |
| `pose`, `movers` | a reset: `track` of one step, `contact`, `scan` |
| `motors`, `movers`, a row of each for every step | `track`, `contact`, and `scan` if the last step took one |

A row of `motors` is the wheels' rates or, in flight, the body's own velocity along x, y and z and about z.
A row of `track` is the state after a step: x, y, yaw, z, linear, angular and climb velocity, and each wheel's rate.
`contact` is null, or the first step that began in contact and the name of what was touched.
`scan` is float32 in base64. Any request may be answered with `error`, which is the last answer.
"""

PROTOCOL = 1

WORLD_FILE = "world.sdf"
ROBOT, BODY, WHEELS = "hil_robot", "body", ("left", "right")
SCAN, CONTACT, PING, PONG = "/hil/scan", "/hil/contact", "/hil/ping", "/hil/pong"
