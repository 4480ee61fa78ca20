"""Knowing who asks, by a key or a sign-in, and slowing those who guess."""
