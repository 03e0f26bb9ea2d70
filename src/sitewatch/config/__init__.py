"""A site's settings: its cameras, rules, receivers and secrets."""
