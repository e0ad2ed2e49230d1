"""Barrage Stratego and its small variants. Axis letters: M a side's pieces, Q squares, K kinds of piece."""
