"""Models built around samplers, costs and other models."""
