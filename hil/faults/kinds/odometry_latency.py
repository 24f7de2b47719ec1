from hil.faults.fault import Latency


class OdometryLatency(Latency):
    """The agent sees the pose and velocity of a while ago."""

    stream = "odometry"
