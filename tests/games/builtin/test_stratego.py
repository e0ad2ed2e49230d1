"""Stratego against a plain statement of its rules: in random games, and in positions set up by hand."""

import functools
import random
from collections import Counter
from itertools import permutations, product
from operator import itemgetter
from typing import Any, NamedTuple

import jax
import numpy as np
import pytest
from scipy.stats import chisquare

from sparring.compiling import jit
from sparring.errors import InputError
from sparring.games import compiled
from sparring.games.builtin.stratego.rules import Army, StrategoState
from sparring.games.catalog import make_game
from sparring.runs.policies import parse_policy

from toys.stratego_reference import (
    BOMB,
    BOXES,
    FLAG,
    GENERAL,
    MARSHAL,
    MINER,
    SCOUT,
    SPY,
    Piece,
    Table,
    fight,
    gap,
)

GAMES = {"micro": 30, "fives": 15, "barrage": 5}
"""How many to play. The other variants differ from `fives` only in size."""
KEYS = np.arange(16, dtype=np.uint32).reshape(8, 2)
reset = jit(compiled.reset)


class Sight(NamedTuple):
    observation: Any
    legal: Any
    scripted: Any
    """The bot's action for each key."""


@jit
def turn(game, state, actions):
    """Make the move, if there is one, and look from both seats. As one function, it compiles once."""
    stepped, reward = game.step(state, actions, KEYS[0])
    state = compiled.select(actions.min() < 0, state, stepped)

    def look(seat):
        scripted = jax.vmap(lambda key: game.scripted(state, seat, key))(KEYS)
        return Sight(game.observe(state, seat), game.legal_actions(state, seat), scripted)

    return state, reward, game.status(state), jax.vmap(look)(np.arange(2))


@functools.cache
def opened(name, **args):
    return make_game("stratego", variant=name, **args)


@functools.cache
def set_ups(name, **args):
    return jax.device_get(reset(make_game("stratego", variant=name, **args), KEYS[0], 6000))


class Pair:
    """One position, both in the game and on the plain table."""

    def __init__(self, name, state, table, actions=(-1, -1)):
        self.name, self.game, self.table = name, opened(name), table
        seen = jax.tree.map(np.asarray, turn(self.game, jax.tree.map(np.asarray, state), np.int32(actions)))
        self.state, self.reward, self.status, self._sights = seen

    @classmethod
    def dealt(cls, name, number):
        state, table = jax.tree.map(lambda x: x[number], set_ups(name)), Table(BOXES[name], {})
        for seat, army in enumerate((state.mover, state.waiting)):
            for rank, square in zip(opened(name).variant.pieces, army.square.tolist(), strict=True):
                table.pieces[table.facing(seat, divmod(square, table.box.columns))] = Piece(seat, rank)
        return cls(name, state, table)

    @classmethod
    def placed(cls, first, second, name="barrage"):
        """Each side is {square's name: rank}, with the first to move. Its other pieces have been captured."""
        table, armies = Table(BOXES[name], {}), []
        for seat, side in enumerate((first, second)):
            ranks = list(opened(name).variant.pieces)
            squares = np.full(len(ranks), -1, np.int32)
            for square, rank in side.items():
                table.pieces[at(square)] = Piece(seat, rank)
                squares[index := ranks.index(rank)] = table.number(seat, at(square))
                ranks[index] = None
            armies.append(Army(squares, squares < 0, squares < -1, *np.int32([-1, -1, 0])))
        return cls(name, StrategoState(*armies, np.int32(0), np.False_), table)

    def after(self, move):
        actions = np.zeros(2, np.int32)
        actions[self.table.turn] = self.table.action(self.table.turn, move)
        return Pair(self.name, self.state, self.table.after(*move), actions)

    def play(self, moves):
        pair = self
        for move in moves.split():
            assert move in pair.legal()
            pair = pair.after(tuple(map(at, move.split("-"))))
        return pair

    def sight(self, seat=None):
        return jax.tree.map(lambda x: x[self.table.turn if seat is None else seat], self._sights)

    def names(self, actions):
        return {self.game.action_name(self.state, self.table.turn, action) for action in actions}

    def legal(self):
        return self.names(np.flatnonzero(self.sight().legal))


