"""Bytes to 16 kHz samples, samples to features, and voice activity."""

RATE = 16_000
