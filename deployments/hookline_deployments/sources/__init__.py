"""The kinds of source, other than the webhook senders in `senders`."""
