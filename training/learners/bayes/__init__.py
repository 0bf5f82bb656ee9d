"""`algorithm = "bayes"`: learning from public beliefs. `docs/bayes.md` explains the method."""
