"""A scheme like AlphaGo Zero's: a snapshot becomes the champion only by beating the one before.

Run this file, or write `scheme: python:champion.py:Champion`.
"""

import sparring


class Champion(sparring.Scheme):
    def __init__(self, margin=0.05):
        self.margin = margin
        self.state = {"champion": 0}  # The run saves this. It is an index into the members.

    def champion(self):
        return self.population.members[self.state["champion"]]

    def opponents(self, learner, candidates):
        """The learner plays half of its games against the champion, and half against itself."""
        return self.population.mixture([self.champion(), learner.id])

    def restart(self, learner, random):
        """The learner has just been frozen, so the newest member challenges the champion."""
        members = self.population.members
        lead = self.population.payoffs.between(members[-1:], [self.champion()])
        if lead.item() > self.margin:
            self.state["champion"] = len(members) - 1
        return "itself"

    def answer(self):
        return self.population.mixture([self.champion()])


if __name__ == "__main__":
    run = sparring.train("tic_tac_toe", steps="300k", overrides={"scheme": Champion})
    print(f"Score against random play: {sparring.match('tic_tac_toe', run, 'random').score:.3f}")
