"""The stream through Kafka."""
