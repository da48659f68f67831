"""One schedule for each deployer: the only statement of its order. `targets` registers them."""
