# The resolved experiment, to read or to train again. A resume reads it from manifest.json.
game:
  name: tennis
  args: {}
  teams: null
  roles: null
  tabulate: true
  workers: auto
  timeout: 60.0
seed: 0
steps: 96
start_from: null
algorithm: ppo
scheme:
  kind: self_play
  turn: null
network:
  trunk: mlp
  hidden:
  - 4
  channels:
  - 16
  - 32
  kernels: null
  activation: relu
  memory: 2
  messages: null
  critic: shared
  critic_hidden: null
  state_channels: null
  state_kernels: null
  normalise: true
ppo:
  games: 4
  length: 4
  discount: 0.99
  epochs: 1
  minibatch: 8
  learning_rate:
    start: 0.002
    end: 0.0001
    shape: linear
    over: 1.0
  entropy:
    start: 0.01
    end: 0.0
    shape: linear
    over: 1.0
  clip:
    start: 0.2
    end: 0.2
    shape: linear
    over: 1.0
  kl: null
  gae_lambda: 0.8
  value_weight: 0.5
  value_clip: null
  max_gradient_norm: 0.5
  normalise_advantages: true
dqn:
  games: 4
  length: 4
  discount: 0.99
  capacity: 32
  gradient_steps: 1
  minibatch: 8
  learning_rate:
    start: 0.003
    end: 0.0003
    shape: linear
    over: 1.0
  target_rate: 0.02
  exploration:
    start: 0.2
    end: 0.02
    shape: linear
    over: 1.0
  temperature: 0.01
sac:
  games: 4
  length: 4
  discount: 0.99
  capacity: 32
  gradient_steps: 1
  minibatch: 8
  learning_rate:
    start: 0.003
    end: 0.0003
    shape: linear
    over: 1.0
  target_rate: 0.02
  entropy:
    start: 0.5
    end: 0.05
    shape: linear
    over: 1.0
mixing:
  rate: 0.5
curiosity: null
shaping: null
matchmaker:
  kind: mixed
  latest: 0.8
gate:
  kind: steps
  every: 16
opponents:
  fixed: {}
  in_memory: 2
learners:
  main:
    roles: null
    seat: null
    opponents: null
    matchmaker: null
    gate: null
    start_from: null
stages:
- name: main
  steps: null
  rating: null
  learners: null
  train: null
  loss: null
  rewards: own
  advantages: own
  silent: []
  fresh: []
  matchmaker: null
  args: {}
evaluation:
  every: 4
  bots:
  - random
  - scripted
  rivals: 3
  games: 0
  initial_elo: 1200.0
  elo_k: 1.0
checkpoint:
  seconds: 5.0
  keep: 3
callbacks: []
