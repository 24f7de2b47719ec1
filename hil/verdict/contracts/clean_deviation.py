from hil.verdict.open_loop import Deviation


class CleanDeviation(Deviation):
    """The faults leave the commands near those of a pass without them.

    Compared as they act on the wheels from moment to moment, so a command that is right but late also deviates.
    """

    reference = "a clean pass"
    counted = "of the time commands"
