"""The protocol of the Godot RL Agents plugin."""
