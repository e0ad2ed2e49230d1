# The resolved experiment, to read or to train again. A resume reads it from manifest.json.
game:
  name: tic_tac_toe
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
steps: 32
budget: null
start_from: null
algorithm: alphazero
algorithm_args: {}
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
  games: 4
  length: 4
  discount: 1.0
  epochs: 1
  minibatch: 8
  learning_rate:
    start: 0.002
    end: 0.0001
    shape: linear
    over: 1.0
  optimiser: adam
  entropy:
    start: 0.2
    end: 0.02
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
  gae_lambda: 0.8
  baseline: value
  value_weight: 0.5
  value_clip: null
  max_gradient_norm: 0.5
  normalise_advantages: true
  warmup: 0
alphazero:
  games: 4
  length: 4
  discount: 1.0
  simulations: 2
  considered: 2
  opening: 8
  random_moves: 0.05
  temperature: 1.4
  trace_decay: 0.61
  window: 0.25
  capacity: 32
  reuse: 4.0
  minibatch: 8
  learning_rate:
    start: 0.03
    end: 0.0003
    shape: linear
    over: 1.0
  weight_decay: 0.02
  value_weight: 2.0
  averaging: 0.05
  value_unit: 1.0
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
  games: 4
  length: 4
  discount: 1.0
  capacity: 32
  gradient_steps: 1
  minibatch: 8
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
  games: 4
  length: 4
  discount: 1.0
  capacity: 32
  gradient_steps: 1
  minibatch: 8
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
  kind: latest
gate:
  kind: steps
  every: 1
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
  every: 1
  bots:
  - random
  - scripted
  rivals: 3
  games: 0
  score: auto
  initial_elo: 1200.0
  elo_k: 1.0
checkpoint:
  seconds: 5.0
  keep: 3
metrics: []
callbacks: []
loggers: []
