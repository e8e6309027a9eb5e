"""Methods that even out classes, by removing rows or by making them."""
