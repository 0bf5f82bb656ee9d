"""Everything that can take a seat: bots, searches, networks, pools and users' own code."""
