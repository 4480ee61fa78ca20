"""The workflow format: parsing, validation and governance. No I/O."""
