# The speed benchmark: an 84-128-128 shared trunk, 2 epochs and minibatch 1,024,
# with the 80/20 pool, ratings and saving all on.
game: connect_four
steps: 15M
network:
  trunk: mlp
  hidden: [128, 128]
  critic: shared
ppo:
  games: 512
  length: 32
  epochs: 2
  minibatch: 1024
matchmaker: {kind: mixed, latest: 0.8}
gate: {kind: steps, every: 500k}
evaluation: {every: 500k, bots: [random, scripted]}
