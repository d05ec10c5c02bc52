"""From forecasts to a decision: targets, shadow books, gate and performance."""
