"""Methods that put one new row in the place of several."""
