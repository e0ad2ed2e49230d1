"""Networks, action distributions, bots and policy files."""
