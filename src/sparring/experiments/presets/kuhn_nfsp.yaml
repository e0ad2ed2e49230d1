# Neural fictitious self-play on Kuhn poker.
game: kuhn_poker
steps: 4M
scheme: {kind: nfsp, anticipation: 0.05, recency: 1, capacity: 100k, gradient_steps: 4}
algorithm: dqn
network: {hidden: [32]}
opponents: {in_memory: 2}
dqn:
  games: 512
  length: 8
  capacity: 16_384
  gradient_steps: 8
  minibatch: 512
  learning_rate: 1e-2
  target_rate: 0.1
  exploration: 0.2
  temperature: 0.02
  discount: 1
evaluation: {games: 64, rivals: 0}
