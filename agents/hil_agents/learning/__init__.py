"""Training, through the same loop, faults and rigs as testing."""
