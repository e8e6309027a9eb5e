"""Methods that search among subsets for one on which 1-NN does well."""
