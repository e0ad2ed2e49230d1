# A strong Connect Four player in about two minutes.
game: connect_four
steps: 14_991_360 # The most whole updates that fit in 15M steps.
network:
  trunk: mlp
  hidden: [128, 128]
ppo:
  games: 512
  length: 32
  epochs: 2
  minibatch: 1024
  learning_rate: {start: 2e-3, end: 1e-4}
  entropy: 0.05
evaluation:
  bots: [random, scripted, "mcts:100"]
