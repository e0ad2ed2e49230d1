# A strong Connect Four player in a few minutes.
game: connect_four
evaluation:
  bots: [random, scripted, "mcts:100"]
