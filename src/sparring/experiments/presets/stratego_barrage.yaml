# Self-play on Barrage Stratego, sized for about two hours on one core.
game: {name: stratego, args: {variant: barrage, max_moves: 200, view: pieces}}
steps: 70M
network: {trunk: pieces, attention: 64, channels: [32, 32, 32], hidden: [64]}
ppo:
  games: 256
  length: 32
  epochs: 1
  minibatch: 512
  optimiser: soap
  learning_rate: {start: 3e-3, end: 1e-4}
  entropy: {start: 0.06, end: 0.01, shape: exponential}
  discount: 0.995 # Prefers quick wins, since a slow one may become a draw.
  gae_lambda: 0.7 # Whole games are mostly luck, so the critic is the better guide.
evaluation: {games: 128, rivals: 0}
