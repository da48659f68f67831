"""Turns unmet needs into edits. Each mechanism is one module, and `planner` lists them."""
