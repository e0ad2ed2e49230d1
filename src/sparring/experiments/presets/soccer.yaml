# Two against two, with one policy for every player. The scripted bot only measures.
game: soccer
steps: 3M
network: {hidden: [128, 128], critic: shared}
ppo:
  games: 128
  length: 32
  epochs: 2
  minibatch: 1024
  learning_rate: {start: 2e-3, end: 1e-4}
  entropy: {start: 0.01, end: 0.001}
  discount: 0.98
  gae_lambda: 0.85
matchmaker: {kind: ghost, p: 0.6, k: 5, latest: 0.8}
opponents: {in_memory: 4}
shaping: {start: 1, end: 0, over: 0.8}
