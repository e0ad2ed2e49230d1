"""The grid games of Blumenkamp and Prorok (2020), in which a team's messages reach a selfish agent."""
