"""From a table's values to points with a distance between them."""

from repset.space.points import Form, Points
from repset.space.scaling import Scale
from repset.space.space import Metric, Space

__all__ = ["Form", "Metric", "Points", "Scale", "Space"]