def at(name):
    return int(name[1:]) - 1, "abcdefghij".index(name[0])


@functools.cache
def played(name):
    """Every position of some games. Moves lean to shuttles, attacks and the bot's, to meet each rule."""
    chance, positions = random.Random(name), []
    for number in range(GAMES[name]):
        positions.append(pair := Pair.dealt(name, number))
        while not pair.table.ending() and len(pair.table.history) < 150:
            table, moves = pair.table, pair.table.moves(pair.table.turn)
            back = [move for move in moves if table.history[-2:-1] == (move[::-1],)]
            attacks = [move for move in moves if move[1] in table.pieces]
            scripted = pair.sight().scripted[0]
            bots = [move for move in moves if table.action(table.turn, move) == scripted]
            quiet = [move for move in moves if move not in attacks]
            leaning = chance.choice([moves, back, back, attacks, bots] if number % 5 < 4 else [back, quiet])
            positions.append(pair := pair.after(chance.choice(leaning or moves)))
    return positions


@pytest.mark.parametrize("name", GAMES)
def test_moves_observations_and_results_are_those_of_the_plain_rules(name):
    for pair in played(name):
        table, ending = pair.table, pair.table.ending()
        utility = [0, 0] if ending in (None, "cap") else [[-1, 1], [1, -1]][table.turn]
        assert pair.status.terminated == bool(ending)
        assert pair.status.acting.tolist() == [not ending and seat == table.turn for seat in (0, 1)]
        assert pair.status.utility.tolist() == utility
        assert not table.history or pair.reward.tolist() == utility
        for seat in (0, 1):
            observation, legal, _ = pair.sight(seat)
            assert np.flatnonzero(legal).tolist() == sorted(table.action(seat, m) for m in table.moves(seat))
            assert np.array_equal(observation["board"], table.board(seat))
            assert observation["tally"].tolist() == table.tally(seat)


def test_those_games_meet_every_ending_and_the_repetition_rule():
    tables = {name: [pair.table for pair in played(name)] for name in GAMES}
    assert {table.ending() for each in tables.values() for table in each} == {None, "flag", "stuck", "cap"}
    for each in tables.values():
        assert {table.shuttles(table.turn) for table in each} == {0, 1, 2, 3}


def with_hidden_pieces_swapped(name):
    chance = np.random.default_rng(0)
    for pair, seat in product(played(name)[::5], (0, 1)):
        side = "waiting" if seat == pair.table.turn else "mover"
        enemy = getattr(pair.state, side)
        hidden, order = np.flatnonzero(~enemy.revealed), np.arange(len(enemy.square))
        order[hidden] = chance.permutation(hidden)
        shuffled = enemy._replace(square=enemy.square[order], moved=enemy.moved[order])
        yield pair, seat, Pair(name, pair.state._replace(**{side: shuffled}), pair.table)


@pytest.mark.parametrize("name", GAMES)
def test_nothing_that_a_seat_or_the_bot_sees_depends_on_a_hidden_rank(name):
    noticed = 0
    for pair, seat, other in with_hidden_pieces_swapped(name):
        assert jax.tree.all(jax.tree.map(np.array_equal, other.sight(seat), pair.sight(seat)))
        assert pair.game.describe(other.state, seat) == pair.game.describe(pair.state, seat)
        noticed += pair.game.describe(other.state, 1 - seat) != pair.game.describe(pair.state, 1 - seat)
    assert noticed > 10  # The pieces' owner does see the change.


