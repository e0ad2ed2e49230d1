"""Fictitious play (Brown 1951) is PSRO whose meta-strategy weighs all the members equally."""

from sparring.training.schemes.psro.sequential import PSRO


class FictitiousPlay(PSRO):
    solver = "uniform"
