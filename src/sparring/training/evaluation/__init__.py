"""What a run measures as it trains: ratings, payoffs, exploitability and metrics."""
