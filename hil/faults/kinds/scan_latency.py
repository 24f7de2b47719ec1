from hil.faults.fault import Latency


class ScanLatency(Latency):
    """Scans reach the agent late."""

    stream = "scan"