@pytest.mark.parametrize("name", GAMES)
class TestViewOfPieces:
    def looked(self, name, state, actions=(-1, -1)):
        state, _, _, sights = jax.device_get(turn(opened(name, view="pieces"), state, np.int32(actions)))
        return state, [jax.tree.map(itemgetter(seat), sights) for seat in (0, 1)]

    def test_its_rows_are_those_of_the_plain_rules(self, name):
        for pair, seat in product(played(name)[::3], (0, 1)):
            table, seen = pair.table, self.looked(name, pair.state)[1][seat].observation
            if table.ending():
                continue
            rows = {square: table.piece_row(seat, square) for square in table.pieces}
            own, enemy = (
                sorted(row for square, row in rows.items() if table.pieces[square].seat == side)
                for side in (seat, 1 - seat)
            )
            count, alive = len(table.box.ranks), seen["own"].any(axis=1)
            assert seen["enemy"].tolist() == enemy + [[0] * len(enemy[0])] * (count - len(enemy))
            assert sorted(np.delete(seen["own"][alive], np.s_[9 : 9 + count], axis=1).tolist()) == own
            assert np.array_equal(seen["own"][:, 9 : 9 + count], np.diag(alive))
            ranks = [table.pieces[table.facing(seat, tuple(row[:2]))].rank for row in seen["own"][alive]]
            assert ranks == pair.game.variant.ranks[alive].tolist()

    def test_it_has_the_boards_moves_under_other_numbers(self, name):
        game, chance = opened(name, view="pieces"), random.Random(0)
        for pair in (pair for pair in played(name)[::9] if not pair.table.ending()):
            seat = pair.table.turn
            _, legal, scripted = self.looked(name, pair.state)[1][seat]
            named = {game.action_name(pair.state, seat, each): each for each in np.flatnonzero(legal)}
            assert (named.keys(), len(named)) == (pair.legal(), legal.sum())
            assert set(scripted) == {named[each] for each in pair.names(pair.sight().scripted)}
            move = chance.choice(list(named))
            after = self.looked(name, pair.state, [named[move]] * 2)[0]
            assert jax.tree.all(jax.tree.map(np.array_equal, after, pair.play(move).state))

    def test_nothing_in_it_depends_on_a_hidden_rank(self, name):
        for pair, seat, other in with_hidden_pieces_swapped(name):
            sights = (self.looked(name, state)[1][seat] for state in (pair.state, other.state))
            assert jax.tree.all(jax.tree.map(np.array_equal, *sights))


def test_search_is_refused_since_it_would_read_hidden_ranks():
    with pytest.raises(InputError, match="true state"):
        parse_policy("mcts:10").player(opened("fives"))


def test_every_fight():
    defenders = (SPY, SCOUT, MINER, GENERAL, MARSHAL, BOMB)
    survivors = {  # Attacker, defender or neither.
        SPY: "-dddad",
        SCOUT: "a-dddd",
        MINER: "aa-dda",
        GENERAL: "aaa-dd",
        MARSHAL: "aaaa-d",
    }
    for attacker, row in survivors.items():
        for defender, survivor in zip(defenders, row, strict=True):
            pair = Pair.placed({"a1": FLAG, "e5": attacker}, {"j10": FLAG, "e6": defender}).play("e5-e6")
            expected = {"a": Piece(0, attacker, True, True), "d": Piece(1, defender, True), "-": None}
            assert pair.table.pieces.get(at("e6")) == expected[survivor]
            assert np.array_equal(pair.sight(0).observation["board"], pair.table.board(0))


def test_a_scout_slides_up_to_a_friend_a_lake_or_an_enemy_and_is_revealed_by_it():
    pair = Pair.placed({"c1": FLAG, "c3": SCOUT, "j1": BOMB}, {"j10": FLAG, "f3": SPY, "a10": MINER})
    assert pair.legal() == {"c3-c2", "c3-c4", "c3-b3", "c3-a3", "c3-d3", "c3-e3", "c3-f3"}
    assert "[2]" not in pair.game.describe(pair.play("c3-b3").state, 1)
    assert "[2]" in pair.game.describe(pair.play("c3-a3").state, 1)


