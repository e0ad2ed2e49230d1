# The resolved experiment, to read or to train again. A resume reads it from manifest.json.
game:
  name: kuhn_poker
  args: {}
  text_args: []
  teams: null
  roles: null
  same_as: []
  results: auto
  factory: auto
  channels: null
  graph: true
  tabulate: true
  tree_limit: auto
  workers: auto
  timeout: 60.0
  max_steps: null
  engine: null
seed: 0
steps: 2048
budget: null
start_from: null
algorithm: ppo
algorithm_args: {}
scheme:
  kind: pipeline
  workers: 2
  populations: shared
  solver: nash
  assume_zero_sum: false
  exploration: 0.0
  restart: fresh
  payoffs: exact
  games: 1000
  refresh: 8
  eta: 0.5
network:
  trunk: mlp
  hidden:
  - 32
  channels:
  - 16
  - 32
  kernels: null
  attention: 64
  blocks: 0
  activation: relu
  memory: 0
  messages: null
  critic: shared
  critic_hidden: null
  state_channels: null
  state_kernels: null
  values: own
  normalise: false
  action_scale: 1.0
ppo:
  games: 64
  length: 8
  discount: 1.0
  epochs: 2
  minibatch: 128
  learning_rate:
    start: 0.01
    end: 0.001
    shape: linear
    over: 1.0
  optimiser: adam
  entropy:
    start: 0.02
    end: 0.005
    shape: linear
    over: 1.0
  clip:
    start: 0.2
    end: 0.2
    shape: linear
    over: 1.0
  ratio: joint
  mean_entropy: false
  kl: null
  kl_target: null
  gae_lambda: 0.9
  baseline: value
  value_weight: 0.5
  value_clip: null
  max_gradient_norm: 0.5
  normalise_advantages: true
  warmup: 0
alphazero:
  games: auto
  length: auto
  discount: 1.0
  simulations: 16
  considered: auto
  opening: 8
  random_moves: 0.05
  temperature: 1.4
  trace_decay: auto
  window: 0.25
  capacity: auto
  reuse: 4.0
  minibatch: 1024
  learning_rate:
    start: 0.03
    end: 0.0003
    shape: linear
    over: 1.0
  weight_decay: 0.02
  value_weight: 2.0
  averaging: 0.05
  value_unit: auto
magnet:
  games: auto
  length: 32
  discount: auto
  learning_rate:
    start: 0.008
    end: 0.0015
    shape: exponential
    over: 1.0
  barrier:
    start: 0.02
    end: 0.0012
    shape: exponential
    over: 1.0
  entropy:
    start: 0.0
    end: 0.0
    shape: linear
    over: 1.0
  pull:
    start: 0.5
    end: 0.5
    shape: linear
    over: 1.0
  lag: 0.04
  least_lag: 32.0
  averaging: 0.15
  trace_decay: 0.5
  warmup: auto
dqn:
  games: 256
  length: 16
  discount: 1.0
  capacity: 65536
  gradient_steps: 16
  minibatch: 256
  learning_rate:
    start: 0.003
    end: 0.0003
    shape: linear
    over: 1.0
  target_rate: 0.02
  reward_unit: auto
  exploration:
    start: 0.2
    end: 0.02
    shape: linear
    over: 1.0
  temperature: auto
sac:
  games: 256
  length: 16
  discount: 1.0
  capacity: 65536
  gradient_steps: 16
  minibatch: 256
  learning_rate:
    start: 0.003
    end: 0.0003
    shape: linear
    over: 1.0
  target_rate: 0.02
  reward_unit: auto
  entropy:
    start: 0.5
    end: 0.05
    shape: linear
    over: 1.0
  deviation:
    start: 0.4
    end: 0.1
    shape: linear
    over: 1.0
  temperature: 1.0
  continuous_temperature: 0.03
cfr:
  target: 0.001
mixing:
  rate: 0.5
curiosity: null
imitation: null
shaping: auto
matchmaker:
  kind: mixed
  latest: 0.8
gate:
  kind: steps
  every: 512
opponents:
  fixed: {}
  in_memory: 8
learners:
  worker_0:
    roles: null
    seat: null
    opponents:
    - worker_0
    - worker_1
    matchmaker: null
    gate: null
    start_from: null
  worker_1:
    roles: null
    seat: null
    opponents:
    - worker_0
    - worker_1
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
  every: 102
  bots:
  - random
  rivals: 3
  games: 32
  score: auto
  initial_elo: 1200.0
  elo_k: 1.0
checkpoint:
  seconds: 5.0
  keep: 3
metrics: []
callbacks: []
loggers: []
