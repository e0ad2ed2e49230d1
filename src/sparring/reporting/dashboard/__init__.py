"""The live page for a folder of runs. It only reads."""
