"""The learners. They know nothing of MQTT, files or clocks."""
