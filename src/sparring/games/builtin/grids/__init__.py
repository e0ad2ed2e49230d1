"""The grid games of Blumenkamp and Prorok (2020), in which a team talks and one listener is no friend."""
