# A team learns to talk, a newcomer learns to lie to it, and the team adapts. Then: sparring comms evaluate.
game: coverage_split
network: {trunk: mlp, hidden: [64], messages: {size: 32}, critic_hidden: [32, 32]}
ppo:
  games: 128
  length: 32
  epochs: 1
  minibatch: 768
  learning_rate: 1e-3
  entropy: 0.03
  discount: 0.95
  gae_lambda: 0.95
  value_weight: 0.1
matchmaker: latest
opponents: {in_memory: 2}
evaluation: {games: 0}
stages:
  - {name: cooperative, steps: 800k, train: [cooperative], advantages: team, args: {presence: 0}}
  - name: self_interested
    steps: 500k
    train: [self_interested]
    loss: [self_interested, cooperative] # The lie is learned through the listeners, who stay as they are.
    advantages: {cooperative: self_interested}
  - {name: re_adapt, steps: 500k, train: [cooperative], advantages: team}
