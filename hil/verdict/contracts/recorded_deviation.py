from hil.verdict.open_loop import Deviation


class RecordedDeviation(Deviation):
    """The commands are near those that the recorded robot was given."""

    reference = "the recorded ones"
