"""The names of the other libraries' games that are tested."""

PETTINGZOO_CLASSIC = (
    "pettingzoo:pettingzoo.classic.chess_v6",
    "pettingzoo:pettingzoo.classic.connect_four_v3",
    "pettingzoo:pettingzoo.classic.go_v6",
    "pettingzoo:pettingzoo.classic.hanabi_v5",
    "pettingzoo:pettingzoo.classic.leduc_holdem_v4",
    "pettingzoo:pettingzoo.classic.rps_v2",
    "pettingzoo:pettingzoo.classic.texas_holdem_no_limit_v6",
    "pettingzoo:pettingzoo.classic.texas_holdem_v4",
    "pettingzoo:pettingzoo.classic.tictactoe_v3",
)
MPE = ("pettingzoo:mpe2.simple_tag_v4", "pettingzoo:mpe2.simple_adversary_v3")
OPENSPIEL = (
    # Turns and perfect information; in dots and boxes and in mancala a player may move twice running.
    "openspiel:tic_tac_toe",
    "openspiel:breakthrough(rows=6,columns=6)",
    "openspiel:dots_and_boxes",
    "openspiel:mancala",
    # Chance.
    "openspiel:backgammon",
    "openspiel:pig(winscore=20)",
    # Hidden information.
    "openspiel:liars_dice",
    "openspiel:phantom_ttt",
    "openspiel:negotiation",
    # Three players.
    "openspiel:kuhn_poker(players=3)",
    "openspiel:leduc_poker(players=3)",
    # Simultaneous moves.
    "openspiel:matching_pennies_3p",
    "openspiel:goofspiel(num_cards=5,imp_info=True)",
    "openspiel:oshi_zumo(coins=10)",
    "openspiel:markov_soccer(horizon=50)",
)
HOSTED = (*PETTINGZOO_CLASSIC, *MPE, *OPENSPIEL)
COMPILED = (
    "pgx:othello",
    "pgx:hex",
    "pgx:go_9x9",
    "pgx:animal_shogi",
    "pgx:leduc_holdem",
    "jaxmarl:MPE_simple_tag_v3",
    "jaxmarl:SMAX",
)
