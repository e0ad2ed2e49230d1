"""Unity ML-Agents' configuration files, translated into experiments. Start with `translation`."""
