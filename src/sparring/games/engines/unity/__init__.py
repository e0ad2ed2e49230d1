"""The protocol and the recordings of Unity's ML-Agents."""
