"""The stubborn-agent model."""
