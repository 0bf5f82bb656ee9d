"""The Tactical Game: a dice skirmish between pennies, nickels and dimes."""

from .game import Tactical, Tactical6x6, TacticalFog

__all__ = ["Tactical", "Tactical6x6", "TacticalFog"]
