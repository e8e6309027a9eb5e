"""Our own cut to a size: `method` lists who can speak for whom, and `coverage` chooses."""
