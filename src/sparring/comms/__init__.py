"""What messages are worth and what they say: paired evaluation, fair controls, and a decoder."""
