"""Look-ahead: the tree search, search on top of an agent, roll-outs, and beliefs about the opponent's secrets."""

from ...compat import old_names_in

__getattr__ = old_names_in(__name__)
