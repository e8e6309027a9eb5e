"""Finding wrong labels, for the `clean-labels` sampler and for `audit`.

`held_out` predicts every row by models that have not seen it. `scores` turns those predictions into
the chance that a label is wrong, and `rates` tells wrong labels from classes that overlap.
"""
