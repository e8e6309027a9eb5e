"""Methods that drop noisy or redundant rows, or replace them with prototypes."""
