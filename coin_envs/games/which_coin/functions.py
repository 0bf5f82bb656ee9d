"""The compiled functions and record types that the core's loops are built from."""

from .bots import cautious, greedy
from .observation import observe
from .resample import resample
from .rules import apply_action, apply_chance, start
from .state import RULES, STATE

__all__ = ["RULES", "STATE", "apply_action", "apply_chance", "cautious", "greedy", "observe", "resample", "start"]
