"""Which Coin: hidden coins, secret swaps and a die."""

from .game import WhichCoin, WhichCoinMini

__all__ = ["WhichCoin", "WhichCoinMini"]
