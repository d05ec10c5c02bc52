"""From a decision to fills: order plan, limits, brokers and reconciliation."""
