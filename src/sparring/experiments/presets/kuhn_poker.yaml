# Pipeline PSRO on Kuhn poker.
game: kuhn_poker
steps: 4M
scheme: {kind: pipeline, workers: 2, populations: per_seat, restart: itself}
gate: {kind: plateau, delta: 0.01, least: 64k, every: 16k, most: 96k}
opponents: {in_memory: 16}
network: {hidden: [32]}
ppo:
  games: 512
  length: 8
  epochs: 1
  minibatch: 256
  learning_rate: 2e-2
  entropy: {start: 0.2, end: 0.01}
  normalise_advantages: false
  discount: 1
evaluation: {games: 64, rivals: 0}
