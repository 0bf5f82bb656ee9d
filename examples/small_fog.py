"""A variant of a built-in game. In this folder, try: coin-envs play small_fog:SmallFog-v0"""

import coin_envs
from coin_envs.games.tactical import TacticalFog


class SmallFog(TacticalFog):
    title = "Tactical Game 6x6 in fog"
    size = 6


coin_envs.register_game("SmallFog-v0", SmallFog)
