# Neural fictitious self-play on Leduc poker.
game: leduc_poker
steps: 40M
scheme:
  kind: nfsp
  anticipation: 0.25
  recency: 2
  capacity: 200k
  gradient_steps: 16
  learning_rate: {start: 1e-2, end: 1e-5}
algorithm: dqn
network: {hidden: [64, 64]}
opponents: {in_memory: 2}
dqn:
  games: 1024
  length: 16
  capacity: 32_768
  learning_rate: {start: 5e-3, end: 1e-3}
  target_rate: 0.1
  exploration: 0.03
  temperature: 0.12
  discount: 1
evaluation: {games: 64, rivals: 0}
