"""How the analysis of a loop gives up."""

from runner.reasons import Reason


class CutRefused(Exception):
    def __init__(self, obstacle: Reason) -> None:
        self.obstacle = obstacle
