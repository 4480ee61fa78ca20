"""What notices look like on each kind of channel, and how they get there."""
