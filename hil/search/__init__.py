"""Many runs for one answer: margins, failures, comparisons and sweeps."""
