# Pipeline PSRO on Stratego's 5 x 5 board: about four responses.
game: {name: stratego, args: {variant: fives}}
steps: 1M
scheme: {kind: pipeline, workers: 2, restart: member, exploration: 0.2, games: 128, refresh: 16}
gate: {kind: plateau, delta: 0.01, least: 100k, most: 120k}
network: {trunk: squares, channels: [16, 16], hidden: [32]}
ppo:
  games: 256
  length: 16
  epochs: 1
  minibatch: 256
  learning_rate: {start: 6e-3, end: 2e-3}
  entropy: {start: 0.03, end: 0.005}
  discount: 0.97 # Prefers quick wins, since a slow one may become a draw.
  gae_lambda: 0.8
evaluation: {games: 128, rivals: 0}
