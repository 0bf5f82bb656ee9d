"""Thin adapters from the core to each library's interface."""
