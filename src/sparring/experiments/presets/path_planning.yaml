# The three stages of coverage_split, for agents that must pass each other in a warehouse.
game: path_planning
network: {trunk: mlp, hidden: [64], messages: {size: 32}, critic_hidden: [32, 32]}
ppo:
  games: 256
  length: 16
  epochs: 1
  minibatch: 1280
  learning_rate: 2e-3
  entropy: 0.01
  discount: 0.95
  gae_lambda: 0.95
  value_weight: 0.1
matchmaker: latest
opponents: {in_memory: 2}
evaluation: {games: 0}
stages:
  - {name: cooperative, steps: 1200k, train: [cooperative], advantages: team, args: {presence: 0}}
  - name: self_interested
    steps: 1M
    train: [self_interested]
    loss: [self_interested, cooperative] # The lie is learned through the listeners, who stay as they are.
    advantages: {cooperative: self_interested}
  - {name: re_adapt, steps: 800k, train: [cooperative], advantages: team}
