# Neural fictitious self-play on Leduc poker, with PPO's soft responses, which did better than DQN's.
game: leduc_poker
steps: 45M
scheme:
  kind: nfsp
  anticipation: 0.25
  recency: 2
  capacity: 400k
  gradient_steps: 16
  minibatch: 512
  learning_rate: {start: 6e-3, end: 1e-5}
network: {hidden: [64, 64]}
opponents: {in_memory: 2}
ppo:
  games: 2048
  length: 12
  epochs: 1
  minibatch: 1024
  learning_rate: {start: 5e-3, end: 3e-3}
  entropy: {start: 0.3, end: 0.2} # In chips. With less, the response saturates and stops following the average.
  normalise_advantages: false
  discount: 1
  value_weight: 0.1
evaluation: {games: 64, rivals: 0}
