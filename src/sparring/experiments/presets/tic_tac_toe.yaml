# Tic-tac-toe from both seats, in about a minute.
game: tic_tac_toe
steps: 300k
