"""Matches, tournaments, comparisons of training methods, and exploitability."""
