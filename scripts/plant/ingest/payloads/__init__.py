"""Ordinary MQTT payloads to readings. The rules are in docs/mqtt.md."""
