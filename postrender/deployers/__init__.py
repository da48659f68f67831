"""One model of each deployer's order. The planner and `check` both ask these, and nothing else."""
