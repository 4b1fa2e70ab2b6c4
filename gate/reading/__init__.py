"""Reading what people write: text, YAML and JSON, with errors that give place, value and fix."""
