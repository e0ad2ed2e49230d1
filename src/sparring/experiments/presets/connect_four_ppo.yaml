# Connect Four by PPO, which is much weaker than search.
game: connect_four
steps: 14_991_360 # The most whole updates that fit in 15M steps.
network:
  trunk: mlp
  hidden: [256, 128]
ppo:
  games: 512
  length: 32
  epochs: 2
  minibatch: 512
  learning_rate: {start: 3e-3, end: 5e-5}
  entropy: {start: 0.1, end: 0.01}
  discount: 0.95 # Prefers quick wins and slow losses, which sharpens its tactics.
  gae_lambda: 0.7
evaluation:
  bots: [random, scripted, "mcts:100"]
