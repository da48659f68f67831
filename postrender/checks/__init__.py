"""Verdicts and lint rules as findings. They know nothing of repairs. `registry` lists them."""
