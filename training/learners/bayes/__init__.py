"""`algorithm = "bayes"`: learning from public beliefs. `docs/opponents.md` explains the method."""
