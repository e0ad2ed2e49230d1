"""Bots that keep state, and raise if they are shown a turn of any game but their own."""

import numpy as np


class Careful:
    """This tic-tac-toe bot starts a player for each game. It takes the squares of `order` first."""

    def __init__(self, order=(), loud=False):
        self.order, self.loud = order, loud

    def start(self, seat):
        if self.loud:
            raise RuntimeError(f"started with {self.order}")
        return CarefulPlayer(seat, self.order)


class CarefulPlayer:
    def __init__(self, seat, order):
        self.seat, self.order, self.free, self.due = seat, order, np.ones(9, bool), 9 - seat

    def act(self, observation, legal, seat, rng):
        assert (seat, legal.sum()) == (self.seat, self.due)
        assert not (legal & ~self.free).any()
        move = next((each for each in self.order if legal[each]), rng.choice(np.flatnonzero(legal)))
        self.free, self.due = legal & (np.arange(9) != move), self.due - 2
        return move


class Selfsame(CarefulPlayer):
    """It gives itself to every game."""

    def __init__(self):
        super().__init__(0, ())

    def start(self, seat):
        self.__init__()
        return self

    def act(self, observation, legal):
        return np.argmax(legal)


class CardCounter:
    """This bot for Thorns counts cards. Of its lowest, it plays the one whose suit has most still unseen."""

    def __init__(self):
        self.players = []

    def start(self, seat):
        self.players.append(player := Count())
        return player


class Count:
    def __init__(self):
        self.hand, self.seen, self.turns = None, np.zeros(24, bool), 0

    def act(self, observation, legal):
        hand, gone, table = (observation[key].astype(bool) for key in ("hand", "gone", "table"))
        assert (hand == self.hand).all() if self.turns else not gone.any()
        assert not (self.seen & ~gone).any()
        assert gone.sum() == 4 * self.turns
        unseen = (~(gone | table | hand)).reshape(4, 6).sum(axis=1)
        card = min(np.flatnonzero(legal), key=lambda card: (card % 6, -unseen[card // 6]))
        played = np.arange(24) == card
        self.hand, self.seen, self.turns = hand & ~played, gone | table | played, self.turns + 1
        return card
