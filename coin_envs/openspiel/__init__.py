"""The OpenSpiel bridge. After importing this, `pyspiel.load_game` takes our ids."""

from ..utils import checks

checks.import_extra("pyspiel", "openspiel")

from .agents import AgentBot, AgentPolicy  # noqa: E402 (It needs pyspiel, and it registers the ids.)

__all__ = ["AgentBot", "AgentPolicy"]
