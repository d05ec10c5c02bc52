"""Pure numerics: universe, characteristics, break scan and models."""
