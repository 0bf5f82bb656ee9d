"""Networks: their common contract, the agent that plays any of them, our own kinds, and our file format."""