class TestRepetition:
    SHUTTLED = "e4-e5 a10-a9 e5-e4 a9-a8 e4-e5"

    def position(self, **more):
        return Pair.placed({"a1": FLAG, "e4": GENERAL, "j1": SCOUT}, {"j10": FLAG, "a10": MINER} | more)

    def test_the_fourth_move_between_two_squares_is_illegal(self):
        pair = self.position().play(f"{self.SHUTTLED} a8-a7")
        assert {move for move in pair.legal() if move.startswith("e5")} == {"e5-e6", "e5-f5"}

    def test_another_move_resets_the_count(self):
        assert "e5-e4" in self.position().play(f"{self.SHUTTLED} a8-a7 j1-j2 a7-a6").legal()

    def test_an_attack_is_allowed_and_resets_the_count(self):
        self.position(f4=SPY).play(f"{self.SHUTTLED} f4-e4 e5-e4 a8-a7 e4-e5 a7-a6 e5-e4 a6-a5 e4-e5")

    def test_a_scout_is_barred_from_that_one_square(self):
        legal = self.position().play("j1-j4 a10-a9 j4-j1 a9-a8 j1-j4 a8-a7").legal()
        assert {"j4-j3", "j4-j2", "j4-j1"} & legal == {"j4-j3", "j4-j2"}

    def test_a_side_whose_only_move_it_forbids_has_lost(self):
        pair = Pair.placed({"a2": FLAG, "b2": BOMB, "b1": MINER}, {"j10": FLAG, "j9": SPY})
        pair = pair.play("b1-a1 j9-j8 a1-b1 j8-j7 b1-a1")
        assert not pair.status.terminated
        assert pair.play("j7-j6").status.utility.tolist() == [-1, 1]


def test_the_cap_is_a_setting_and_a_win_on_the_last_move_counts():
    game, pair = (
        make_game("stratego", variant="micro", max_moves=1),
        Pair.placed({"a1": FLAG, "b2": 5}, {"b3": FLAG, "d3": 6}, "micro"),
    )
    for move, utility in (("b2-b3", [1, -1]), ("b2-b1", [0, 0])):
        status = game.status(pair.play(move).state)
        assert (status.terminated, status.utility.tolist()) == (True, utility)


@pytest.mark.parametrize(("name", "box"), BOXES.items())
def test_each_variant_has_its_board_pieces_and_cap(name, box):
    variant, cap = opened(name).variant, opened(name).max_moves
    sizes = variant.rows, variant.columns, sorted(variant.pieces), cap, variant.distances, variant.home_rows
    assert (*sizes, set(variant.lakes)) == box
    assert variant.pieces[0] == FLAG


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ({"variant": "five"}, "Did you mean 'fives'"),
        ({"view": "piece"}, "Did you mean 'pieces'"),
        ({"variant": 5}, "should be text"),
        *(({"max_moves": cap}, "max_moves") for cap in (0, 2.5, "many", True, float("nan"), 1e12)),
    ],
)
def test_bad_settings_are_refused(args, message):
    with pytest.raises(InputError, match=message):
        make_game("stratego", **args)


