# coverage_split as in Blumenkamp and Prorok (2020), with the sizes, networks and budgets of their code.
game:
  name: coverage_split
  args: {size: 24, together: false, cooperators: 5, length: 288, view: 15, reach: 16}
network:
  trunk: conv
  channels: [8, 16, 32]
  kernels: [[4, 2, 1], [4, 2, 1], [3, 2, 0]]
  hidden: []
  messages: {size: null, aggregation: symmetric, hidden: [32, 64, 32]}
  state_channels: [8, 16, 32]
  state_kernels: [[4, 2, 1], [4, 2, 1], [4, 2, 0]]
  critic_hidden: [64, 32]
ppo:
  games: 128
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
    steps: 3M
    train: [cooperative]
    advantages: team
    args: {presence: 0, stretch: true, patience: 10}
  - name: self_interested
    steps: 17M
    train: [self_interested]
    loss: [self_interested, cooperative]
    advantages: {cooperative: self_interested}
    args: {stretch: true, patience: 10, watched: self_interested}
  - name: re_adapt
    steps: 10M
    train: [cooperative]
    advantages: team
    args: {stretch: true, patience: 10}
