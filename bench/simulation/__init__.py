"""The examples and their peers on a simulated cluster, for bench/cluster."""
