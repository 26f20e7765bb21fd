"""Turns the samples of bench/compare into the performance page."""
