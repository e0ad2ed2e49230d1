# For comparing PSRO schemes on Leduc poker, with one population as they all allow. Set scheme.kind.
game: leduc_poker
steps: 8M
scheme: {kind: pipeline}
gate: {kind: plateau, delta: 0.01, least: 250k, every: 65k, most: 330k}
opponents: {in_memory: 16}
network: {hidden: [64, 64]}
ppo:
  games: 1024
  length: 16
  epochs: 1
  minibatch: 1024
  learning_rate: {start: 5e-3, end: 1e-3}
  entropy: {start: 0.3, end: 0.05}
  normalise_advantages: false
  discount: 1
  value_weight: 0.1
evaluation: {games: 0}
