"""Matches, ratings and exact best responses."""
