# Leduc poker, close to an equilibrium by regularised self-play. Nothing is tuned for the game.
game: leduc_poker
algorithm: magnet
steps: 100M
