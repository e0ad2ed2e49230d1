"""Schemes: choices of the four rules (matchmaker, gate, restart, answer) for one or more learners."""
