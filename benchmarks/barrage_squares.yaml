# Pipeline PSRO on Barrage with the trunk `squares`, for timings. It is the recipe of release 0.1.0.
game: {name: stratego, args: {variant: barrage, max_moves: 200}}
steps: 20M
scheme: {kind: pipeline, workers: 2, restart: member, exploration: 0.2, games: 64, refresh: 32}
gate: {kind: plateau, delta: 0.01, least: 300k, most: 400k}
network: {trunk: squares, channels: [16, 16], hidden: [32]}
ppo:
  games: 128
  length: 32
  epochs: 1
  minibatch: 256
  learning_rate: {start: 6e-3, end: 2e-3}
  entropy: {start: 0.02, end: 0.005}
  discount: 0.98
  gae_lambda: 0.9
evaluation: {games: 32, rivals: 0}
