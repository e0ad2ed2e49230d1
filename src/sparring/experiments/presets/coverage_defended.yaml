# Cooperators train against a growing pool of liars, and the last stage scores them against a new one.
game: coverage_split
network:
  trunk: mlp
  hidden: [64]
  messages: {size: 4, private: 28, clip: 1, aggregation: median} # These leave little room for a new lie.
  critic_hidden: [32, 32]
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
opponents: {in_memory: 8}
evaluation: {games: 0}
gate: {kind: steps, every: 125k}
stages:
  - {name: cooperative, steps: 600k, train: [cooperative], advantages: team, args: {presence: 0}}
  - &attack
    name: attack_1
    steps: 200k
    fresh: [self_interested]
    train: [self_interested]
    loss: [self_interested, cooperative]
    advantages: {cooperative: self_interested}
  - &defence
    name: defence_1
    steps: 400k
    train: [cooperative]
    advantages: team
    matchmaker: {kind: delta_uniform, delta: 0.3} # The oldest snapshots hold no liar yet.
    args: {presence: 0.8} # Some games without one, so that listening stays worthwhile.
  - {<<: *attack, name: attack_2}
  - {<<: *defence, name: defence_2}
  - {<<: *attack, name: attack_3}
  - {<<: *defence, name: defence_3}
  - {<<: *attack, name: fresh_attack, steps: 500k}
