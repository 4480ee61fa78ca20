"""Carries out the effects that programs ask for, and keeps the record of them."""
