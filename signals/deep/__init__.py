"""The models that need automatic differentiation. Only this package imports JAX."""