class TestSetUps:
    @pytest.mark.parametrize("name", GAMES)
    def test_pieces_stand_apart_and_anywhere_at_home_with_the_flag_at_the_back(self, name):
        box, ranks = BOXES[name], opened(name).variant.pieces
        for army in set_ups(name, generator="back_row")[:2]:
            assert (np.diff(np.sort(army.square)) > 0).all()
            for rank, squares in zip(ranks, army.square.T, strict=True):
                assert set(squares) == set(range(box.columns * (1 if rank == FLAG else box.home)))

    def test_they_are_uniform_and_independent_in_a_small_variant(self):
        first, second = (army.square.tolist() for army in set_ups("fives")[:2])
        orders = Counter(map(tuple, first + second))
        assert chisquare([orders[order] for order in permutations(range(5))]).pvalue > 0.01
        flags = Counter((one[0], other[0]) for one, other in zip(first, second, strict=True))
        assert chisquare([flags[both] for both in product(range(5), repeat=2)]).pvalue > 0.01

    def test_in_barrage_any_piece_may_stand_anywhere_and_the_flag_is_where_people_put_it(self):
        first, second = (army.square for army in set_ups("barrage")[:2])
        assert (np.diff(np.sort(first)) > 0).all()
        assert (first != second).any(axis=1).mean() > 0.99
        assert all(set(squares) == set(range(40)) for squares in np.concatenate([first, second]).T)
        assert np.bincount(first[:, 0] // 10) / 6000 == pytest.approx([0.63, 0.18, 0.09, 0.1], abs=0.02)

    def test_in_barrage_the_pieces_guard_each_other_as_in_the_set_ups_from_gravon(self):
        row, column = np.divmod(np.asarray(set_ups("barrage").mover.square), 10)
        touches = abs(row[:, None] - row[..., None]) + abs(column[:, None] - column[..., None]) == 1
        shielded = ((column == column[:, :1]) & (row > row[:, :1])).any(axis=1)
        open_to_scouts = ~shielded & ~np.isin(column[:, 0], (2, 3, 6, 7))
        same_half = (column[:, 2:] < 5) == (column[:, :1] < 5)
        shares = open_to_scouts, touches[:, 0, 1], touches[:, 2, 6], same_half
        assert [each.mean() for each in shares] == pytest.approx([0.13, 0.51, 0.39, 0.70], abs=0.05)

    def test_a_file_gives_them_as_drawn_on_four_lines_or_one(self, tmp_path):
        (file := tmp_path / "mine.txt").write_text(
            "# Two.\nM........2\n..........\nB.3.......\nF9S......2\n\n"
            "2m9s3..... / .......... / .......... / 2.......bf\n"
        )
        drawn = set(map(tuple, set_ups("barrage", setups=str(file)).waiting.square.tolist()))
        assert drawn == {(0, 10, 2, 9, 39, 12, 1, 30), (9, 8, 33, 0, 30, 34, 32, 31)}
        with pytest.raises(InputError, match="not this variant's, which has 4 5 6 7 F"):
            make_game("stratego", variant="fives", setups=str(file))

    @pytest.mark.parametrize(
        ("text", "cause"),
        [
            ("M........2\n.........\nB.3.......\nF9S......2", "line 2: a set-up has 40 squares"),
            ("M........2\n..........\nB.3.......", "line 3: .* This one has 30"),
            ("M........2\n..........\nB.3.......\nF9S......3", "line 4: .* and S 2 3 3 9 M F B"),
            ("10.......2", "line 1: '0' is none of"),
            ("# Nothing.", "holds no set-up"),
        ],
    )
    def test_a_bad_set_up_is_refused_by_its_line(self, tmp_path, text, cause):
        (file := tmp_path / "mine.txt").write_text(text)
        with pytest.raises(InputError, match=cause):
            make_game("stratego", setups=str(file))

    def test_the_bomb_usually_guards_the_flag(self):
        flag, bomb = set_ups("barrage", generator="back_row").mover.square.T[:2]
        assert (bomb == flag + 10).mean() == pytest.approx(0.5 + 0.25 / 39, abs=0.02)
        for side in (-1, 1):
            beside = (bomb == flag + side) & (bomb < 10)
            assert beside.mean() == pytest.approx(0.125 + 0.25 * 0.9 / 39, abs=0.015)


def bots_options(table):
    """The first of the bot's rules that applies, and the moves that it leaves."""
    enemies = {square: table.could_be(square) for square, p in table.pieces.items() if p.seat != table.turn}

    def known(start, enemy, result):
        return all(fight(table.pieces[start].rank, rank) == result for rank in enemies.get(enemy, ()))

    def exposed(start, end):
        return any(
            all(rank < FLAG and fight(rank, table.pieces[start].rank) == "wins" for rank in ranks)
            for enemy, ranks in enemies.items()
            if gap(end, enemy) == 1
        )

    def advances(start, end):
        quarry = [enemy for enemy in enemies if not known(start, enemy, "loses")]
        return min(gap(end, enemy) for enemy in quarry) < min(gap(start, enemy) for enemy in quarry)

    moves = table.moves(table.turn)
    sane = [(start, end) for start, end in moves if end not in enemies or not known(start, end, "loses")]
    safe = [move for move in sane if not exposed(*move)]
    rules = {
        "flag": [(start, end) for start, end in moves if enemies.get(end) == {FLAG}],
        "win": [(start, end) for start, end in moves if end in enemies and known(start, end, "wins")],
        "advance": [move for move in safe if advances(*move)],
        "wait": safe,
        "cornered": sane or moves,
    }
    return next((rule, found) for rule, found in rules.items() if found)


class TestBot:
    def test_it_follows_its_rules_in_every_position(self):
        used = Counter()
        for pair in (pair for name in GAMES for pair in played(name) if not pair.table.ending()):
            rule, moves = bots_options(pair.table)
            assert set(pair.sight().scripted) <= {pair.table.action(pair.table.turn, move) for move in moves}
            used[rule] += 1
        assert used.keys() >= {"flag", "win", "advance", "wait"}

    def choices(self, first, second, moves=""):
        pair = Pair.placed(first, second, "fives").play(moves)
        return pair.names(pair.sight().scripted)

    def test_it_takes_a_known_win_even_backwards(self):
        enemy = {"e5": FLAG, "d5": 7, "b2": 5}
        assert self.choices({"a1": FLAG, "b1": 4, "b3": 6}, enemy, "b1-b2 d5-d4") == {"b3-b2"}

    def test_it_takes_the_flag_first_once_nothing_else_has_stayed_still(self):
        enemy = {"e5": FLAG, "d5": 4}
        assert self.choices({"a1": FLAG, "b1": 5, "e4": 7}, enemy, "b1-b2 d5-d4") == {"e4-e5"}

    def test_it_neither_attacks_nor_approaches_a_known_stronger_piece(self):
        own, enemy = {"a1": FLAG, "c5": 4}, {"a5": FLAG, "b5": 7, "e1": 6}
        assert self.choices(own | {"b3": 5}, enemy, "c5-b5 b5-b4") == {"b3-a3"}  # Towards the flag.
        assert self.choices(own | {"a3": 5}, enemy, "c5-b5 b5-b4") == {"a3-a2"}

    def test_otherwise_it_advances_by_any_of_the_shortest_ways(self):
        assert self.choices({"a1": FLAG, "b2": 5}, {"e5": FLAG, "d5": 4, "e4": 7}) == {"b2-b3", "b2-c2"}


class TestDisplay:
    def position(self):
        pair = Pair.placed({"a1": FLAG, "b2": 5, "d1": 6}, {"a3": FLAG, "b3": 6, "d3": 5}, "micro")
        return pair.play("b2-b3 d3-d2")

    def test_each_seat_reads_the_board_from_its_own_side(self):
        pair = self.position()
        first, second = (pair.game.describe(pair.state, seat).splitlines() for seat in (0, 1))
        assert [" ".join(line.split()) for line in first[:4]] == [
            "3 [?] [6] . .",
            "2 . . . [~]",
            "1 F . . 6",
            "a b c d",
        ]
        assert [" ".join(line.split()) for line in second[:4]] == [
            "1 [?] . . [?]",
            "2 5 . . .",
            "3 . . 6* F",
            "d c b a",
        ]
        assert first[-3:-1] == ["You have lost: 5. They have lost: nothing.", "Moves: 2 of 20."]
        assert first[-1] == "They last moved d3-d2."

    def test_every_action_has_a_name_of_its_own(self):
        pair = Pair.dealt("barrage", 0)
        assert len(pair.names(range(3600))) == pair.game.spec.roles[0].action.n == 3600

    @pytest.mark.parametrize("name", ["micro", "barrage"])
    def test_the_picture_shows_each_piece_in_its_place(self, name):
        for pair in played(name)[:400:25]:
            picture, box = pair.game.render(pair.state), pair.table.box
            assert (picture.shape, picture.dtype) == ((48 * box.rows, 48 * box.columns, 3), np.uint8)
            cells = picture.reshape(box.rows, 48, box.columns, 48, 3).swapaxes(1, 2)[::-1].astype(int)
            faces = {}
            for square in np.ndindex(box.rows, box.columns):
                cell, piece = cells[square], pair.table.pieces.get(square)
                (red, _, blue), rim = cell[2, 2], cell[6, 24]
                assert (blue > red) == (square in box.lakes)
                assert (rim == cell[2, 2]).all() == (piece is None)
                if piece:
                    assert (rim[2] > rim[0]) == piece.seat
                    assert (cell[10, 24] == 255).all() != piece.revealed
                    faces[cell[10:38, 10:38].tobytes()] = piece[:3]
            assert sorted(faces.values()) == sorted({piece[:3] for piece in pair.table.pieces.values()})
