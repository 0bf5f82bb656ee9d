"""The `bayes` agent, which plays Which Coin from public beliefs. `docs/bayes.md` explains the method."""
