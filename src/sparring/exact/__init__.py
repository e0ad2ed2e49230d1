"""Small games as arrays: exact values, best responses and NashConv."""
