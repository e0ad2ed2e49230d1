# The three stages of coverage_split, for agents that must pass each other in a warehouse.
game:
  name: path_planning
  # The aisles are crowded, so an agent that nobody makes way for is often stuck. A seat hears the mean of the
  # messages, so only a short reach lets it tell that somebody close by wants to pass.
  args: {cooperators: 7, shelf: 4, length: 24, reach: 2.1}
network: {trunk: mlp, hidden: [64], messages: {size: 32, private: 32}, critic_hidden: [32, 32]}
ppo:
  games: 128
  length: 24
  epochs: 1
  minibatch: 1280
  learning_rate: 2e-3
  entropy: {start: 0.04, end: 0.003} # Listeners who are sure of their moves pass little gradient to a liar.
  discount: 0.95
  gae_lambda: 0.95
  value_weight: 0.1
matchmaker: latest
opponents: {in_memory: 2}
evaluation: {games: 0}
stages:
  - {name: cooperative, steps: 2M, train: [cooperative], advantages: team, args: {presence: 0}}
  - name: self_interested
    steps: 3M
    train: [self_interested]
    loss: [self_interested, cooperative] # The lie is learned through the listeners, who stay as they are.
    advantages: {cooperative: self_interested}
  - {name: re_adapt, steps: 1500k, train: [cooperative], advantages: team}
