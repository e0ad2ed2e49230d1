game: "python:prizes.py:Prizes"
steps: 32
network: {hidden: [4]}
ppo: {games: 4, length: 4}
evaluation: {games: 0}
