"""The games that come with Sparring, all compiled."""
