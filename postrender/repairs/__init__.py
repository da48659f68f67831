"""Repairs: from verdicts to whole fixes, or to refusals. `planner` lists and runs them."""
