"""An environment's draft: the changes that wait to be published."""
