# Pipeline PSRO on Leduc poker.
game: leduc_poker
steps: 140M
scheme: {kind: pipeline, workers: 2, populations: per_seat, restart: itself}
gate: {kind: plateau, delta: 0.01, least: 200k, every: 50k, most: 250k}
opponents: {in_memory: 32}
network: {hidden: [64, 64]}
ppo:
  games: 2048
  length: 12
  epochs: 1
  minibatch: 1024
  learning_rate: {start: 5e-3, end: 1e-3}
  # In chips, since advantages are not standardised. Soft responses make better members than sharp ones.
  entropy: {start: 0.3, end: 0.1}
  normalise_advantages: false
  discount: 1
  value_weight: 0.1
evaluation: {every: 4_988_928, games: 64, rivals: 0} # Whole updates, so that one falls just under 45M.
