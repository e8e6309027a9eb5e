"""Methods that choose rows by where they lie, without trying a classifier on them."""
