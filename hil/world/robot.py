"""A differential-drive robot with a round footprint."""

from typing import Annotated, Any, ClassVar

from pydantic import Field

from hil.units import Acceleration, AngularAcceleration, Size, Speed, TurnRate
from hil.world.lidar import Sensor

# ROBOTIS publishes no acceleration limits: 1 m/s² is their Gazebo model's, and 6 rad/s² is our choice.
_TURTLEBOT = {"lidar": "lds01", "max_acceleration": 1.0, "max_angular_acceleration": 6.0}


class Robot(Sensor):
    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "turtlebot3_burger": _TURTLEBOT
        | {"radius": 0.105, "track": 0.160, "wheel_radius": 0.033}
        | {"max_speed": 0.22, "max_turn_rate": 2.84, "mount": {"x": -0.032}},
        "turtlebot3_waffle_pi": _TURTLEBOT
        | {"radius": 0.22, "track": 0.287, "wheel_radius": 0.033}
        | {"max_speed": 0.26, "max_turn_rate": 1.82, "mount": {"x": -0.064}},
        # The custom TurtleBot3 of Dal Nevo's thesis, at the highest limits that any of its tasks uses.
        "dei_turtlebot": _TURTLEBOT
        | {"radius": 0.105, "track": 0.173, "wheel_radius": 0.0325}
        | {"max_speed": 0.5, "max_turn_rate": "90 deg/s"},
    }

    radius: Annotated[Size, Field(ge=0.01)]
    track: Size
    wheel_radius: Size
    max_speed: Annotated[Speed, Field(le=50)]
    max_turn_rate: TurnRate
    max_acceleration: Acceleration
    max_angular_acceleration: AngularAcceleration
