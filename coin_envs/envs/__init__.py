"""The envs: thin adapters from the compiled engine to the Gymnasium, PettingZoo and batch interfaces."""
