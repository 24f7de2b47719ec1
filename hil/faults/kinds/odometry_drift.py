import numpy as np

from hil.arrays import Floats
from hil.faults.fault import Draw, MotionFault
from hil.units import ZERO, AngleSpan, CurvatureSpan, FactorSpan, SizeSpan, Span


class OdometryDrift(MotionFault):
    """Errors that add up as the robot moves. The two sigmas are random walks, as they stand after 1 m."""

    scale: FactorSpan = Span.of(1)
    turn_scale: FactorSpan = Span.of(1)
    yaw_per_metre: CurvatureSpan = ZERO
    sigma: SizeSpan = ZERO
    yaw_sigma: AngleSpan = ZERO

    def reported(self, moves: Floats, track: float, draw: Draw) -> Floats:
        forward, turn = moves.T
        walk = draw.normal(2).T * np.sqrt(np.abs(forward))
        return np.column_stack(
            [
                forward * draw["scale"] + walk[0] * draw["sigma"],
                turn * draw["turn_scale"] + forward * draw["yaw_per_metre"] + walk[1] * draw["yaw_sigma"],
            ]
        )
