"""The rules of `check`. They yield findings and never print. Unmet needs come from `deployers`."""
