"""The `bayes` agent, which plays Which Coin from public beliefs. `docs/opponents.md` explains the method."""
