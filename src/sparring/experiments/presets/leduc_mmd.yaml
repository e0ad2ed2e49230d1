# Regularised self-play (magnetic mirror descent) on Leduc poker.
game: leduc_poker
steps: 40M
matchmaker: latest
network: {hidden: [64, 64]}
opponents: {in_memory: 2}
ppo:
  games: 2048
  length: 12
  epochs: 1
  minibatch: 1024
  learning_rate: {start: 5e-3, end: 1e-4}
  entropy: {start: 0.45, end: 0.25} # In chips, since advantages are not standardised.
  kl: 0.1
  normalise_advantages: false
  discount: 1
  value_weight: 0.1
evaluation: {games: 64, rivals: 0}
