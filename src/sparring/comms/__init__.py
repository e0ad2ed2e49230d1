"""Paired evaluation and fair controls measure what messages are worth, and a decoder reads what they say."""
