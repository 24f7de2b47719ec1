from hil.faults.fault import Latency


class CommandLatency(Latency):
    """Commands reach the wheels late."""

    stream = "command"
