"""Games from other libraries, fitted to the contract."""
