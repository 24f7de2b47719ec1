from hil.verdict.rate import Rate


class SuccessRate(Rate):
    outcomes = ("success",)
