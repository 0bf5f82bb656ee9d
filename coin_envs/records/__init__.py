"""Game records, and their replays and GIFs."""
