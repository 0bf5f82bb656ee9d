"""The learning algorithms. `base.py` has their interface, and `table.py` lists them."""
