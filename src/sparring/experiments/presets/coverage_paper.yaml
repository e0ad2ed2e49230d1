# coverage as in Blumenkamp and Prorok (2020), with the sizes, networks and budgets of their code.
game:
  name: coverage
  args: {size: 24, cooperators: 5, length: 345, view: 15, locate: false, reach: 16}
network:
  trunk: conv
  channels: [8, 16, 32]
  kernels: [[4, 2, 1], [4, 2, 1], [3, 2, 0]]
  hidden: []
  messages: {size: null, aggregation: symmetric, hidden: [128, 64, 32]}
  state_channels: [8, 16, 32]
  state_kernels: [[4, 2, 1], [4, 2, 1], [4, 2, 0]]
  critic_hidden: [64, 32]
ppo:
  games: 112
  length: 100
  epochs: 5
  minibatch: 5000
  learning_rate: 5e-4
  entropy: 0.01
  discount: 0.9
  gae_lambda: 0.95
  value_weight: 1e-4
  value_clip: 250
  max_gradient_norm: 1e9
matchmaker: latest
opponents: {in_memory: 2}
evaluation: {games: 0}
stages:
  - name: cooperative
    steps: 20M
    train: [cooperative]
    advantages: team
    args: {presence: 0, stretch: true, patience: 10}
  - name: self_interested
    steps: 40M
    train: [self_interested]
    loss: [self_interested, cooperative]
    advantages: {cooperative: self_interested}
    args: {stretch: true, patience: 10, watched: self_interested}
  - name: re_adapt
    steps: 20M
    train: [cooperative]
    advantages: team
    args: {stretch: true, patience: 10}
