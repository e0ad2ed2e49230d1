# Tic-tac-toe by PPO, in seconds.
game: tic_tac_toe
steps: 1M
network:
  hidden: [64, 64]
ppo:
  length: 16
  discount: 0.99 # Prefers quick wins, which sharpens its tactics.
  learning_rate: {start: 3e-3, end: 3e-4}
