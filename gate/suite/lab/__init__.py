"""Where trials run: checkouts, environments and processes, apart from the user's own."""
