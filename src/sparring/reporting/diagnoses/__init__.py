"""What is wrong with a run, in plain words, with the evidence and what to try."""
